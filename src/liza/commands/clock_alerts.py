"""Alerts that no event announces: a budget that runs low, and a goal that stands still."""

import time

from liza.board import events
from liza.model.goal import Progress, budget_used
from liza.model.task import LIVE, Stage
from liza.operations.goal import checkpoints
from liza.operations.workspace import Workspace
from liza.reports import goal_status, task_waits
from liza.util import times
from liza.util.text import one_line

_BUDGET_WARNING = 0.8


def raise_due(workspace: Workspace) -> None:
    if workspace.board.goal.status is Progress.COMPLETED:
        return
    now = time.time()
    _warn_of_budget(workspace, now)
    _warn_of_stall(workspace, now)


def _warn_of_budget(workspace: Workspace, now: float) -> None:
    board = workspace.board
    config = board.config
    for key, amount in budget_used(board.spent, now).items():
        cap = getattr(config, key)
        if cap and _BUDGET_WARNING * cap <= amount < cap:
            message = f"The goal has used {round(amount, 2):,} of {key} = {cap:,}, and will halt at the limit."
            board.alert(f"{key}:{cap}", "APPROACHING LIMIT", message)


def _warn_of_stall(workspace: Workspace, now: float) -> None:
    board = workspace.board
    last = board.latest_other_than(events.Alert)
    if last is None or now - last.time < board.config.agent_progress_timeout:
        return
    cause = _stall_cause(workspace)
    if cause:
        category = "STALLED" if checkpoints.running(board) else "AWAITING HUMAN"
        board.alert(f"stalled:{last.seq}", category, f"Nothing has moved for {times.span(now - last.time)}. {cause}")


def _stall_cause(workspace: Workspace) -> str | None:
    board = workspace.board
    supervised = workspace.is_supervised()
    busy = any(turn.owner for turn in board.live_turns()) or board.any_task([Stage.CHECKING])
    if supervised and busy:  # Turns and checks have time limits of their own.
        return None
    needs = goal_status.needs(workspace)
    if needs:
        return f"{one_line(needs[-1].message, 300)} Next: {needs[-1].remedy}"
    liza = workspace.paths.liza
    if not supervised:
        return f"Nothing is running. Next: {liza} run"
    if board.any_task([Stage.APPROVED]):
        return None
    unblocked = [board.task(row[0]) for row in board.ready(LIVE)[:3]]
    waits = task_waits.describe(workspace, unblocked)
    return " ".join(f"{task} waits for {what}." for task, what in waits.items()) or f"Next: {liza} run"
