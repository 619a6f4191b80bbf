"""Beginning and ending a turn: its claim on a task, and what it adds to the goal's spending."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import Board
from liza.model import lifecycle
from liza.model.config import Route
from liza.model.goal import Spent
from liza.model.task import Handoff, Stage, Task
from liza.model.turn import PAUSING, PROVIDER_FAILURES, Outcome, Owner, Turn, TurnResult, Usage, on_worker
from liza.operations.agent import orchestration, outages
from liza.operations.task import work
from liza.operations.workspace import Workspace

_NOT_THE_TASKS_FAULT = (*PROVIDER_FAILURES, Outcome.CANCELLED, Outcome.LOST)
_TRIES_BEFORE_BLAME = 32  # Of a provider that is unavailable. Then its tasks are suspected of causing that.


def begin(
    workspace: Workspace, agent: str, task_id: str | None, route: Route, owner: Owner | None, causes: Sequence[str] = ()
) -> Turn:
    """Claim a task for one turn. With no owner, a person takes it by hand and no lease runs."""
    board = workspace.board
    role = workspace.pipeline.role_of(agent)
    kind = workspace.pipeline.role(role).type
    assert route.cli
    with board.transaction():
        now = time.time()
        task = board.task(task_id) if task_id else None
        turn = Turn(
            id=f"{board.next_turn_number():04}-{agent}-{int(now * 1000) % 0x1000000:06x}",
            agent=agent,
            role=role,
            type=kind,
            task=task_id,
            provider=route.cli,
            model=route.model,
            owner=owner,
            started=now,
            lease_expires=now + board.config.lease_duration if owner else None,
            commit=task.review_commit if task and kind == "reviewer" else board.goal.tip,
            causes=tuple(causes),
        )
        if task:
            turn = _following(_last_turn(board, task.id, role), turn, task)
            turn = _claim(board, task, turn)
        else:
            board.log(events.OrchestratorWoken(reason=", ".join(causes)), agent)
        if owner:
            spent = board.spent
            board.set(replace(spent, turns=spent.turns + 1, busy_since=spent.busy_since or now))
        return board.save_turn(turn)


def _last_turn(board: Board, task_id: str, role: str) -> Turn | None:
    """A claim that a person gave back is passed over, so that the agent's conversation goes on."""
    last = board.last_turn(task_id, role)
    if last is None or last.owner:
        return last
    counted = [turn for turn in board.turns(task_id) if turn.role == role and (turn.owner or turn.settled)]
    return counted[-1] if counted else None


def _following(last: Turn | None, turn: Turn, task: Task) -> Turn:
    """Carry on the last turn's conversation where that helps. A review starts fresh unless it was left unfinished."""
    if not (last and last.result and turn.owner):
        return turn
    outcome = last.result.outcome
    was_cut_short = last.interrupted and not last.settled and task.stage is not Stage.REJECTED
    left_unsettled = outcome is Outcome.FINISHED and not last.settled and not last.interrupted
    reminder = left_unsettled and not last.reminder and task.stage is not Stage.REJECTED
    if turn.type == "reviewer" and last.commit != turn.commit:
        return replace(turn, reminder=reminder)
    turn = replace(turn, reminder=reminder, follows_interruption=was_cut_short)
    can_resume = outcome in (Outcome.FINISHED, Outcome.CANCELLED, *PAUSING) and not task.handoff_pending
    same_route = (last.provider, last.model) == (turn.provider, turn.model)
    wants_conversation = turn.type == "doer" or reminder or was_cut_short
    if can_resume and same_route and wants_conversation:
        # One that was ended before its launch reports no session, and the one that it was to resume still stands.
        return replace(turn, session=last.result.session or last.session)
    return turn


def _claim(board: Board, task: Task, turn: Turn) -> Turn:
    if turn.type == "reviewer":
        board.save(lifecycle.claim_review(task, turn), events.ReviewClaimed(commit=turn.commit), turn.agent)
        return replace(turn, iteration=task.iteration)
    claimed = lifecycle.claim(task, turn, board.unmet(task.id))
    board.save(claimed, _claim_event(task), turn.agent)
    return replace(turn, iteration=claimed.iteration)


def note_setup(board: Board, turn_id: str, in_setup: bool) -> None:
    """The clock of `max_hours` stands still while every turn is waiting for its checkout."""
    with board.transaction():
        turn = board.turn(turn_id)
        spent = board.spent
        now = time.time()
        if turn.ended is not None:
            return
        board.save_turn(replace(turn, in_setup=in_setup))
        if _any_agent_at_work(board):
            board.set(replace(spent, busy_since=spent.busy_since or now))
        elif spent.busy_since:
            board.set(replace(spent, seconds=spent.seconds + now - spent.busy_since, busy_since=None))


def _any_agent_at_work(board: Board) -> bool:
    return any(turn.owner and not turn.in_setup for turn in board.live_turns())


def _claim_event(task: Task) -> events.Details:
    if task.handoff_pending:
        return events.HandoffResumed()
    if task.stage is Stage.REJECTED:
        return events.ReclaimedAfterRejection()
    if task.stage is Stage.INTEGRATION_FAILED:
        return events.ClaimedForIntegrationFix()
    return events.Claimed()


