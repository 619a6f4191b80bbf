"""All of a project's goals, a line each."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from liza.git.goal_paths import BOARD, GoalPaths, records_folder
from liza.model.goal import Progress
from liza.operations.goal import catalog
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.refusal import Refusal
from liza.util.text import one_line

_FORMAT = "2"  # Part of each key, so that an entry which was made by other rules is not reused.


class State(StrEnum):
    """In the order in which they are listed."""

    NEEDS_YOU = "needs-you"
    DAMAGED = "damaged"
    IDLE = "idle"  # Unfinished, and no process is at work on it.
    PAUSED = "paused"
    RUNNING = "running"
    STOPPED = "stopped"
    COMPLETE = "complete"


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    branch: str
    state: State
    kind: str = "goal"  # Or "pairing".
    title: str = ""
    created: float = 0
    archived: bool = False
    unchanged: bool = False  # It has ended, and nothing was built.
    waits_for: str = ""
    next: str = ""  # What to type.


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Those that need the person first, and the newest first among equals."""
    rank = {state: index for index, state in enumerate(State)}
    return sorted(entries, key=lambda entry: (rank[entry.state], -entry.created))


def goals(root: Path) -> list[Entry]:
    finished = _FinishedGoals(root)
    entries = []
    for paths in catalog.present(root):
        entry = finished.read(paths.label, f"{root}/{paths.state_file(BOARD)}")
        if entry.state is State.IDLE:
            entry = _with_current_state(paths, entry)
        entries.append(entry)
    for name, folder in catalog.archived(root).items():
        entries.append(replace(finished.read(name, f"{folder}/{BOARD}"), archived=True))
    finished.save()
    return entries


class _FinishedGoals:
    """Opening hundreds of boards is slow, so a finished goal's entry is kept for as long as its board is unchanged."""

    def __init__(self, root: Path) -> None:
        self._file = records_folder(root) / "finished-goals.json"
        self._before: dict[str, Entry] = {}
        self._now: dict[str, Entry] = {}
        with suppress(OSError, msgspec.DecodeError):
            self._before = msgspec.json.decode(self._file.read_bytes(), type=dict[str, Entry])

    def read(self, name: str, board: str) -> Entry:
        key = _cache_key(name, board)
        entry = self._before.get(key) or _read_entry(name, Path(board))
        if entry.state is State.COMPLETE:
            self._now[key] = entry
        return entry

    def save(self) -> None:
        if self._now != self._before:
            with suppress(OSError):
                files.replace(self._file, msgspec.json.encode(self._now).decode())


def _cache_key(name: str, board: str) -> str:
    """It changes with each write. The newest are in SQLite's log, which a run may leave behind when it ends."""
    parts = [_FORMAT, name]
    for file in (board, f"{board}-wal"):
        with suppress(FileNotFoundError):
            stat = os.stat(file)
            parts.append(f"{stat.st_ino}:{stat.st_mtime_ns}:{stat.st_size}")
    return " ".join(parts)


def _read_entry(name: str, board: Path) -> Entry:
    """Any unfinished goal is `IDLE` here."""
    summary = catalog.summary(board)
    if summary is None:
        return _damaged(name, "Its board cannot be read.")
    goal = summary.goal
    state = State.COMPLETE if goal.status is Progress.COMPLETED else State.IDLE
    unchanged = state is State.COMPLETE and catalog.ended_with_nothing(board)
    return Entry(
        name=name, branch=summary.branch, state=state, title=goal.title, created=goal.created, unchanged=unchanged
    )


def _damaged(name: str, cause: str) -> Entry:
    return Entry(name=name, branch="", state=State.DAMAGED, waits_for=cause, next=f"liza -g {name} status")


def _with_current_state(paths: GoalPaths, entry: Entry) -> Entry:
    from liza.reports import goal_status  # Finished goals never need it.

    try:
        workspace = Workspace(paths.root, paths.name)
        with closing(workspace.board):
            needs = goal_status.needs(workspace)
    except Refusal as refusal:  # One broken goal must not hide the others.
        return _damaged(entry.name, refusal.message)
    if needs:
        need = needs[-1]
        state = {"paused": State.PAUSED, "stopped": State.STOPPED}.get(need.kind, State.NEEDS_YOU)
        return replace(entry, state=state, waits_for=one_line(need.message, 300), next=need.remedy)
    if workspace.is_supervised():
        return replace(entry, state=State.RUNNING)
    return replace(entry, waits_for="Nothing is running.", next=f"{paths.liza} run")
