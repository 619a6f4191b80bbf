"""The goals that a project has, and a quick look at each."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw
import msgspec

from liza.git.goal_paths import BOARD, NAMED_GOALS, STATE, GoalPaths, records_folder
from liza.model.goal import Goal
from liza.operations import spare_board
from liza.operations.workspace import has_goal
from liza.util.record import Record
from liza.util.refusal import Refusal

_ARCHIVE = f"{STATE}/archive"
_STORED = "SELECT key, data FROM records WHERE kind = 'state' AND key IN ('goal', 'config')"


class Summary(Record, frozen=True):
    goal: Goal
    branch: str


class _Branch(Record, frozen=True):
    integration_branch: str


def present(root: Path) -> list[GoalPaths]:
    """The unnamed goal if there is one, and then the named ones."""
    found = []
    with suppress(Refusal):  # Another tool's state in `.liza/` is no goal of ours.
        if has_goal(root):
            found.append(GoalPaths(root))
    return found + [GoalPaths(root, name) for name in names(root)]


def names(root: Path) -> list[str]:
    """Of the named goals. One whose folder was deleted, as by `git clean`, is restored."""
    found = _folders_with_a_board(root / NAMED_GOALS)
    for name in _folders_with_a_board(records_folder(root) / "goals") - found:
        if spare_board.restore(GoalPaths(root, name)):
            found.add(name)
    return sorted(found)


def archived(root: Path) -> dict[str, Path]:
    """The folder of each unnamed goal that a later one has replaced, by the goal's id."""
    return {name: root / _ARCHIVE / name for name in sorted(_folders_with_a_board(root / _ARCHIVE))}


def _folders_with_a_board(parent: Path) -> set[str]:
    try:
        return {name for name in os.listdir(parent) if os.path.exists(f"{parent}/{name}/{BOARD}")}
    except (FileNotFoundError, NotADirectoryError):
        return set()


def summary(board: Path) -> Summary | None:
    """Read without the cost of opening the board for work. None if it cannot be read."""
    # With no log beside it the file is whole, and SQLite need not make a log and lock it just to read.
    is_closed = not os.path.exists(f"{board}-wal")
    address = f"{board.as_uri()}?immutable={int(is_closed)}"
    try:
        with closing(apsw.Connection(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as db:
            db.set_busy_timeout(5000)
            rows: list[Any] = db.execute(_STORED).fetchall()
        stored = dict(rows)
        goal = msgspec.json.decode(stored["goal"], type=Goal)
        return Summary(goal, msgspec.json.decode(stored["config"], type=_Branch).integration_branch)
    except (apsw.Error, KeyError, msgspec.DecodeError):
        return None
