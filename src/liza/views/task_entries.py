"""The tasks of `state.yaml`, each rendered again only when it has changed."""

import os
import zlib

import msgspec

from liza.board.board import Board
from liza.model.pipeline import Pipeline
from liza.model.task import LIVE, TERMINAL
from liza.util import files, yaml_text
from liza.util.record import Record, load_cached
from liza.views import revisions, shapes


class Entry(Record, frozen=True, array_like=True):
    key: int
    text: str
    marks: list[int]


def current(board: Board, pipeline: Pipeline, limit: int) -> dict[str, Entry]:
    """Unfinished tasks first, then the most recent finished ones."""
    path = board.path.parent / "revisions" / "entries"
    known = load_cached(path, dict[str, Entry]) or {}
    # Another pipeline, or another version of Liza, words the same task differently.
    wording = zlib.crc32(msgspec.json.encode([pipeline, os.stat(shapes.__file__).st_mtime_ns]))
    leases = {turn.task: turn.lease_expires for turn in board.live_turns()}
    rows = board.fingerprints(LIVE, limit)
    rows += reversed(board.fingerprints(TERMINAL, limit - len(rows), newest=True))
    entries = {}
    for task_id, data, last_event in rows:
        key = zlib.crc32(data + f"{last_event} {leases.get(task_id)}".encode(), wording)
        if (entry := known.get(task_id)) is None or entry.key != key:
            shape = shapes.without_blanks(shapes.task(board, pipeline, board.task(task_id)))
            entry = Entry(key, yaml_text.dump([shape], indent="  "), revisions.field_hashes(shape))
        entries[task_id] = entry
    if entries != known:
        files.replace(path, msgspec.json.encode(entries).decode())
    return entries
