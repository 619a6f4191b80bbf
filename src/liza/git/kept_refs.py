"""Refs for commits that are on no branch, so that `git gc --prune=now` leaves them alone."""

import atexit
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from liza.git.command import Git, GitError

_IN_USE = "refs/liza/in-use"
_LONGEST_USE = 24 * 3600
_SWEEP_EVERY = 200


class RecordedRefs:
    """The commits that one goal's board names."""

    def __init__(self, git: Git, goal_refs: str) -> None:
        self._git = git
        self._folder = f"{goal_refs}/recorded"

    def add(self, commit: str) -> None:
        self._git("update-ref", f"{self._folder}/{commit}", commit)

    def release_ancestors(self, tip: str) -> None:
        """The integration branch's tip, once it is kept, stands for all that it contains."""
        contained = _refs(self._git, f"--merged={tip}", self._folder)
        _delete(self._git, (ref for ref in contained if ref != f"{self._folder}/{tip}"))

    def release(self) -> None:
        _delete(self._git, _refs(self._git, self._folder))


class InUseRefs:
    """The commits that this process has built to check or to land. They are kept until it ends, or for a day."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._mark = os.urandom(4).hex()
        self._count = 0

    def add(self, commit: str) -> None:
        if self._count == 0:
            atexit.register(self._release)
        if self._count % _SWEEP_EVERY == 0:
            self._release_old()
        self._count += 1
        self._git("update-ref", f"{_IN_USE}/{time.time():.0f}-{self._mark}-{commit}", commit)

    def _release_old(self) -> None:
        """Those of a process that was killed, too."""
        oldest = f"{_IN_USE}/{time.time() - _LONGEST_USE:.0f}"
        _delete(self._git, (ref for ref in _refs(self._git, _IN_USE) if ref < oldest))

    def _release(self) -> None:
        with suppress(GitError, OSError):  # The repository may be gone.
            _delete(self._git, (ref for ref in _refs(self._git, _IN_USE) if f"-{self._mark}-" in ref))


def _refs(git: Git, *filters: str) -> list[str]:
    return git("for-each-ref", "--format=%(refname)", *filters).split()


def _delete(git: Git, refs: Iterable[str]) -> None:
    if commands := "".join(f"delete {ref}\n" for ref in refs):
        git("update-ref", "--stdin", stdin=commands)
