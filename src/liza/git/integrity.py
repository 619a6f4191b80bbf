"""Finding commits that lack objects. `git gc --prune=now` can take what was written an instant before its ref."""

from collections.abc import Collection

from liza.git.command import Git
from liza.util.refusal import Refusal


def incomplete(git: Git, commits: Collection[str], base: str) -> set[str]:
    """Those that are missing, or lack a parent, tree or file. `base` and its history are taken to be complete."""
    if not commits or _are_complete(git, commits, base):
        return set()
    return {commit for commit in commits if not _are_complete(git, [commit], base)}


def require_complete(git: Git, commit: str, base: str) -> None:
    if commit != base and not _are_complete(git, [commit], base):
        raise Refusal(
            f"Git has pruned a part of {commit:.8}.", remedy=lambda liza: f"{liza} validate --repair", code="git"
        )


def _are_complete(git: Git, commits: Collection[str], base: str) -> bool:
    revisions = "".join(f"{commit}\n" for commit in commits) + f"^{base}\n"
    walk = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
    return git.run(*walk, stdin=revisions, ok=(0, 1, 128)).returncode == 0
