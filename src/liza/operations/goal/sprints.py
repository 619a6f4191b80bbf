"""Taking the goal from one sprint to the next, and to its end."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from liza.board import events, records, shared_limits
from liza.board.board import LIZA, Board
from liza.model import scans
from liza.model.config import Mode
from liza.model.goal import AUTO_RESUMABLE, Progress, Sprint, Trigger
from liza.model.task import LIVE, Stage, Task
from liza.model.turn import HUMAN
from liza.operations.agent import orchestration, readiness
from liza.operations.goal import (
    acceptance,
    branch,
    checkpoints,
    first_plan,
    plan_edits,
    requirements,
    rescans,
    review_folder,
)
from liza.operations.health import known_issues
from liza.operations.task import tasks, transitions
from liza.operations.workspace import Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import plural


def is_idle(workspace: Workspace) -> bool:
    """Whether nothing runs and nothing could, as the board stands."""
    board = workspace.board
    if any(turn.owner for turn in board.live_turns()):
        return False
    if board.any_task((Stage.CHECKING, Stage.APPROVED)):
        return False
    if readiness.has_ready_work(workspace):
        return False
    return not first_plan.of_small_goal(board, workspace.pipeline)


def advance(workspace: Workspace, *, before_auto_resume: Callable[[Workspace], None] | None = None) -> None:
    """Do whatever code may do by itself at this point."""
    board = workspace.board
    may_resume = auto_resumes(workspace)
    liza = workspace.paths.liza
    with board.transaction():
        while may_resume and _waits_for_auto_resume(board):
            if before_auto_resume and board.sprint.status is Progress.CHECKPOINT:
                before_auto_resume(workspace)
            _step(workspace, LIZA)
        if not checkpoints.running(board):
            return
        first = first_plan.of_small_goal(board, workspace.pipeline)
        if first:
            tasks.insert(board, [first], LIZA)
        made = transitions.fire_all(workspace, LIZA, "auto")
        fixes = [task for task in made if _is_fix_to_look_at(workspace, task)]
        if fixes and not board.config.auto_resume:
            reason = (
                f"The scan found {plural(len(fixes), 'thing')} to fix; drop any with `{liza} cancel-task ID REASON`."
            )
            checkpoints.reach(board, Trigger.INTEGRATION_FINDINGS, reason)
        elif is_idle(workspace):
            _end_sprint(workspace)


def _is_fix_to_look_at(workspace: Workspace, task: Task) -> bool:
    parent = workspace.board.task(task.parent_tasks[0])
    is_fix = bool(workspace.pipeline.pair(parent.role_pair).starts_when)
    return is_fix and not scans.are_shown_by_commands(parent.output)


def all_work_has_landed(workspace: Workspace) -> bool:
    """Whether only the checks on the finished work are left."""
    board = workspace.board
    if not checkpoints.running(board) or board.any_task(LIVE) or not board.any_task():
        return False
    return is_idle(workspace) and not any(transitions.ready(workspace))


def can_advance(workspace: Workspace) -> bool:
    """Whether the leading process has a step left to take here."""
    return auto_resumes(workspace) or has_transition_due(workspace)


def has_transition_due(workspace: Workspace) -> bool:
    due = transitions.ready(workspace, None if is_idle(workspace) else "auto")
    return checkpoints.running(workspace.board) and any(due)


def auto_resumes(workspace: Workspace) -> bool:
    """It may run git: ask before a transaction."""
    return _waits_for_auto_resume(workspace.board) and not plan_edits.edited(workspace)


def _waits_for_auto_resume(board: Board) -> bool:
    config = board.config
    sprint = board.sprint
    waiting = sprint.status is not Progress.IN_PROGRESS and board.goal.status is Progress.IN_PROGRESS
    allowed = config.auto_resume and config.mode is Mode.RUNNING and sprint.trigger in AUTO_RESUMABLE
    return waiting and allowed


def _end_sprint(workspace: Workspace) -> None:
    board = workspace.board
    planned = list(transitions.ready(workspace, "manual"))
    if planned:
        if not _start_sprint_review(workspace):
            names = ", ".join(dict.fromkeys(step.name for step, _ in planned))
            checkpoints.reach(board, Trigger.PLANNING_COMPLETE, f"The plans are ready for your approval ({names}).")
        return
    if board.any_task(LIVE) or not board.any_task() or acceptance.blocks_completion(board):
        return
    scan = rescans.due(workspace)
    if scan:
        is_needed = not rescans.commands_that_could_replace(board, scan)
        if is_needed and not rescans.are_used_up(workspace, scan):
            rescans.start(workspace, scan)
        return
    stop = _stop_before_completion(workspace)
    if stop:
        checkpoints.reach(board, *stop)
    elif not _start_sprint_review(workspace):
        _complete_goal(workspace)


def _stop_before_completion(workspace: Workspace) -> tuple[Trigger, str] | None:
    """What a human must accept before the goal counts as complete."""
    board = workspace.board
    if board.goal.dropped:
        reason = f"Agents gave up {', '.join(board.goal.dropped)}; the goal is complete only if you accept that."
        return Trigger.DROPPED_WORK, reason
    unproven = requirements.why_incomplete(board)
    if unproven:
        return Trigger.UNPROVEN_REQUIREMENTS, unproven
    if known_issues.needing_human(board):
        return Trigger.KNOWN_ISSUES, _serious_issues(workspace)
    return None


def _complete_goal(workspace: Workspace) -> None:
    board = workspace.board
    _close_sprint(workspace, LIZA)
    records.PAST_SPRINTS.put(board, board.sprint.id, board.sprint)
    board.set(replace(board.goal, status=Progress.COMPLETED, completed=time.time()))
    board.log(events.GoalCompleted(commit=board.goal.tip))


def _serious_issues(workspace: Workspace) -> str:
    names = [found.id for found in known_issues.needing_human(workspace.board)]
    liza = workspace.paths.liza
    return (
        f"Serious known issues are open: {', '.join(names)}. `{liza} fix-issue {names[0]}` makes a task of one;"
        " going on accepts the others as they are."
    )


def _start_sprint_review(workspace: Workspace) -> bool:
    board = workspace.board
    pipeline = workspace.pipeline
    if board.goal.single_change:
        return False
    for pair in pipeline.started_by("sprint-ends", board.config):
        task_id = f"{pipeline.slug(pair)}-{board.sprint.number}"
        if not board.is_taken(task_id):
            tasks.insert(board, [rescans.task_for(workspace, pair, task_id)], LIZA)
            return True
    return False


def resume(workspace: Workspace, by: str) -> str:
    """One step onward by a human's word. Returns what it did."""
    with branch.locked(workspace):
        moved = _accept_tip_if_halted(workspace, by)
        edits = _edits_of_the_human(workspace)
        done = _resume(workspace, by, edits)
    return f"{done}\n{moved}" if moved else done


