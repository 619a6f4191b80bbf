"""Putting a task or an agent back in order after a crash. It can be repeated, and no work is lost."""

import time

from msgspec.structs import replace

from liza.board import events, records
from liza.model import graph, lifecycle
from liza.model.task import TERMINAL
from liza.model.turn import Outcome, TurnResult
from liza.operations.agent import seats, turns
from liza.operations.goal import branch
from liza.operations.task import claims, worktrees
from liza.operations.workspace import Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal


class Recovered(Record, frozen=True):
    released: list[str]  # The agents, or the tasks, that were held.
    saved: list[str]  # Refs that hold the work.
    damaged: str | None = None  # Where a worktree's unreadable git folder was put.


def task(workspace: Workspace, task_id: str, by: str, reason: str, *, force: bool, fresh: bool) -> Recovered:
    board = workspace.board
    if force and not board.has(task_id):
        graph.require_valid_id(task_id)
        saved = workspace.checkouts.remove_worktree(task_id, board.config, merged=board.goal.tip)
        return Recovered([], [saved] if saved else [])
    with branch.locked(workspace), board.transaction():
        holders = [turn.agent for turn in claims.live_turns_of(workspace, task_id)]
        claims.release_dead_holders(workspace, task_id)
        live = claims.live_turns_of(workspace, task_id)
        for turn in live:
            claims.release(workspace, turn, by, reason, force=force)
        found = lifecycle.release(board.task(task_id))
        if fresh and found.stage not in TERMINAL:
            found = lifecycle.withdraw(found)
        # No new turn may begin in the worktree before we are done with it. If we die, this lapses by itself.
        board.save(replace(found, not_before=time.time() + 3 * claims.SECONDS_TO_END))
    try:
        for turn in live:
            claims.await_end(workspace, turn)
        damaged = worktrees.repair(workspace.checkouts, task_id, board.config, found.base_commit or board.goal.tip)
        removes_worktree = fresh or found.stage in TERMINAL
        saved = _reset_task(workspace, task_id, by) if removes_worktree else _save(workspace, task_id)
    finally:
        with board.transaction():
            board.save(replace(board.task(task_id), not_before=0, crashes=0))
    if holders:
        board.log(events.TaskRecovered(reason=reason, ref=saved), by, task_id)
    return Recovered(holders, [saved] if saved else [], damaged)


def agent(workspace: Workspace, agent_id: str, by: str, reason: str, *, force: bool) -> Recovered:
    board = workspace.board
    workspace.pipeline.role_of(agent_id)
    with board.transaction():
        held = [turn for turn in board.live_turns() if turn.agent == agent_id]
        seats.release_dead(workspace, only=[agent_id])
        seat = board.seats().get(agent_id)
        if seat:
            if not force:
                raise claims.still_alive(agent_id, seat.owner.pid)
            records.SEATS.delete(board, agent_id)
            board.log(events.AgentLeft(reason=reason), agent_id)
        for turn in held:
            if board.turn(turn.id).ended is None:
                claims.release(workspace, turn, by, reason, force=force)
                if turn.task is None:
                    turns.end(workspace, turn.id, TurnResult(Outcome.CANCELLED, reason))
    for turn in held:
        claims.await_end(workspace, turn)
    names = [turn.task for turn in held if turn.task]
    refs = [_save(workspace, name) for name in names]
    return Recovered(names, [ref for ref in refs if ref])


def remove_dropped_worktree(workspace: Workspace, task_id: str) -> str | None:
    """Remove a dropped task's worktree, once its turn is over. Returns the ref that holds its work."""
    board = workspace.board
    if not all(claims.await_end(workspace, turn) for turn in claims.live_turns_of(workspace, task_id)):
        return _save(workspace, task_id)
    try:
        if board.task(task_id).has_worktree:
            worktrees.remove(workspace, task_id)
    except (Refusal, OSError) as error:
        raise Refusal(
            f"{task_id} is {board.task(task_id).stage}, but its work could not be saved,"
            f" so {workspace.paths.worktree(task_id)} was left as it is."
            f" {error.message if isinstance(error, Refusal) else error}",
            remedy=f"correct that, then `{workspace.paths.liza} recover-task {task_id}`.",
            code="filesystem",
        ) from None
    # The process that leads may have been quicker.
    salvaged = workspace.repo.refs(f"{workspace.paths.salvage_refs}/{task_id}") if board.task(task_id).authors else {}
    return max(salvaged, default=None)


def _save(workspace: Workspace, task_id: str) -> str | None:
    board = workspace.board
    if any(turn.type == "doer" for turn in claims.live_turns_of(workspace, task_id)):
        return None  # Another doer has already taken the work up.
    return workspace.checkouts.save(task_id, board.config, merged=board.goal.tip)


def _reset_task(workspace: Workspace, task_id: str, by: str) -> str | None:
    board = workspace.board
    saved = worktrees.remove(workspace, task_id) if board.task(task_id).has_worktree else None
    with board.transaction():
        emptied = board.task(task_id)
        if emptied.stage not in TERMINAL:
            board.save(lifecycle.reset_work(emptied), events.StartedAfresh(ref=saved) if saved else None, by)
    return saved
