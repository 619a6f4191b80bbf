"""Launching the doer and the reviewers, for as long as it is an agent's move."""

import asyncio
import os
import threading
import time
from collections import Counter
from collections.abc import Callable

import click

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.agents.spec import Request, Response, TurnSpec
from liza.commands import dispatch
from liza.commands.verb import json_option
from liza.execution.masking import Mask
from liza.model import evidence, review
from liza.model.turn import PAUSING, Outage, Outcome, Session, TurnResult, Usage
from liza.pairing import commands, entries, guidance, moves, rounds, worktree
from liza.pairing.blackboard import Blackboard, Page
from liza.pairing.increment import CODE, DOER, LANDING, OVER, RED_TEST, Increment
from liza.supervisor import contract, prompts, repro_files
from liza.supervisor.runner import LocalRunner
from liza.util import times
from liza.util.refusal import Refusal
from liza.util.text import one_line

_TURN_TIMEOUT = 7200
_MAX_TURNS_WITHOUT_MOVE = 3  # In a row, before the human is asked to look.
_RECORD_IN_PROMPT = 24_000


@click.group()
@json_option
def _agent_commands() -> None:
    """In this turn, only the commands under `liza pair` exist."""


_agent_commands.add_command(click.Group("pair", commands.EVERYWHERE, help="Your moves in this increment."))


class Halted(Refusal):
    """The agents cannot go on until the human has done something."""


def agents_to_move(increment: Increment) -> list[str]:
    if guidance.question(increment) or increment.phase in LANDING:
        return []
    return guidance.agents_to_wake(increment)


def require_working_base(blackboard: Blackboard, increment: Increment) -> None:
    base = increment.base_sha
    blockers = evidence.blocking(rounds.try_base(blackboard, increment))
    if blockers:
        raise Halted(
            f"Setup or tests do not work on {base:.8}, before any agent's work.\n{evidence.describe(blockers)}",
            remedy="name others with --test-cmd or --post-worktree-cmd",
        )