def _accept_tip_if_halted(workspace: Workspace, by: str) -> str | None:
    board = workspace.board
    can_resume = board.config.mode is not Mode.STOPPED and board.goal.status is not Progress.COMPLETED
    if can_resume and not checkpoints.running(board):
        return branch.accept_tip(workspace, by)
    return None


class _HumanEdits(Record, frozen=True):
    of_plans: plan_edits.Edits
    warning: str  # Of edits that no agent will see. It is told if the goal goes past a checkpoint.


def _edits_of_the_human(workspace: Workspace) -> _HumanEdits:
    """It runs git: ask before a transaction."""
    return _HumanEdits(plan_edits.edited(workspace), review_folder.unsent_edits_warning(workspace))


def _resume(workspace: Workspace, by: str, edits: _HumanEdits) -> str:
    board = workspace.board
    liza = workspace.paths.liza
    with board.transaction():
        mode = board.config.mode
        sprint = board.sprint
        if mode is Mode.STOPPED:
            raise Refusal("The system is STOPPED.", remedy=f"{liza} start", code="illegal_transition")
        if board.goal.status is Progress.COMPLETED:
            checkpoints.set_mode(board, Mode.RUNNING, by)
            return "The goal is complete; there is nothing to resume."
        forget_failures(workspace)
        checkpoints.set_mode(board, Mode.RUNNING, by)
        if sprint.status is Progress.IN_PROGRESS:
            done = _clear_usage_limits(workspace) if mode is Mode.RUNNING else "Agents may run again."
        elif mode is Mode.PAUSED and sprint.trigger is not Trigger.CIRCUIT_BREAKER:
            done = f"The pause is lifted. {sprint.id} is still at {sprint.status}; `{liza} resume` again goes on."
        else:
            if sprint.trigger in AUTO_RESUMABLE:
                plan_edits.require_unedited(edits.of_plans)
            done = _step(workspace, by) + edits.warning
    return done


