"""Repositories inside a checkout: submodules, and what `git init` in a subfolder leaves.

The outer repository records only a commit id for each (a gitlink), and holds none of its files.
"""

from collections.abc import Collection
from pathlib import Path

from liza.git.command import Git
from liza.git.repo import Repo

GITLINK = "160000"  # Its mode in a tree or an index.


def gitlinks(git: Git) -> list[str]:
    """Those in the index."""
    entries = git.names("ls-files", "--stage", "-z")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries if entry.startswith(GITLINK)))


def submodules(git: Git, *source: str) -> dict[str, str]:
    """Each submodule's path with its section, such as `submodule.lib`. `source` tells `git config` what to read."""
    listed = git.run("config", *source, "-z", "--get-regexp", r"^submodule\..*\.path$", ok=(0, 1)).stdout
    entries = (entry.partition("\n") for entry in listed.split("\0")[:-1])
    return {path: key.removesuffix(".path") for key, _, path in entries}


def own_commits(inner: Git, users_copy: Path) -> list[str]:
    """The commits that neither a remote of this repository nor the user's copy of it has. The newest come first."""
    commits = inner("rev-list", "--topo-order", "--exclude=refs/tags/*", "--all", "--not", "--remotes").split()
    if not commits or not (users_copy / ".git").exists():
        return commits
    answers = Git(users_copy)("cat-file", "--batch-check", stdin="\n".join(commits) + "\n")
    return [line.split()[0] for line in answers.splitlines() if line.endswith(" missing")]


def changed_gitlinks(repo: Repo, base: str, commit: str) -> list[str]:
    """Those that the commit adds or moves."""
    return [changed.path for changed in repo.changed_paths(base, commit) if changed.new_mode == GITLINK]


def undeclared(repo: Repo, commit: str, paths: Collection[str]) -> list[str]:
    """Those of these gitlinks that the commit's .gitmodules does not name, so that nobody can fetch them."""
    if not paths:
        return []
    declared = submodules(repo.git, "--blob", f"{commit}:.gitmodules")
    return [path for path in paths if path not in declared]
