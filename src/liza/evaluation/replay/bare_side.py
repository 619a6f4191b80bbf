"""The bare CLI: one turn with the request and a ready checkout, and no contract, gate or reviewer."""

import re
import time

from msgspec.structs import replace

from liza.agents import launch, transcript
from liza.agents.providers import catalog
from liza.agents.providers.base import AgentText
from liza.agents.spec import Request, Response, TurnSpec
from liza.board import shared_limits
from liza.checkouts.checkout import Checkout
from liza.evaluation.replay.assignment import Assignment
from liza.evaluation.replay.attempt import BREAKDOWNS, Answer, Fault
from liza.evaluation.stopping import StopCause, Stopped
from liza.git.snapshots import Snapshots
from liza.model.tally import Entry
from liza.model.turn import PAUSING, Outage, Outcome, Turn, TurnResult
from liza.supervisor.main_loop import catch_signals
from liza.supervisor.runner import run_loop
from liza.util import times

_NAME = "bare"
_TIMEOUT = 2 * 3600
_TRIES_IF_UNAVAILABLE = 10  # About half an hour.
# Liza's agents can block a task. Without this the bare CLI would have no way to fail honestly.
_HOW_TO_GIVE_UP = "If you cannot finish this, end your reply with a line that says only NOT DONE."
_GAVE_UP = re.compile(r"^\W*NOT DONE\W*$", re.MULTILINE)


def solve(assignment: Assignment) -> Answer:
    """A turn that a usage limit or Ctrl-C cut short goes on in the same conversation, and counts as one."""
    checkouts, base = assignment.checkouts, assignment.base
    began = time.monotonic()
    checkout = checkouts.worktree(_NAME, assignment.config, tip=base, branch="work")
    if not assignment.attempt.entries:
        checkouts.prepare_worktree(checkout, base)
        assignment.save(replace(assignment.attempt, seconds=time.monotonic() - began))
    result = _run_until_over(assignment, checkout)
    if result.outcome in BREAKDOWNS:
        raise Fault(f"The turn ended as {result.outcome}: {result.detail}")
    work = Snapshots(checkout.private).snapshot(checkouts.work_ref("answer"), [base], "What the bare CLI left")
    if result.outcome is not Outcome.FINISHED:
        return Answer(work, claims_done=False, note=f"{result.outcome}: {result.detail}")
    log = transcript.path(checkouts.state, assignment.attempt.turns[-1].id)
    events = transcript.events_in(log, catalog.provider(assignment.route.cli or ""))
    if any(isinstance(event, AgentText) and _GAVE_UP.search(event.text) for event in events):
        return Answer(work, claims_done=False, note="It said that it could not finish.")
    return Answer(work, claims_done=True)


def _run_until_over(assignment: Assignment, checkout: Checkout) -> TurnResult:
    cli = assignment.route.cli or ""
    cost_before = assignment.attempt.cost_usd
    outage = shared_limits.read().get(cli)
    last = assignment.attempt.turns[-1].result if assignment.attempt.entries else None
    if last and last.outcome is Outcome.FINISHED:  # It was interrupted just after its turn.
        return last
    while True:
        spent = assignment.attempt.cost_usd - cost_before
        if assignment.budget_left is not None and spent >= assignment.budget_left:
            raise Stopped(StopCause.BUDGET)
        if outage:
            _wait_through(outage, assignment)
        result = _run_turn(assignment, checkout)
        if checkout.stop.is_set():
            raise Stopped(StopCause.INTERRUPTED)
        if result.outcome is Outcome.LOGIN_FAILED:
            raise Stopped(StopCause.LOGIN, result.detail)
        if result.outcome not in PAUSING:
            return result
        outage = Outage.after(cli, result, outage, time.time())
        shared_limits.publish(outage)
        if result.outcome is Outcome.UNAVAILABLE and outage.probes >= _TRIES_IF_UNAVAILABLE:
            return result


def _wait_through(outage: Outage, assignment: Assignment) -> None:
    until = outage.until or 0
    if until > time.time():
        assignment.say(f"{outage.name} is {outage.state}. Waiting until {times.local(until)}.")
    while time.time() < until:  # In short steps, since `sleep` does not count while the machine is suspended.
        time.sleep(0.5)


def _run_turn(assignment: Assignment, checkout: Checkout) -> TurnResult:
    before, route = assignment.attempt, assignment.route
    sessions = [turn.result.session for turn in before.turns if turn.result and turn.result.session]
    turn = Turn(
        id=f"{len(before.entries) + 1:04}-{_NAME}",
        agent=_NAME,
        role="",
        type="doer",
        task=None,
        provider=route.cli or "",
        model=route.model,
        started=time.time(),
    )
    spec = TurnSpec(
        id=turn.id,
        agent=turn.agent,
        role=turn.role,
        task=None,
        tip=assignment.base,
        cli=turn.provider,
        model=turn.model,
        session=sessions[-1] if sessions else None,
        contract="",
        prompt=f"{assignment.request}\n\n{_HOW_TO_GIVE_UP}\n",
        timeout=_TIMEOUT,
        config=assignment.config,
    )

    async def main() -> TurnResult:
        catch_signals(checkout.stop.set)
        return await launch.run(spec, checkout, _refuse, transcript.path(assignment.checkouts.state, turn.id))

    # Stored first, so that after a kill the totals show that they lack this turn.
    assignment.save(replace(before, entries=(*before.entries, Entry(turn, turn.started))))
    result = run_loop(main())
    entry = Entry(replace(turn, result=result), time.time())
    assignment.save(replace(before, entries=(*before.entries, entry), seconds=before.seconds + entry.seconds))
    return result


async def _refuse(request: Request) -> Response:
    return Response(1, stderr="liza has no part in this work. Edit the files, and end your turn.\n")
