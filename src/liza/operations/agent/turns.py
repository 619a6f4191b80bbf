"""Claims: beginning a turn, keeping its lease, and settling accounts when it ends."""

import re
import time
from collections.abc import Sequence

from msgspec.structs import replace

from liza.board import events, records, shared_limits
from liza.board.board import LIZA, Board
from liza.model import lifecycle
from liza.model.config import Route
from liza.model.task import Handoff, Stage, Task
from liza.model.turn import PAUSING, PROVIDER_FAILURES, Outage, Outcome, Owner, Turn, TurnResult, Usage, on_worker
from liza.operations.agent import orchestration
from liza.operations.agent.logins import login_needed
from liza.operations.task import work
from liza.operations.workspace import Workspace
from liza.util import times
from liza.util.text import one_line

_FREE = (*PROVIDER_FAILURES, Outcome.CANCELLED, Outcome.LOST)  # Not the task's doing.
_TRIES_BEFORE_ALERT = 5  # Of a provider that is unavailable.
_TRIES_BEFORE_BLAME = 32  # Then its tasks are suspected of causing that.


def begin(
    workspace: Workspace, agent: str, task_id: str | None, route: Route, owner: Owner | None, causes: Sequence[str] = ()
) -> Turn:
    """Claim a task for one turn. With no owner, a person takes it by hand and no lease runs."""
    board, role = workspace.board, workspace.pipeline.role_of(agent)
    kind = workspace.pipeline.role(role).type
    assert route.cli
    with board.transaction():
        now, task = time.time(), board.task(task_id) if task_id else None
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
            turn = _claim(board, task, _following(_last_turn(board, task.id, role), turn, task))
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
    sound = outcome in (Outcome.FINISHED, Outcome.CANCELLED, *PAUSING) and not task.handoff_pending
    same_route = (last.provider, last.model) == (turn.provider, turn.model)
    if sound and same_route and (turn.type == "doer" or reminder or was_cut_short):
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
        turn, spent, now = board.turn(turn_id), board.spent, time.time()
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
        turn, now = board.turn(turn_id), time.time()
        spent = board.spent
        if result.usage and not (turn.result and turn.result.usage):
            unpriced = result.usage.tokens if result.usage.cost_usd is None else 0
            spent = replace(spent, usage=spent.usage + result.usage, unpriced_tokens=spent.unpriced_tokens + unpriced)
            turn = replace(turn, result=result)
        if result.outcome is Outcome.FINISHED:
            seen = (result.usage or Usage(), spent.dearest.get(turn.role, Usage()))
            dearest = max(seen, key=lambda usage: (usage.cost_usd or 0, usage.tokens))
            spent = replace(spent, dearest=spent.dearest | {turn.role: dearest})
        if turn.ended is not None:  # It was given up for lost, but what it used was still used.
            board.set(spent)
            board.save_turn(turn)
            return
        turn = board.save_turn(replace(turn, ended=now, result=result))
        if spent.busy_since and not _any_agent_at_work(board):
            last_alive = min(now, (turn.lease_expires or now) - board.config.lease_duration)
            until = max(last_alive, spent.busy_since) if result.outcome is Outcome.LOST else now
            spent = replace(spent, seconds=spent.seconds + until - spent.busy_since, busy_since=None)
        board.set(spent)
        _note_provider(board, turn, result, now)
        if turn.task is None:
            _end_orchestration(board, turn, result)
        elif (task := board.task(turn.task)).turn == turn.id:
            _release(board, task, turn, result, now)


def after_sleep(board: Board) -> None:
    """While the machine slept nobody worked, and nobody could renew a lease."""
    with board.transaction():
        now, duration, spent = time.time(), board.config.lease_duration, board.spent
        leased = [turn for turn in board.live_turns() if turn.lease_expires]
        if spent.busy_since and leased:
            last_alive = max(spent.busy_since, *((turn.lease_expires or 0) - duration for turn in leased))
            board.set(replace(spent, seconds=spent.seconds + last_alive - spent.busy_since, busy_since=now))
        for turn in leased:
            board.save_turn(replace(turn, lease_expires=now + duration))
        for seat in board.seats().values():
            records.SEATS.put(board, seat.id, replace(seat, lease_expires=now + duration))


def _is_free(board: Board, turn: Turn, outcome: Outcome) -> bool:
    outage = records.OUTAGES.get(board, on_worker(turn.provider, turn.where))
    endless = outage and outage.cause is outcome is Outcome.UNAVAILABLE and outage.probes >= _TRIES_BEFORE_BLAME
    cannot_be_launched = outage is not None and outage.cause is outcome is Outcome.CRASHED
    return turn.interrupted or cannot_be_launched or (outcome in _FREE and not endless)


