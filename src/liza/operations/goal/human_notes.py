"""What a person wants the agents to know."""

from msgspec.structs import replace

from liza.board import events
from liza.board.board import Board
from liza.board.events import Event
from liza.model.goal import Progress
from liza.model.task import LIVE
from liza.model.turn import Turn
from liza.operations.agent import orchestration
from liza.util.refusal import Refusal

ALL = "all"


def add(board: Board, subject: str, message: str, by: str) -> str:
    """A note on an open task goes into that task's prompts. Any other wakes the orchestrator. Returns its reader."""
    with board.transaction():
        task = None if subject == ALL else board.task(subject)
        if board.goal.status is Progress.COMPLETED:
            raise Refusal(
                "The goal is complete, so no agent would read a note.",
                remedy=f"`{board.paths.liza} add-task` opens it again.",
                code="illegal_transition",
            )
        board.log(events.HumanNote(message=message), by, task.id if task else None)
        if task and task.stage in LIVE:
            board.save(replace(task, answers=(*task.answers, f"{by}: {message}")))
            return f"The next turn on {task.id}"
        about = f" on {task.id}" if task else ""
        orchestration.wake(board, _cause(board.last_event()), f"A note from the human{about}: {message}")
    return "The orchestrator"


def with_when_seen(board: Board) -> list[tuple[Event, float | None]]:
    notes = board.events(events.HumanNote)
    turns = board.turns() if notes else []
    return [(note, min((turn.started for turn in turns if _was_given(turn, note)), default=None)) for note in notes]


def _was_given(turn: Turn, note: Event) -> bool:
    is_later_turn_of_its_task = bool(note.task) and turn.task == note.task and turn.started > note.time
    return is_later_turn_of_its_task or _cause(note.seq) in turn.causes


def _cause(event: int) -> str:
    return f"note:{event}"
