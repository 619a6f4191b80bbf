"""Which commit is judged, and against which base."""

import shlex

from liza.delivery.check import snapshot
from liza.git.repo import Repo
from liza.hooks import explanations
from liza.util.record import Record
from liza.util.refusal import Refusal

_USUAL_DEFAULTS = ("main", "master", "trunk")


class Target(Record, frozen=True):
    name: str
    commit: str
    base_name: str
    base: str
    is_uncommitted: bool = False  # The commit is ours, made of the working tree.
    left_out: tuple[str, ...] = ()


def choose(repo: Repo, ref: str | None, base_ref: str | None) -> Target:
    """With no `ref`, the working tree."""
    if ref:
        tip = _commit_named(repo, ref)
        judged = snapshot.Snapshot(tip)
    else:
        tip = repo.head()
        judged = snapshot.take(repo, tip)

    if base_ref:
        base_name, others = base_ref, [_commit_named(repo, base_ref)]
    else:
        branch = ref.removeprefix("refs/heads/") if ref and ref != "HEAD" else repo.current_branch()
        base_name, others = _default_branch(repo, branch)
    base = repo.git.run("merge-base", judged.commit, *others, ok=(0, 1)).stdout.strip()
    if not base:
        raise _no_common_history(repo, ref or "HEAD", base_name)
    name = ref or "the working tree"
    return Target(name, judged.commit, base_name, base, judged.commit != tip, judged.nested_repositories)


def since(repo: Repo, ref: str) -> Target:
    """The working tree against exactly this commit, which may be a snapshot that no branch has."""
    base, head = _commit_named(repo, ref), repo.head()
    is_ancestor = repo.git.run("merge-base", "--is-ancestor", base, head, ok=(0, 1)).returncode == 0
    parent = head if is_ancestor else base
    judged = snapshot.take(repo, parent, alone=not is_ancestor)
    name = "the working tree"
    return Target(name, judged.commit, "its earlier state", base, judged.commit != parent, judged.nested_repositories)


def explanations_in_trailers(repo: Repo, target: Target) -> dict[str, str]:
    commits = f"{target.base}..{target.commit}"
    messages = repo.git("log", "--reverse", "--no-show-signature", "--format=%B", commits, "--")
    return explanations.in_commit_messages(messages)


def _default_branch(repo: Repo, judged_branch: str | None) -> tuple[str, list[str]]:
    """Its name, and its tips here and on the remotes. Either may be behind, so the newest common commit counts."""
    refs = repo.refs("refs/heads") | repo.refs("refs/remotes")
    remotes = _remotes(repo)
    configured = repo.settings.get("init.defaultbranch")
    for name in filter(None, (_remote_default(repo, remotes[0], judged_branch), *_USUAL_DEFAULTS, configured)):
        published = [f"{remote}/{name}" for remote in remotes if f"refs/remotes/{remote}/{name}" in refs]
        tips = [refs[f"refs/remotes/{copy}"] for copy in published]
        local = refs.get(f"refs/heads/{name}")
        # On the default branch itself, the change is what has not been pushed.
        if published and (name == judged_branch or not local):
            return published[0], tips
        if local:
            return name, [local, *tips]
    if _is_shallow(repo):
        raise Refusal(
            "This shallow clone does not have the default branch, so there is no base to compare with.",
            remedy=_fetch_advice(repo),
            code="not_found",
        )
    raise Refusal(
        f"There is no default branch to compare with: none is named {', '.join(_USUAL_DEFAULTS)}.",
        remedy="name the base with --base REF. For the uncommitted changes alone, that is --base HEAD.",
        code="not_found",
    )


def _remote_default(repo: Repo, remote: str, judged_branch: str | None) -> str | None:
    prefix = f"refs/remotes/{remote}/"
    name = repo.git.run("symbolic-ref", "-q", f"{prefix}HEAD", ok=(0, 1, 128)).stdout.strip().removeprefix(prefix)
    # A clone of somebody's checkout takes the branch that they were on for the default. A forge's word is true.
    may_be_judged = judged_branch in (name, None)
    if may_be_judged and name and name not in _USUAL_DEFAULTS and _is_on_this_machine(repo, remote):
        has_usual = any(repo.resolve(f"{prefix}{usual}") for usual in _USUAL_DEFAULTS)
        if has_usual or _is_shallow(repo):
            return None
    return name or None


def _is_on_this_machine(repo: Repo, remote: str) -> bool:
    url = repo.settings.get(f"remote.{remote}.url", "")
    return url.startswith("file://") or ":" not in url.partition("/")[0]


def _remotes(repo: Repo) -> list[str]:
    known = repo.git("remote").split()
    return [name for name in ("origin", "upstream") if name in known] or known[:1] or ["origin"]


def _commit_named(repo: Repo, name: str) -> str:
    commit = repo.resolve(name) or repo.resolve(f"refs/remotes/{_remotes(repo)[0]}/{name}")
    if commit:
        return commit
    if _is_shallow(repo):
        raise Refusal(f"This shallow clone does not have '{name}'.", remedy=_fetch_advice(repo), code="not_found")
    remedy = "name a branch, tag or commit that `git rev-parse` knows, or fetch it first."
    raise Refusal(f"There is no commit '{name}' in this repository.", remedy=remedy, code="not_found")


def _no_common_history(repo: Repo, name: str, base_name: str) -> Refusal:
    if _is_shallow(repo):
        message = f"This shallow clone lacks the commit at which {name} left {base_name}."
        return Refusal(message, remedy=_fetch_advice(repo), code="not_found")
    message = f"{name} and {base_name} have no commit in common."
    return Refusal(message, remedy="name another base with --base REF.", code="not_found")


def _is_shallow(repo: Repo) -> bool:
    return (repo.git_dir / "shallow").exists()


def _fetch_advice(repo: Repo) -> str:
    remote = _remotes(repo)[0]
    fetch = shlex.join(["git", "fetch", "--unshallow", remote, f"+refs/heads/*:refs/remotes/{remote}/*"])
    return f"run `{fetch}`. In GitHub Actions, give the checkout `fetch-depth: 0`; in GitLab, set `GIT_DEPTH: 0`."