class PairRun:
    def __init__(self, blackboard: Blackboard, say: Callable[[str], None]) -> None:
        self.blackboard = blackboard
        self.usage = Usage()
        self.turns = 0
        self._say = say
        self._shown = blackboard.read().increment
        self._runner = LocalRunner(blackboard.checkouts, self._handle)
        self._live: dict[str, TurnSpec] = {}
        self._calls: set[asyncio.Task[Response]] = set()
        self._stop = threading.Event()
        self._session: Session | None = None  # The doer's. Reviews start fresh.
        self._turns_without_move: Counter[str] = Counter()
        self._outages: dict[str, Outage] = {}  # By agent.

    def show_news(self) -> Increment:
        page = self.blackboard.read()
        news = page.since(self._shown.revision)
        if news:
            self._say(entries.for_terminal(news))
        self._shown = page.increment
        return page.increment

    async def work(self) -> None:
        self._stop.clear()
        following = asyncio.create_task(self._follow())
        try:
            with self.blackboard.lock("turns"):
                while names := await self._due():
                    self._require_budget()
                    await self._round(names)
                    while self._paused():
                        await asyncio.sleep(0.2)
        finally:
            self._stop.set()
            following.cancel()

    def _require_budget(self) -> None:
        cap = self.blackboard.read().increment.config.max_cost_usd
        spent = self.usage.cost_usd or 0
        if cap and spent >= cap:
            raise Halted(
                f"This run has spent ${spent:.2f} of its budget of ${cap:.2f}.",
                remedy="decide whether to go on: each run gets the budget anew, and --budget changes it",
            )

    async def _due(self) -> list[str]:
        page = await asyncio.to_thread(worktree.refresh, self.blackboard)
        return agents_to_move(page.increment)

    def _paused(self) -> bool:
        """Whether an agent that must move waits for its provider. The human may move the increment on meanwhile."""
        outages = (self._outages.get(name) for name in agents_to_move(self._shown))
        return any(outage and time.time() < (outage.until or 0) for outage in outages)

    async def _follow(self) -> None:
        changes = self.blackboard.changes()
        while True:
            try:
                if next(changes) and self.show_news().phase in OVER:
                    self._stop.set()
                    for turn in self._live:
                        await self._runner.cancel(turn)
            except Refusal as refusal:  # Someone is editing the header; the next move will say so too.
                self._say(f"warning: {refusal}")
            await asyncio.sleep(0.2)

    async def _round(self, names: list[str]) -> None:
        """Reviewers are all briefed before any has spoken, so none follows another's verdict."""
        with self.blackboard.editing() as page:
            if agents_to_move(page.increment) != names:
                return
            if names == [DOER] or page.increment.in_review:
                page.increment = moves.begin(page.increment)
            for name in set(names) - {DOER}:
                page.increment = moves.with_agent(page.increment, name, reviewing=page.increment.round)
        self.show_news()
        specs = [self._brief(page, name) for name in names]
        results = await asyncio.gather(*map(self._turn, specs))
        await asyncio.gather(*self._calls)  # A submission outlives the turn that made it.
        still = await self._due()
        self.show_news()
        for spec, result in zip(specs, results, strict=True):
            earlier = self._outages.pop(spec.agent, None)
            if spec.agent not in still:
                self._turns_without_move[spec.agent] = 0
            elif result.outcome in PAUSING:
                outage = Outage.after(spec.cli, result, earlier, time.time())
                self._outages[spec.agent] = outage
                until = times.local(outage.until or 0)
                self._say(f"{spec.agent} is paused until {until}, its CLI {outage.state}: {one_line(result.detail)}")
            else:
                self._turns_without_move[spec.agent] += 1
                self._require_worth_retrying(spec, result)

    async def _turn(self, spec: TurnSpec) -> TurnResult:
        self._say(f"{spec.agent} is at work ({one_line(spec.cli, 40)})")
        self._live[spec.id] = spec
        await self._runner.start(spec)
        result = await self._runner.wait(spec.id)
        del self._live[spec.id]
        self.usage += result.usage or Usage()
        self.turns += 1
        if spec.agent == DOER:
            self._session = result.session if result.outcome in (Outcome.FINISHED, *PAUSING) else None
        return result

    def _require_worth_retrying(self, spec: TurnSpec, result: TurnResult) -> None:
        cli = one_line(spec.cli, 40)
        log = transcript.path(self.blackboard.checkouts.state, spec.id)
        if result.outcome is Outcome.LOGIN_FAILED:
            login = catalog.provider(spec.cli).login_command
            remedy = f"log in with `{login}`" if login else "log in"
            raise Halted(f"{cli} is not logged in: {result.detail}", remedy=remedy)
        if result.outcome is Outcome.UNPREPARED:
            raise Halted(f"{spec.agent} could not be launched. {result.detail}", remedy="correct that")
        how = f"{result.outcome} {result.detail}".strip()
        ending = f"{spec.agent} ended without making its move ({how})"
        if self._turns_without_move[spec.agent] >= _MAX_TURNS_WITHOUT_MOVE:
            raise Halted(f"{ending}, {_MAX_TURNS_WITHOUT_MOVE} times in a row.", remedy=f"read {log}")
        self._say(ending)

    def _brief(self, page: Page, name: str) -> TurnSpec:
        increment = page.increment
        root = self.blackboard.repo.root
        agent = increment.agent(name)
        config = worktree.settings(increment)
        guide = guidance.Guide(self.blackboard, increment, root, in_turn=True)
        saved_files = repro_files.as_attachments(increment.objections)
        prompt = (
            prompts.templates()
            .get_template("pairing.md")
            .render(
                name=name,
                increment=increment,
                step=guide.step(name),
                block=guide.command("block", f"--as {name} --text 'THE QUESTION'"),
                tests=self.blackboard.checkouts.commands(config, increment.base_sha).test,
                record=page.body[-_RECORD_IN_PROMPT:].strip(),
                objections=entries.objections(review.open_objections(increment.objections)),
                has_repro_files=bool(saved_files),
                reminder=bool(self._turns_without_move[name]),
            )
        )
        looks_at = increment.submitted_sha if increment.stage in (RED_TEST, CODE) else increment.base_sha
        settings = config.roles.get(agent.role)
        return TurnSpec(
            id=f"pair-{increment.name}-{name}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}",
            agent=name,
            role=agent.role,
            task=increment.name,
            tip=increment.base_sha,
            commit=None if name == DOER else looks_at,
            cli=agent.cli or increment.agent(DOER).cli or "",
            model=settings.model if settings else None,
            session=self._session if name == DOER else None,
            contract=contract.for_turn(root, "doer" if name == DOER else "reviewer"),
            project_notes=contract.project_notes(root),
            prompt=Mask(root)(prompt),
            attachments={"record.md": Mask(root)(page.body), **saved_files},
            timeout=(settings and settings.timeout) or _TURN_TIMEOUT,
            config=config,
        )

    async def _handle(self, turn_id: str, request_id: str, request: Request) -> Response:
        spec = self._live[turn_id]
        call = asyncio.create_task(asyncio.to_thread(self._answer, spec.agent, request))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        await asyncio.wait([call], timeout=catalog.provider(spec.cli).shell_timeout)
        if call.done():
            return call.result()
        if "--json" in request.argv:
            return Response(0, '{"ok": true, "result": {"pending": true}}\n')
        text = "It is received, and its checks are running. Edit nothing and end your turn; a refusal would come back."
        return Response(0, f"{text}\n")

    def _answer(self, agent: str, request: Request) -> Response:
        call = commands.TurnCall(self.blackboard, agent, request, self._stop)
        try:
            reply = dispatch.execute(_agent_commands, request.argv, call)
            return Response(*reply, settled=agent not in agents_to_move(self.blackboard.read().increment))
        except Exception as error:
            failed = Refusal(f"Liza itself failed: {error!r}", remedy="end your turn.", code="internal")
            return Response(*dispatch.failure(call, failed))
