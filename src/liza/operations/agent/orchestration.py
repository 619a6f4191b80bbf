"""What wakes the orchestrator. It wakes once for each cause."""

import time

from liza.board import health, records
from liza.board.board import Board
from liza.model import lifecycle
from liza.model.task import Stage, Task
from liza.model.turn import Turn
from liza.operations.goal import first_plan
from liza.operations.workspace import Workspace
from liza.util.record import Record

PLAN = "plan"


class Failures(Record, frozen=True):
    count: int = 0
    not_before: float = 0
    cause: str = ""
    given_up: tuple[str, ...] = ()


_FAILURES = records.Single("orchestrator", Failures)


def blocked_key(task: Task) -> str:
    """The key in `causes` of a blocked task. It differs each time that the task is blocked."""
    return f"blocked:{task.id}:{task.blocks}"


def causes(workspace: Workspace) -> dict[str, str]:
    """Each cause that it has not yet seen, with what to tell it."""
    board = workspace.board
    found = records.WAKE_CAUSES.all(board)
    if not board.any_task() and not first_plan.of_small_goal(board, workspace.pipeline):
        found[PLAN] = "The goal has no tasks yet."
    for task in board.tasks([Stage.BLOCKED]):
        if task.asks_human:
            continue
        limit = " It has reached a limit, so you cannot unblock it." if task.limit_reached else ""
        questions = "".join(f" Question: {question}" for question in task.blocked_questions)
        found[blocked_key(task)] = f"{task.id} is BLOCKED: {task.blocked_reason}{questions}{limit}"
    return {key: text for key, text in found.items() if not records.SEEN_WAKE_CAUSES.get(board, key)}


def lineage(board: Board, turn: Turn) -> tuple[str, ...]:
    """The longest line of tasks whose trouble led to this turn, and so to any task that it adds."""
    discoveries = health.discoveries(board)
    names = [cause.split(":")[1] for cause in turn.causes if cause.startswith("blocked:")]
    names += filter(None, (discoveries[cause].during for cause in turn.causes if cause in discoveries))
    return max(((*board.task(name).lineage, name) for name in names), key=len, default=())


def wake(board: Board, key: str, text: str) -> None:
    """Add a cause, such as a human's note."""
    records.WAKE_CAUSES.put(board, key, text)


def failures(board: Board) -> Failures:
    return _FAILURES.get(board) or Failures()


def finished(board: Board, turn: Turn) -> None:
    _mark_seen(board, turn)
    _FAILURES.put(board, Failures(given_up=failures(board).given_up))


def failed(board: Board, turn: Turn, cause: str) -> None:
    before = failures(board)
    count = before.count + 1
    if count < board.config.crash_restart_threshold:
        _FAILURES.put(board, Failures(count, time.time() + lifecycle.backoff(count), cause, before.given_up))
        return
    for key in turn.causes:
        records.SEEN_WAKE_CAUSES.put(board, key, True)
    _FAILURES.put(board, Failures(cause=cause, given_up=(*before.given_up, *turn.causes)))
    board.alert(
        f"orchestrator:{turn.id}", "ORCHESTRATOR FAILED", f"{count} turns in a row failed: {cause}", urgent=True
    )


def forget_failures(board: Board) -> None:
    for key in (PLAN, *failures(board).given_up):
        records.SEEN_WAKE_CAUSES.delete(board, key)
    _FAILURES.delete(board)


def _mark_seen(board: Board, turn: Turn) -> None:
    for key in turn.causes:
        records.SEEN_WAKE_CAUSES.put(board, key, True)
        records.WAKE_CAUSES.delete(board, key)
