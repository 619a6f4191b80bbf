"""The goals that a project has, and a quick look at each."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import apsw
import msgspec

from liza.git.goal_paths import BOARD, NAMED_GOALS, STATE, GoalPaths, records_folder
from liza.model import goal_result
from liza.model.goal import Goal
from liza.model.task import Stage
from liza.operations import board_backup
from liza.operations.workspace import FrozenPipeline, has_goal
from liza.util.record import Record
from liza.util.refusal import Refusal

T = TypeVar("T")
_ARCHIVE = f"{STATE}/archive"
_UNREADABLE = (apsw.Error, IndexError, msgspec.DecodeError)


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
        if board_backup.restore(GoalPaths(root, name)):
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
    try:
        with closing(_open_to_read(board)) as db:
            return Summary(_state(db, "goal", Goal), _state(db, "config", _Branch).integration_branch)
    except _UNREADABLE:
        return None


def ended_with_nothing(board: Path) -> bool:
    """Read as `summary` is, so that it also serves an archived goal. False if the board cannot be read."""
    try:
        with closing(_open_to_read(board)) as db:
            goal = _state(db, "goal", Goal)
            pipeline = _state(db, "pipeline", FrozenPipeline).pipeline
            rows: list[Any] = db.execute("SELECT DISTINCT pair, stage FROM tasks").fetchall()
    except _UNREADABLE:
        return False
    return goal_result.ended_with_nothing(goal, pipeline, [(pair, Stage(stage)) for pair, stage in rows])


def _open_to_read(board: Path) -> apsw.Connection:
    # With no log beside it the file is whole, and SQLite need not make a log and lock it just to read.
    is_closed = not os.path.exists(f"{board}-wal")
    address = f"{board.as_uri()}?immutable={int(is_closed)}"
    db = apsw.Connection(address, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(5000)
    return db


def _state(db: apsw.Connection, key: str, shape: type[T]) -> T:
    rows: list[Any] = db.execute("SELECT data FROM records WHERE kind = 'state' AND key = ?", (key,)).fetchall()
    return msgspec.json.decode(rows[0][0], type=shape)
