"""The files that differ between two commits."""

from liza.git.command import DIFF_TREE
from liza.git.repo import Repo
from liza.util.record import Record


class ChangedFile(Record, frozen=True):
    path: str
    added: int
    removed: int
    old_path: str = ""  # If it was moved.
    is_binary: bool = False


def between(repo: Repo, base: str, commit: str) -> list[ChangedFile]:
    fields = iter(repo.git.names(*DIFF_TREE, "-M", "-z", "--numstat", base, commit))
    files = []
    for entry in fields:
        added, removed, path = entry.split("\t", 2)
        old_path = ""
        if not path:  # A move has its two names in the next fields.
            old_path, path = next(fields), next(fields)
        if added == "-":
            files.append(ChangedFile(path, 0, 0, old_path, is_binary=True))
        else:
            files.append(ChangedFile(path, int(added), int(removed), old_path))
    return files
