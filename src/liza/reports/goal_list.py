"""All of a project's goals, a line each."""

from collections.abc import Iterable
from contextlib import closing
from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from liza.git.goal_paths import BOARD, GoalPaths
from liza.model.goal import Progress
from liza.operations import hints
from liza.operations.goal import catalog
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal
from liza.util.text import one_line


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
    waits_for: str = ""
    next: str = ""  # What to type.


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Those that need the person first, and the newest first among equals."""
    rank = {state: index for index, state in enumerate(State)}
    return sorted(entries, key=lambda entry: (rank[entry.state], -entry.created))


def goals(root: Path) -> list[Entry]:
    entries = []
    for paths in catalog.present(root):
        entry = _as_stored(paths.label, paths.board)
        entries.append(_as_it_stands(paths, entry) if entry.state is State.IDLE else entry)
    for name, folder in catalog.archived(root).items():
        entries.append(replace(_as_stored(name, folder / BOARD), archived=True))
    return entries


def _as_stored(name: str, board: Path) -> Entry:
    summary = catalog.summary(board)
    if summary is None:
        return _damaged(name, "Its board cannot be read.")
    goal = summary.goal
    state = State.COMPLETE if goal.status is Progress.COMPLETED else State.IDLE
    return Entry(name=name, branch=summary.branch, state=state, title=goal.title, created=goal.created)


def _damaged(name: str, cause: str) -> Entry:
    return Entry(name=name, branch="", state=State.DAMAGED, waits_for=cause, next=f"liza -g {name} status")


def _as_it_stands(paths: GoalPaths, entry: Entry) -> Entry:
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
        return replace(entry, state=state, waits_for=one_line(need.message, 200), next=need.remedy)
    if workspace.is_supervised():
        return replace(entry, state=State.RUNNING)
    return replace(entry, waits_for="Nothing is running.", next=hints.in_remedy("liza run", paths))
