"""Comparing a worktree's files, committed or not, with an earlier state. Its index and its refs stay as they are."""

from contextlib import suppress

from liza.git.command import DIFF_TREE, Git, GitError
from liza.git.private import PrivateRepo
from liza.git.snapshots import Snapshots
from liza.util.record import Record

_SMALL_PATCH = 4000  # Characters.
_FILES_IN_SUMMARY = 30
# The repository's config may name programs for showing files.
_DIFF = ("-c", "core.quotePath=false", *DIFF_TREE, "-M", "--no-ext-diff", "--no-textconv", "--no-color")


class Summary(Record, frozen=True):
    """A change, short enough for a prompt."""

    stat: str  # Empty if nothing changed.
    small_patch: str  # Empty if it is large.
    uncommitted: tuple[str, ...]


def tree(private: PrivateRepo) -> str:
    with suppress(GitError):  # An agent at work may delete a file while git reads it.
        return Snapshots(private).tree()
    return Snapshots(private).tree()


def base(private: PrivateRepo, tip: str) -> str | None:
    """Where the work leaves the integration branch. What a merge in progress brings in is not part of the work."""
    heads = ["HEAD"]
    if (private.git_dir / "MERGE_HEAD").exists():
        heads.append("MERGE_HEAD")
    return private.git.run("merge-base", tip, *heads, ok=(0, 1)).stdout.strip() or None


def paths(git: Git, old: str, new: str) -> list[str]:
    return git.names(*_DIFF, "--name-only", "-z", old, new, "--")


def stat(git: Git, old: str, new: str, *options: str) -> str:
    return git(*_DIFF, "--stat=76", *options, old, new, "--")


def patch(git: Git, old: str, new: str) -> str:
    return git(*_DIFF, "--patch", old, new, "--")


def summary(private: PrivateRepo, old: str) -> Summary:
    now = tree(private)
    text = patch(private.git, old, now)
    return Summary(
        stat=stat(private.git, old, now, f"--stat-count={_FILES_IN_SUMMARY}"),
        small_patch=text if len(text) <= _SMALL_PATCH else "",
        uncommitted=private.work().loose,
    )
