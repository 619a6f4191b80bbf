"""What `state.yaml` showed at each revision, so that an edit can be told from a stale editor buffer."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from liza.board.board import Board
from liza.model.config import Config
from liza.util import files
from liza.util.record import Record, load_cached

EDITABLE = ("status", "description", "done_when", "scope", "priority", "depends_on")  # The status only to refuse it.
_KEPT = 2000


class Snapshot(Record, frozen=True):
    config: Config
    tasks: dict[str, list[int]]  # A mark for each editable field.


class Rendered(Record, frozen=True):
    """The file as we last wrote or read it, and the board at that moment."""

    digest: str = ""
    shows: str = ""
    next_turn: int = 0
    busy: bool = False


def digest(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}-{len(data)}"


def field_hashes(task: Mapping[str, Any]) -> list[int]:
    return [zlib.crc32(msgspec.json.encode(task.get(key) or None)) for key in EDITABLE]


def _folder(board: Board) -> Path:
    return board.path.parent / "revisions"


def snapshot(board: Board, revision: str) -> Snapshot | None:
    return load_cached(_folder(board) / revision, Snapshot) if revision.isdigit() else None


def save_snapshot(board: Board, revision: int, shown: Snapshot) -> None:
    files.replace(_folder(board) / str(revision), msgspec.json.encode(shown).decode())
    if revision % 50 == 0:
        for old in sorted(int(path.name) for path in _folder(board).glob("[0-9]*"))[:-_KEPT]:
            (_folder(board) / str(old)).unlink()


def last(board: Board) -> Rendered:
    return load_cached(_folder(board) / "last", Rendered) or Rendered()


def save_last(board: Board, rendered: Rendered) -> None:
    files.replace(_folder(board) / "last", msgspec.json.encode(rendered).decode())
