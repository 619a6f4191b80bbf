"""What a turn learned, kept for the turns that build on it."""

import time
from collections.abc import Sequence

from liza.board import events
from liza.board.board import Board
from liza.model import lifecycle
from liza.model.task import LIVE, Handoff, Task
from liza.model.turn import Turn
from liza.util.refusal import Refusal
from liza.util.text import one_line

MAX_POINTS, MAX_LENGTH = 10, 300


def leave(
    board: Board, turn: Turn, task_id: str, worked: Sequence[str], failed: Sequence[str], dead_ends: Sequence[str]
) -> Task:
    points = [*dead_ends, *failed, *worked]
    if len(points) > MAX_POINTS or any(len(point) > MAX_LENGTH for point in points):
        raise Refusal(
            f"A note has at most {MAX_POINTS} points of {MAX_LENGTH} characters each.",
            remedy="keep what the next agent could not see in the code, and send it again.",
        )
    lists = {"succeeded": worked, "failed": failed, "dead_ends": dead_ends}
    lines = {key: tuple(one_line(point, MAX_LENGTH) for point in listed) for key, listed in lists.items()}
    with board.transaction():
        task = board.task(task_id)
        if not (turn.settled and turn.task == task_id):  # A turn that has settled holds no claim, and may still report.
            lifecycle.require_claim(task, turn, LIVE, "given a note")
        trigger = "submission" if turn.type == "doer" else "completion"
        note = Handoff(time.time(), turn.agent, trigger, "", "", *lines.values())
        return board.save(
            lifecycle.leave_note(task, note), events.NoteLeft(note="; ".join(points), **lines), turn.agent
        )
