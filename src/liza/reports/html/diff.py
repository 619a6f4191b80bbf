"""The goal's diff, as rows for the page."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from liza.execution.masking import Mask
from liza.git.repo import Repo
from liza.reports.changed_files import ChangedFile

# A browser slows down beyond these, and nobody reads a lock file.
_LINES_PER_FILE = 1500
_LINES_IN_ALL = 15_000
_FILES = 300
_LINE_WIDTH = 1000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")


class Line(NamedTuple):
    kind: str  # added, removed, same or hunk
    old: int | None
    new: int | None
    text: str


class FileDiff(NamedTuple):
    file: ChangedFile
    lines: list[Line]
    is_too_long: bool = False


def read(repo: Repo, base: str, commit: str, files: Sequence[ChangedFile]) -> list[FileDiff]:
    mask = Mask(repo.root)
    room = _LINES_IN_ALL
    diffs = []
    for number, file in enumerate(files):
        if number >= _FILES or file.added + file.removed > min(_LINES_PER_FILE, room):
            diffs.append(FileDiff(file, [], is_too_long=True))
            continue
        paths = [f":(literal){path}" for path in (file.path, file.old_path) if path]
        lines = parse(mask.keeping_names(repo.diff(base, commit, "--", *paths)))
        room -= len(lines)
        diffs.append(FileDiff(file, lines))
    return diffs


def parse(patch: str) -> list[Line]:
    lines = []
    old = new = 0
    is_in_hunk = False
    for raw in patch.split("\n"):
        hunk = _HUNK.match(raw)
        text = raw[1 : _LINE_WIDTH + 1] + ("…" if len(raw) > _LINE_WIDTH + 1 else "")
        if hunk:
            old, new = int(hunk[1]), int(hunk[2])
            is_in_hunk = True
            lines.append(Line("hunk", None, None, raw))
        elif raw.startswith("diff --git "):
            is_in_hunk = False
        elif is_in_hunk and raw.startswith("+"):
            lines.append(Line("added", None, new, text))
            new += 1
        elif is_in_hunk and raw.startswith("-"):
            lines.append(Line("removed", old, None, text))
            old += 1
        elif is_in_hunk and raw.startswith(" "):
            lines.append(Line("same", old, new, text))
            old += 1
            new += 1
    return lines
