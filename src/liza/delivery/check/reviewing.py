"""`--review`: one reviewer's turn, in a throw-away checkout, on a change that passed the gates."""

import asyncio
import os
import time

from msgspec.structs import replace

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.agents.spec import Request, Response, TurnSpec
from liza.checkouts.manager import CheckoutManager
from liza.commands import dispatch
from liza.delivery.check.report import Report, Review
from liza.delivery.check.reviewer_commands import REVIEWER, TASK, Judgment, ReviewersCall, commands
from liza.execution.masking import Mask
from liza.model.config import Config, RoleSettings, Route
from liza.model.evidence import Finding, Strength
from liza.model.places import first_in_project, places_mentioned_in
from liza.model.turn import Outcome, TurnResult, Usage
from liza.supervisor import contract, prompts
from liza.supervisor.runner import LocalRunner, run_loop
from liza.util.text import one_line

ROLE = "code-reviewer"
_TURN_TIMEOUT = 1800
_LONGEST_TASK = 12_000  # In the prompt. The rest is in a file.


def choose_reviewer(config: Config, cli: str | None, model: str | None) -> Route:
    """Raises if it is not installed, so call it before the gates have taken their time."""
    own = config.roles.get(ROLE, RoleSettings())
    usual = own.cli or config.default_reviewer_cli or config.default_cli
    usual_model = own.model if own.cli is None or cli in (None, own.cli) else None
    name = cli or usual or catalog.first_installed()
    catalog.installed(name)
    return Route(name, model or usual_model)


def review(checkouts: CheckoutManager, report: Report, config: Config, route: Route, task: str) -> Report:
    """The report with the verdict, in which each objection is a finding."""
    call = ReviewersCall(checkouts.repo.root, report, task)
    usage = Usage()
    for reminder in (False, True):
        spec = _turn_spec(call, config, route, reminder=reminder)
        result = run_loop(_run_turn(checkouts, spec, call))
        usage += result.usage or Usage()
        is_over_budget = config.max_cost_usd and (usage.cost_usd or 0) >= config.max_cost_usd
        if call.judgment or result.outcome is not Outcome.FINISHED or is_over_budget:
            break
    if call.judgment:
        return _with_judgment(checkouts, report, call.judgment, spec.cli, usage)
    missing = _no_verdict(checkouts, spec, result)
    return replace(report, findings=(*report.findings, missing), could_not_judge=True)


def _turn_spec(call: ReviewersCall, config: Config, route: Route, *, reminder: bool) -> TurnSpec:
    target, mask = call.report.target, Mask(call.cwd)
    template = prompts.templates().get_template("check_review.md")
    prompt = template.render(
        base=target.base,
        commit=target.commit,
        task=call.task,
        longest_task=_LONGEST_TASK,
        report=call.report,
        reminder=reminder,
    )
    return TurnSpec(
        id=f"check-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}",
        agent=REVIEWER,
        role=ROLE,
        task=TASK,
        tip=target.base,
        commit=target.commit,
        cli=route.cli or "",
        model=route.model,
        contract=contract.for_turn(call.cwd, "reviewer"),
        prompt=mask(prompt),
        attachments={"task.md": mask(call.task)},
        timeout=config.roles.get(ROLE, RoleSettings()).timeout or _TURN_TIMEOUT,
        config=replace(config, rejected_guesses=call.report.rejected_guesses),
    )


async def _run_turn(checkouts: CheckoutManager, spec: TurnSpec, call: ReviewersCall) -> TurnResult:
    async def handle(turn_id: str, request_id: str, request: Request) -> Response:
        reply = dispatch.execute(commands, request.argv, call)
        return Response(*reply, settled=call.judgment is not None)

    runner = LocalRunner(checkouts, handle)
    await runner.start(spec)
    ending = asyncio.ensure_future(runner.wait(spec.id))
    try:
        return await asyncio.shield(ending)
    except asyncio.CancelledError:  # After Ctrl-C, no paid process may be left running.
        await runner.cancel(spec.id)
        await ending
        raise


def _with_judgment(checkouts: CheckoutManager, report: Report, judgment: Judgment, cli: str, usage: Usage) -> Report:
    mask = Mask(checkouts.repo.root)
    files = {*checkouts.files(report.target.commit), *report.changed}
    objections = []
    for objection in judgment.objections:
        text = mask(objection.text)
        places = first_in_project(places_mentioned_in(text), files)
        objections.append(Finding("objection", Strength.REFUSE, text, mask(objection.closes_when), places=places))
    given = Review(cli, judgment.verdict.approves, mask(judgment.verdict.reason), usage)
    return replace(report, findings=(*judgment.evidence.findings, *objections), review=given)


def _no_verdict(checkouts: CheckoutManager, spec: TurnSpec, result: TurnResult) -> Finding:
    ending = f"{result.outcome} {one_line(result.detail, 400)}".strip()
    remedy = f"read {transcript.path(checkouts.state, spec.id)}, and check again."
    if result.outcome is Outcome.LOGIN_FAILED:
        login = catalog.provider(spec.cli).login_command
        remedy = f"log in with `{login}`." if login else "log in."
    elif result.outcome is Outcome.UNPREPARED:
        remedy = "correct that, and check again."
    return Finding("no-verdict", Strength.REFUSE, f"{one_line(spec.cli, 40)} gave no verdict ({ending}).", remedy)
