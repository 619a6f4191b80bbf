"""A project's pairings, for the list of its goals."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from liza.checkouts import location
from liza.reports import goal_list
from liza.reports.goal_list import Entry, State
from liza.util.refusal import Refusal
from liza.util.text import one_line

if TYPE_CHECKING:
    from liza.pairing.increment import Increment


def goals_and_pairings(root: Path) -> list[Entry]:
    return goal_list.in_order([*goal_list.goals(root), *_pairings(root)])


def _pairings(root: Path) -> list[Entry]:
    """Their files may be anywhere, so this reads the copies that Liza keeps of what it last wrote."""
    entries = []
    for copy in (location.named_after(root) / "pairs").glob("*~copy.md"):
        from liza.pairing import blackboard  # It loads the YAML parser.

        try:
            increment, file = blackboard.read_copy(root, copy)
        except (Refusal, OSError):
            continue
        entries.append(_entry(root, increment, file))
    return entries


def _entry(root: Path, increment: "Increment", file: Path | None) -> Entry:
    state = _state(increment)
    shown = file.relative_to(root) if file and file.is_relative_to(root) else file
    is_over = state in (State.COMPLETE, State.STOPPED)
    return Entry(
        name=increment.name,
        kind="pairing",
        branch=increment.topic_branch,
        state=state,
        title=one_line(increment.goal),
        created=_seconds(increment.created),
        waits_for="" if is_over else one_line(increment.blocked_reason or f"It is at {increment.phase}.", 200),
        next="" if is_over else f"liza pair status {shlex.quote(str(shown or 'FILE'))}",
    )


def _state(increment: "Increment") -> State:
    from liza.pairing.increment import LANDING, Phase

    if increment.phase is Phase.CLEANED_UP:
        return State.COMPLETE
    if increment.phase is Phase.STOPPED:
        return State.STOPPED
    needs_person = increment.phase is Phase.BLOCKED or (increment.phase in LANDING and not increment.yolo)
    return State.NEEDS_YOU if needs_person else State.RUNNING


def _seconds(stamp: str) -> float:
    try:
        return datetime.fromisoformat(stamp).timestamp()
    except ValueError:  # People edit the header.
        return 0
