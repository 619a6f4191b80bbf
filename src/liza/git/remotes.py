"""The user's remotes. Only a command that was asked to publish gets here, and no push is ever forced."""

import os
import re

from liza.git.command import GitError
from liza.git.repo import Repo
from liza.util.refusal import Refusal
from liza.util.text import one_line, printable

# How the user's git logs in. The rest of Liza runs git without any GIT_ variable.
_LOGIN_VARIABLES = ("GIT_SSH", "GIT_ASKPASS", "GIT_PROXY_", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
_MOVED = re.compile(r"\[rejected\] \((fetch first|non-fast-forward)\)")
_PROTECTED = re.compile(r"protected branch|GH006|GH013|rule violations", re.IGNORECASE)
_DENIED = re.compile(r"permission.* denied|error: 403|not allowed to (push|upload)", re.IGNORECASE)
_NO_LOGIN = re.compile(r"authentication failed|could not read (username|password)|\(publickey", re.IGNORECASE)
_NO_NETWORK = re.compile(r"could not resolve|failed to connect|timed out|connection (refused|reset)|error: 5\d\d", re.I)


class Unreachable(Refusal):
    def __init__(self, remote: str, said: str) -> None:
        message = f"Git cannot reach {remote}: {one_line(said, 400)}"
        super().__init__(message, remedy="repeat the command later. Nothing is lost.", code="git")


class BranchMoved(Refusal):
    def __init__(self, remote: str, branch: str) -> None:
        super().__init__(
            f"Someone pushed to {branch} on {remote} meanwhile, so nothing was pushed.",
            remedy="repeat the command, which takes their commits in.",
            code="race_condition",
        )


def names(repo: Repo) -> list[str]:
    return repo.git("remote").split()


def upstream(repo: Repo) -> str:
    """The remote that work is meant for. In a fork, that is not the one that it is pushed to."""
    chosen_in_gh = [name for name in names(repo) if repo.settings.get(f"remote.{name}.gh-resolved") == "base"]
    return _first_that_exists(repo, *chosen_in_gh, "upstream", "origin")


def for_pushing(repo: Repo, base_branch: str | None) -> str:
    keys = (f"branch.{base_branch}.pushremote", "remote.pushdefault", f"branch.{base_branch}.remote")
    chosen, default, tracked = (repo.settings.get(key) for key in keys)
    return _first_that_exists(repo, chosen, default, None if tracked == "upstream" else tracked, "origin")


def _first_that_exists(repo: Repo, *wanted: str | None) -> str:
    known = names(repo)
    if not known:
        raise Refusal("This repository has no remote.", remedy="git remote add origin URL", code="not_found")
    return next((name for name in wanted if name in known), None) or known[0]


def copy_of(remote: str, branch: str) -> str:
    """Where `fetch` keeps a branch. The user's own origin/BRANCH is what `--force-with-lease` trusts, so it stays."""
    return f"liza/remotes/{remote}/{branch}"


def fetch(repo: Repo, remote: str, branch: str) -> str | None:
    """The branch's tip, which is then in the repository. None if the remote has no such branch."""
    copy = f"refs/{copy_of(remote, branch)}"
    quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap=")
    arguments = ("fetch", *quiet, "--", remote, f"+refs/heads/{branch}:{copy}")
    done = repo.git.run(*arguments, ok=(0, 128), env=_login())
    if "couldn't find remote ref" in done.stderr:
        return None
    if done.returncode and _NO_NETWORK.search(done.stderr):
        raise Unreachable(remote, done.stderr)
    if done.returncode:
        raise GitError(["fetch", remote, branch], repo.root, done.stderr)
    return repo.resolve(copy)


def fetch_large_files(repo: Repo, remote: str, commit: str) -> None:
    if _uses_lfs(repo, commit):
        repo.git("lfs", "fetch", remote, commit, env=_login())


def push(repo: Repo, remote: str, commit: str, branch: str) -> None:
    if _uses_lfs(repo, commit):  # Its own hook does this too, but only where it is installed.
        repo.git("lfs", "push", remote, commit, env=_login())
    arguments = ("push", "--porcelain", "--no-follow-tags", "--", remote, f"{commit}:refs/heads/{branch}")
    done = repo.git.run(*arguments, ok=(0, 1, 128), env=_login())
    if done.returncode:
        raise push_refusal(remote, branch, f"{done.stderr}{done.stdout}")


def push_refusal(remote: str, branch: str, said: str) -> Refusal:
    if _MOVED.search(said):
        return BranchMoved(remote, branch)
    if _NO_NETWORK.search(said):
        return Unreachable(remote, said)
    message = f"The push of {branch} to {remote} was refused. The work is kept.\n{printable(said).strip()[-1500:]}"
    if _PROTECTED.search(said):
        advice = f"{branch} is protected there. Meet its rules, or use another"
        return Refusal(message, remedy=lambda liza: f"{advice}: {liza} ship --pr --branch NAME", code="git")
    if _NO_LOGIN.search(said):
        remedy = f"log in, so that `git push {remote}` works without asking, and repeat the command."
    elif _DENIED.search(said):
        remedy = "without write access, push to a fork: make it the remote origin, and the project upstream."
    else:
        remedy = "correct what git reports, and repeat the command."
    return Refusal(message, remedy=remedy, code="git")


def _uses_lfs(repo: Repo, commit: str) -> bool:
    found = repo.git.run("grep", "-q", "-F", "filter=lfs", commit, "--", "*.gitattributes", ok=(0, 1))
    return found.returncode == 0


def _login() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_LOGIN_VARIABLES)}
