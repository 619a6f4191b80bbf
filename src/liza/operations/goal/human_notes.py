"""What a person wants the agents to know."""

from msgspec.structs import replace

from liza.board import events
from liza.board.board import Board
from liza.board.events import Event
from liza.model.goal import Progress
from liza.model.task import LIVE
from liza.operations.agent import orchestration
from liza.util.refusal import Refusal

ALL = "all"


def add(board: Board, subject: str, message: str, by: str) -> None:
    """Wake the orchestrator with it. A note on an open task is also in that task's prompts from now on."""
    with board.transaction():
        task = None if subject == ALL else board.task(subject)
        if board.goal.status is Progress.COMPLETED:
            raise Refusal(
                "The goal is complete, so no agent would read a note.",
                remedy="`liza add-task` opens it again.",
                code="illegal_transition",
            )
        if task and task.stage in LIVE:
            board.save(replace(task, answers=(*task.answers, f"{by}: {message}")))
        board.log(events.HumanNote(message=message), by, task.id if task else None)
        about = f" on {task.id}" if task else ""
        orchestration.wake(board, _cause(board.last_event()), f"A note from the human{about}: {message}")


def with_when_seen(board: Board) -> list[tuple[Event, float | None]]:
    notes = board.events(events.HumanNote)
    seen = {cause: turn.started for turn in (board.turns() if notes else ()) for cause in turn.causes}
    return [(note, seen.get(_cause(note.seq))) for note in notes]


def _cause(event: int) -> str:
    return f"note:{event}"