def reopen_if_unscanned(workspace: Workspace) -> None:
    """A run calls the branch clean only as it now stands, and a person may have added to it since the last scan."""
    board = workspace.board
    repo = workspace.repo
    if board.goal.status is not Progress.COMPLETED:
        return
    with branch.locked(workspace):
        tip = repo.branch_tip(board.config.integration_branch)
        if tip and repo.contains(tip, board.goal.tip):
            branch.accept_tip(workspace, HUMAN)
    with board.transaction():
        if board.goal.status is Progress.COMPLETED and (rescans.due(workspace) or acceptance.is_due(board)):
            tasks.reopen_goal(board)


def _clear_usage_limits(workspace: Workspace) -> str:
    """The human may have bought credit, or changed accounts."""
    limited = workspace.board.outages(time.time())
    for name in limited:
        records.OUTAGES.delete(workspace.board, name)
        shared_limits.lift(name)
    return f"{', '.join(limited)} will be tried again now." if limited else "Nothing was paused or at a checkpoint."


def forget_failures(workspace: Workspace, *, orchestrator: bool = True) -> None:
    """Forget what a human may have put right meanwhile."""
    board = workspace.board
    with board.transaction():
        for name, outage in records.OUTAGES.all(board).items():
            if outage.until is None:
                records.OUTAGES.delete(board, name)
        records.MERGE_WAIT.delete(board)
        hidden_tests = acceptance.result(board)
        if hidden_tests and not hidden_tests.ok:
            records.ACCEPTANCE.delete(board)
        if orchestrator:
            orchestration.forget_failures(board)


def _step(workspace: Workspace, by: str) -> str:
    board = workspace.board
    sprint = board.sprint
    if sprint.status is Progress.COMPLETED:
        records.PAST_SPRINTS.put(board, sprint.id, sprint)
        board.set(Sprint(sprint.number + 1, time.time()))
        board.log(events.SprintStarted(sprint=sprint.number + 1), by)
        made = transitions.fire_all(workspace, by)
        return f"{board.sprint.id} has begun, with {plural(len(made), 'new task')}."
    if sprint.trigger in AUTO_RESUMABLE and board.any_task() and not board.any_task(LIVE):
        _close_sprint(workspace, by)
        return f"{sprint.id} is COMPLETED. `{workspace.paths.liza} resume` once more starts the next."
    if sprint.trigger is Trigger.DROPPED_WORK:
        board.set(replace(board.goal, dropped=()))
    if sprint.trigger is Trigger.UNPROVEN_REQUIREMENTS and not board.any_task(LIVE):
        requirements.waive(board, by)
    if sprint.trigger is Trigger.KNOWN_ISSUES:
        known_issues.accept_serious(board)
    board.set(Sprint(sprint.number, sprint.started))
    board.log(events.SprintResumed(sprint=sprint.number), by)
    if sprint.trigger is Trigger.PLANNING_COMPLETE:
        transitions.fire_all(workspace, by)
    return f"{sprint.id} is IN_PROGRESS again."


def _close_sprint(workspace: Workspace, by: str) -> None:
    board = workspace.board
    board.set(replace(board.sprint, status=Progress.COMPLETED, ended=time.time()))
    board.log(events.SprintCompleted(sprint=board.sprint.number), by)


def approve(workspace: Workspace, by: str) -> str:
    """Both steps of `resume`, and nothing where no checkpoint waits. Returns what the last one did."""
    board = workspace.board
    done = ""
    with branch.locked(workspace):
        is_at_checkpoint = board.sprint.status is not Progress.IN_PROGRESS
        if not is_at_checkpoint:
            return done
        moved = _accept_tip_if_halted(workspace, by)
        edits = _edits_of_the_human(workspace)
        with board.transaction():
            while board.sprint.status is not Progress.IN_PROGRESS and board.goal.status is Progress.IN_PROGRESS:
                done = _resume(workspace, by, edits)
    return f"{done}\n{moved}" if moved else done