def end(workspace: Workspace, turn_id: str, result: TurnResult) -> None:
    """Close a turn. Whatever it did not settle is released, and never counts as done."""
    board = workspace.board
    with board.transaction():
        turn = board.turn(turn_id)
        now = time.time()
        spent = board.spent
        is_counted = turn.result and turn.result.usage
        if result.usage and not is_counted:
            spent = _with_usage(spent, result.usage)
            turn = replace(turn, result=result)
        if result.outcome is Outcome.FINISHED:
            spent = _with_dearest(spent, turn.role, result.usage or Usage())
        if turn.ended is not None:  # It was given up for lost, but what it used was still used.
            board.set(spent)
            board.save_turn(turn)
            return

        turn = board.save_turn(replace(turn, ended=now, result=result))
        if spent.busy_since and not _any_agent_at_work(board):
            until = now
            if result.outcome is Outcome.LOST:
                last_renewal = min(now, (turn.lease_expires or now) - board.config.lease_duration)
                until = max(last_renewal, spent.busy_since)
            spent = replace(spent, seconds=spent.seconds + until - spent.busy_since, busy_since=None)
        board.set(spent)
        outages.update(board, turn, result, now)

        if turn.task is None:
            _end_orchestration(board, turn, result)
            return
        task = board.task(turn.task)
        if task.turn == turn.id:
            _release(board, task, turn, result, now)


def _with_usage(spent: Spent, usage: Usage) -> Spent:
    unpriced = usage.tokens if usage.cost_usd is None else 0
    return replace(spent, usage=spent.usage + usage, unpriced_tokens=spent.unpriced_tokens + unpriced)


def _with_dearest(spent: Spent, role: str, usage: Usage) -> Spent:
    """Keep the role's most expensive turn, by which the running ones are estimated."""
    earlier = spent.dearest.get(role, Usage())
    dearest = max(usage, earlier, key=lambda used: (used.cost_usd or 0, used.tokens))
    return replace(spent, dearest=spent.dearest | {role: dearest})


def after_sleep(board: Board) -> None:
    """While the machine slept nobody worked, and nobody could renew a lease."""
    with board.transaction():
        now = time.time()
        duration = board.config.lease_duration
        spent = board.spent
        leased = [turn for turn in board.live_turns() if turn.lease_expires]
        if spent.busy_since and leased:
            renewals = [(turn.lease_expires or 0) - duration for turn in leased]
            last_alive = max(spent.busy_since, *renewals)
            board.set(replace(spent, seconds=spent.seconds + last_alive - spent.busy_since, busy_since=now))
        for turn in leased:
            board.save_turn(replace(turn, lease_expires=now + duration))
        for seat in board.seats().values():
            records.SEATS.put(board, seat.id, replace(seat, lease_expires=now + duration))


def _costs_nothing(board: Board, turn: Turn, outcome: Outcome) -> bool:
    if turn.interrupted:
        return True
    outage = records.OUTAGES.get(board, on_worker(turn.provider, turn.where))
    if outage and outage.cause is outcome:
        if outcome is Outcome.CRASHED:  # The CLI cannot be launched at all.
            return True
        if outcome is Outcome.UNAVAILABLE and outage.probes >= _TRIES_BEFORE_BLAME:
            return False
    return outcome in _NOT_THE_TASKS_FAULT


def _release(board: Board, task: Task, turn: Turn, result: TurnResult, now: float) -> None:
    outcome = result.outcome
    cause = f"{outcome}: {result.detail}" if result.detail else str(outcome)
    gets_a_reminder = outcome is Outcome.FINISHED and not turn.reminder and not task.crashes
    if task.stage is Stage.CHECKING:
        work.mark_settled(board, turn.id)
        board.save(lifecycle.release(task))
    elif _costs_nothing(board, turn, outcome):
        reason = "it was interrupted, and its work is kept" if turn.interrupted else cause
        board.save(lifecycle.release(task), events.ClaimReleased(reason=reason), turn.agent)
    elif outcome is Outcome.CONTEXT_FULL and task.stage is Stage.EXECUTING:
        _hand_off(board, task, turn, now)
    elif gets_a_reminder:
        released = events.ClaimReleased(reason="it ended without settling its task")
        board.save(lifecycle.release(task), released, turn.agent)
    else:
        if outcome is Outcome.FINISHED:
            cause = "it ended again without settling its task"
        crashed = lifecycle.crash(task, cause, board.config, now)
        work.save(board, crashed, events.TurnFailed(reason=cause), turn.agent)


def _hand_off(board: Board, task: Task, turn: Turn, now: float) -> None:
    summary = "The last turn ran out of context. What it did is in the worktree."
    next_step = "Read `git status` and `git log`, and carry on."
    handoff = Handoff(now, turn.agent, "context_exhaustion", summary, next_step)
    handed_off = lifecycle.hand_off(task, handoff, board.config)
    work.save(board, handed_off, events.HandoffInitiated(summary=summary), turn.agent)


def _end_orchestration(board: Board, turn: Turn, result: TurnResult) -> None:
    if result.outcome is Outcome.FINISHED:
        orchestration.finished(board, turn)
    elif not _costs_nothing(board, turn, result.outcome):
        board.log(events.TurnFailed(reason=f"{result.outcome}: {result.detail}"), turn.agent)
        orchestration.failed(board, turn, f"{result.outcome}: {result.detail}")
