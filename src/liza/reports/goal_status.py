"""What a goal needs from a human, and why no turn may start."""

import time

from liza.board import events, health, pipeline_hold, records
from liza.board.board import Board
from liza.model import goal_result
from liza.model.config import Mode
from liza.model.goal import Need, Progress, over_budget
from liza.model.task import LIVE, Stage, Task
from liza.model.turn import Queued, Turn
from liza.operations.agent import orchestration
from liza.operations.agent.logins import login_needed
from liza.operations.goal import acceptance, checkpoints, rescans, settings, sprints
from liza.operations.workspace import Workspace
from liza.util.text import one_line

_SHOWN = 20


def halt_reason(workspace: Workspace) -> Need | None:
    """What keeps every new turn from starting, if anything does."""
    board = workspace.board
    config, sprint = board.config, board.sprint
    if board.goal.status is Progress.COMPLETED:
        return None
    liza = workspace.paths.liza
    if config.mode is Mode.STOPPED:
        return Need("stopped", f"The system was stopped{_given_reason(board)}", f"{liza} start, then {liza} run")
    if health.open_trip(board):  # Before a pause, since one `resume` lifts both.
        report = f"read {workspace.paths.state_file(health.REPORT)}, fix the cause, then {liza} run --approve"
        return Need("breaker", f"The circuit breaker tripped. {sprint.reason}", report)
    if config.mode is Mode.PAUSED:
        return Need("paused", f"The system is paused{_given_reason(board)}", f"{liza} resume")
    if sprint.status is not Progress.IN_PROGRESS:
        over = sprint.status is Progress.COMPLETED
        where = "completed, and the next has not begun." if over else f"at a checkpoint. {sprint.reason}"
        return Need("checkpoint", f"{sprint.id} is {where}", f"{liza} run --approve (or {liza} resume)")
    return None if sprints.is_idle(workspace) else over_budget(board.spent, config, time.time(), liza)


def _given_reason(board: Board) -> str:
    change = board.latest(events.ModeChanged)
    reason = change.read(events.ModeChanged).reason if change else ""
    return f": {one_line(reason, 200)}" if reason else "."


def needs(workspace: Workspace) -> list[Need]:
    """Everything that waits for the human now, the most pressing last."""
    board = workspace.board
    if board.goal.status is Progress.COMPLETED:
        return []
    liza = workspace.paths.liza
    found = [_blocked(task, liza) for task in _blocked_for_human(workspace)]
    found += [_by_hand(board, turn) for turn in board.live_turns() if not turn.owner]
    found += [login_needed(outage, liza) for outage in board.outages(time.time()).values() if outage.until is None]
    unserved = [queued.wants for queued in queued_for_workers(workspace).values() if not queued.served]
    for wants in dict.fromkeys(unserved):
        remedy = "liza worker, with this run's --temporal and --exchange, and the same version of Liza"
        found.append(Need("no-worker", f"Work is waiting for {wants}.", remedy))
    found += filter(
        None,
        [
            settings.held(board),
            pipeline_hold.held(board),
            records.MERGE_WAIT.get(board),
            halt_reason(workspace) or _no_work_possible(workspace),
        ],
    )
    return found


def _blocked_for_human(workspace: Workspace) -> list[Task]:
    """Without those that the orchestrator is still going to look at."""
    board = workspace.board
    blocked = board.tasks([Stage.BLOCKED], limit=_SHOWN)
    if not checkpoints.running(board):
        return blocked
    unseen = orchestration.causes(workspace)
    return [task for task in blocked if orchestration.blocked_key(task) not in unseen]


def ended_with_nothing(workspace: Workspace) -> bool:
    board = workspace.board
    return goal_result.ended_with_nothing(board.goal, workspace.pipeline, board.counts())


def queued_for_workers(workspace: Workspace) -> dict[str, Queued]:
    """The turns and checks that a live run has sent to remote workers."""
    sent = records.QUEUED.all(workspace.board)
    if not sent:
        return {}
    from liza.operations.agent import seats  # It loads psutil.

    return {key: queued for key, queued in sent.items() if not seats.is_dead(queued.owner)}


def _blocked(task: Task, liza: str) -> Need:
    questions = "".join(f"\n  ? {question}" for question in task.blocked_questions)
    answer = f"{liza} unblock-task {task.id} --reason 'YOUR ANSWER'"
    remedy = f"{answer} (or {liza} cancel-task {task.id} REASON), then {liza} run"
    return Need("blocked", f"{task.id} is BLOCKED: {task.blocked_reason}{questions}", remedy, task.id)


def _by_hand(board: Board, turn: Turn) -> Need:
    liza = board.paths.liza
    if turn.taken and turn.task:
        remedy = f"{liza} give {turn.task}, or {liza} submit-for-review {turn.task}"
        return Need("by-hand", f"You have taken {turn.task}, in {board.paths.worktree(turn.task)}.", remedy)
    verb = "submit-verdict" if turn.type == "reviewer" else "submit-for-review"
    return Need(
        "by-hand", f"{turn.task} is claimed by hand.", f"{liza} {verb} {turn.task}, or {liza} release-claim {turn.task}"
    )


def _no_work_possible(workspace: Workspace) -> Need | None:
    board = workspace.board
    if board.any_task(LIVE) or not sprints.is_idle(workspace):
        return None
    liza = workspace.paths.liza
    if not board.any_task():
        cause = orchestration.failures(board).cause
        why = f" ({cause})" if cause else ""
        return Need(
            "no-tasks",
            f"The orchestrator made no tasks{why}."
            f" Its transcript is in {workspace.paths.relative_state}/agent-outputs/.",
            f"{liza} run to let it try again, or {liza} add-task",
        )
    if acceptance.blocks_completion(board):
        return acceptance.need(board)
    pair = rescans.due(workspace)
    if not pair or not rescans.are_used_up(workspace, pair):
        return None
    if not rescans.commands_that_could_replace(board, pair):
        key = "max_global_integration_generations"
        limit = board.config.max_global_integration_generations
        message = (
            f"Each of {limit} scans by {pair} found something to fix ({key}), so the result is not known to be clean."
        )
        return Need("out-of-scans", message, f"{liza} config set {key} {limit + 1}, then {liza} run")
    return None
