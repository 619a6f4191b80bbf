"""A person taking a task by hand, and taking claims away from whoever holds them."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from liza.board import events
from liza.board.board import Board
from liza.model import lifecycle
from liza.model.config import Route
from liza.model.task import FOR_DOER, FOR_REVIEWER, Stage
from liza.model.turn import HUMAN, Outcome, Turn, TurnResult
from liza.operations.agent import seats, turns
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal

SECONDS_TO_END = 20  # What a supervisor gets to end a turn.


def claim_by_hand(workspace: Workspace, task_id: str, agent: str | None) -> Turn:
    """Claim whichever side of the task is open. Asking again returns the same claim."""
    board, pipeline = workspace.board, workspace.pipeline
    liza = workspace.paths.liza
    with board.transaction():
        release_dead_holders(workspace, task_id)
        task, live = board.task(task_id), board.live_turns()
        for turn in live:
            if turn.id == task.turn and not turn.owner and agent in (None, turn.agent):
                return turn
            is_in_worktree = turn.task == task_id and turn.type == "doer" and task.stage in FOR_DOER
            if turn.id == task.turn or is_in_worktree:
                raise Refusal(
                    f"{turn.agent} is working on {task_id}.",
                    remedy=f"`{liza} take {task_id}` ends its turn and makes the task yours.",
                    code="race_condition",
                )
        first = f"first `{liza} unblock-task {task_id} --reason WHY`." if task.stage is Stage.BLOCKED else ""
        lifecycle.require(task, (*FOR_DOER, *FOR_REVIEWER), "claimed", first)
        pair = pipeline.pair(task.role_pair)
        role = pair.reviewer if task.stage in FOR_REVIEWER else pair.doer
        free = seats.free_id(role, seats.ids_in_use(board))
        if agent and pipeline.role_of(agent) != role:
            raise Refusal(f"{task_id} waits for a {role}, and {agent} is none.", remedy=f"use the id {free}.")
        if any(turn.agent == agent and turn.owner for turn in live):
            raise Refusal(f"{agent} is an agent at work on another task.", remedy=f"use the id {free}.")
        return turns.begin(workspace, agent or free, task_id, Route(HUMAN), None)


def live_turns_of(workspace: Workspace, task_id: str) -> list[Turn]:
    return [turn for turn in workspace.board.live_turns() if turn.task == task_id]


def release_dead_holders(workspace: Workspace, task_id: str) -> None:
    seats.release_dead(workspace, only=[turn.agent for turn in live_turns_of(workspace, task_id)])


def release(workspace: Workspace, turn: Turn, by: str, reason: str, *, force: bool) -> None:
    """Free a claim at no cost to its task. A live turn's supervisor sees that, and ends it."""
    board = workspace.board
    with board.transaction():
        if turn.owner and not force:
            raise still_alive(turn.agent, turn.owner.pid)
        if turn.owner:
            _interrupt(board, turn)
        else:
            board.save_turn(replace(turn, ended=time.time()))
        task = board.task(turn.task) if turn.task else None
        if task and task.turn == turn.id:
            board.save(lifecycle.release(task), events.ClaimReleased(reason=reason, holder=turn.agent), by)


def interrupt_all(board: Board) -> list[Turn]:
    """Have every agent's turn ended. Its claim is freed when it has."""
    with board.transaction():
        return [_interrupt(board, turn) for turn in board.live_turns() if turn.owner]


def _interrupt(board: Board, turn: Turn) -> Turn:
    return board.save_turn(replace(board.turn(turn.id), interrupted=True))


def still_alive(agent: str, pid: int) -> Refusal:
    return Refusal(
        f"{agent} is alive, in process {pid}.",
        remedy=lambda liza: (
            f"see what it does with `{liza} logs {agent} --last 1`. --force ends its turn and keeps its work."
        ),
        code="race_condition",
    )


def await_end(workspace: Workspace, turn: Turn) -> bool:
    """Wait for a turn that has lost its task, or give it up. Returns whether its processes are known to be gone."""
    if not still_running(workspace, [turn]):
        return True
    turns.end(workspace, turn.id, TurnResult(Outcome.LOST, "its supervisor did not answer"))
    return False


def still_running(workspace: Workspace, interrupted: Sequence[Turn]) -> list[Turn]:
    """Wait for these turns to be ended, and return those that were not in time."""
    deadline = time.monotonic() + SECONDS_TO_END
    while True:
        running = [turn for turn in interrupted if workspace.board.turn(turn.id).ended is None]
        # Only a new run can reach a worker whose supervisor is dead.
        reachable = [turn for turn in running if not (turn.where and turn.owner and seats.is_dead(turn.owner))]
        if not reachable or time.monotonic() > deadline:
            return running
        time.sleep(0.05)
        seats.release_dead(workspace, only=[turn.agent for turn in reachable])