def _release(board: Board, task: Task, turn: Turn, result: TurnResult, now: float) -> None:
    outcome, cause = result.outcome, f"{result.outcome}{result.detail and f': {result.detail}'}"
    if task.stage is Stage.CHECKING:
        work.mark_settled(board, turn.id)
        board.save(lifecycle.release(task))
    elif _is_free(board, turn, outcome):
        board.save(lifecycle.release(task), events.ClaimReleased(reason=cause), turn.agent)
    elif outcome is Outcome.CONTEXT_FULL and task.stage is Stage.EXECUTING:
        summary = "The last turn ran out of context. What it did is in the worktree."
        handoff = Handoff(
            now, turn.agent, "context_exhaustion", summary, "Read `git status` and `git log`, and carry on."
        )
        work.save(
            board, lifecycle.hand_off(task, handoff, board.config), events.HandoffInitiated(summary=summary), turn.agent
        )
    elif outcome is Outcome.FINISHED and not turn.reminder and not task.crashes:
        board.save(
            lifecycle.release(task), events.ClaimReleased(reason="it ended without settling its task"), turn.agent
        )
    else:
        cause = "it ended again without settling its task" if outcome is Outcome.FINISHED else cause
        work.save(board, lifecycle.crash(task, cause, board.config, now), events.TurnFailed(reason=cause), turn.agent)


def _end_orchestration(board: Board, turn: Turn, result: TurnResult) -> None:
    if result.outcome is Outcome.FINISHED:
        orchestration.finished(board, turn)
    elif not _is_free(board, turn, result.outcome):
        board.log(events.TurnFailed(reason=f"{result.outcome}: {result.detail}"), turn.agent)
        orchestration.failed(board, turn, f"{result.outcome}: {result.detail}")


def _note_provider(board: Board, turn: Turn, result: TurnResult, now: float) -> None:
    name, cause = on_worker(turn.provider, turn.where), result.outcome
    if name in board.outages(now) and cause is not Outcome.LOGIN_FAILED:
        return
    earlier = records.OUTAGES.get(board, name)
    if cause is Outcome.FINISHED:
        records.OUTAGES.delete(board, name)
    elif cause in PROVIDER_FAILURES or _fails_to_launch_again(board, turn, result):
        outage = replace(Outage.after(turn.provider, result, earlier, now), where=turn.where, peers=result.peers)
        records.OUTAGES.put(board, name, outage)
        shared_limits.publish(outage)
        if outage.until:
            _announce_pause(board, turn, outage, outage.until)
        elif not (earlier and earlier.cause is cause):
            _ask_for_help(board, f"login:{turn.id}", outage)


def _fails_to_launch_again(board: Board, turn: Turn, result: TurnResult) -> bool:
    """Whether the provider's last turn to end failed in the same words, but for numbers such as times."""
    if result.launched:
        return False
    same_provider = [other for other in board.turns() if (other.provider, other.where) == (turn.provider, turn.where)]
    ended = [other for other in same_provider if other.ended and other.id != turn.id]
    last = max(ended, key=lambda other: other.ended or 0).result if ended else None
    if last is None or last.launched:
        return False
    return re.sub(r"\d+", "", last.detail) == re.sub(r"\d+", "", result.detail)


def set_aside(board: Board, provider: str, failure: TurnResult) -> None:
    """A provider that failed its trial gets no turn in this run."""
    with board.transaction():
        now = time.time()
        outage = Outage.after(provider, failure, None, now)
        records.OUTAGES.put(board, provider, outage)
        _ask_for_help(board, f"trial:{provider}:{now}", outage)


def _ask_for_help(board: Board, key: str, outage: Outage) -> None:
    need = login_needed(outage)
    board.alert(key, "PROVIDER UNAVAILABLE", f"{need.message} Next: {need.remedy}", urgent=True)


def _announce_pause(board: Board, turn: Turn, outage: Outage, until: float) -> None:
    message = f"{outage.name} is paused until {times.local(until)}, {outage.state}: {one_line(outage.detail, 200)}"
    board.log(events.ProviderPaused(message=message, provider=outage.provider, until=times.stamp(until)), LIZA)
    if outage.cause is Outcome.LIMITED and not outage.probes:
        board.alert(f"limit:{turn.id}", "PROVIDER QUOTA EXHAUSTED", message)
    elif outage.cause is Outcome.UNAVAILABLE and outage.probes == _TRIES_BEFORE_ALERT:
        board.alert(
            f"outage:{turn.id}", "PROVIDER UNAVAILABLE", f"{message} Next: check the network, or set fallback_clis"
        )
