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
    board, now = workspace.board, time.time()
    if board.goal.status is Progress.COMPLETED:
        return
    config = board.config
    for key, amount in budget_used(board.spent, now).items():
        if (cap := getattr(config, key)) and _BUDGET_WARNING * cap <= amount < cap:
            message = f"The goal has used {round(amount, 2):,} of {key} = {cap:,}, and will halt at the limit."
            board.alert(f"{key}:{cap}", "APPROACHING LIMIT", message)
    last = board.latest_other_than(events.Alert)
    if last and now - last.time >= config.agent_progress_timeout and (cause := _stall_cause(workspace)):
        category = "STALLED" if checkpoints.running(board) else "AWAITING HUMAN"
        board.alert(f"stalled:{last.seq}", category, f"Nothing has moved for {times.span(now - last.time)}. {cause}")


def _stall_cause(workspace: Workspace) -> str | None:
    board = workspace.board
    supervised = workspace.is_supervised()
    busy = any(turn.owner for turn in board.live_turns()) or board.any_task([Stage.CHECKING])
    if supervised and busy:  # Turns and checks have time limits of their own.
        return None
    if needs := goal_status.needs(workspace):
        return f"{one_line(needs[-1].message, 300)} Next: {needs[-1].remedy}"
    if not supervised:
        return "Nothing is running. Next: liza run"
    if board.any_task([Stage.APPROVED]):
        return None
    unblocked = [board.task(row[0]) for row in board.ready(LIVE)[:3]]
    waits = task_waits.describe(workspace, unblocked)
    return " ".join(f"{task} waits for {what}." for task, what in waits.items()) or "Next: liza run"
