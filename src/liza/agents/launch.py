"""One launch of a provider in a checkout, from start to the last of its processes."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from liza.agents import confinement, first_start, instructions, keyring, trial
from liza.agents.providers import catalog
from liza.agents.providers.base import Ended
from liza.agents.spec import Request, Response, TurnSpec
from liza.agents.transcript import Transcript
from liza.agents.turn_socket import TurnSocket
from liza.checkouts.checkout import Checkout, Interrupted
from liza.execution import process
from liza.hooks import documents
from liza.model.turn import Outcome, TurnResult
from liza.util.files import make_folder, scratch_folder
from liza.util.times import span

_AFTER_RESULT = 5.0  # Silence allowed once the provider has said how it ended.


async def run(
    spec: TurnSpec, checkout: Checkout, answer: Callable[[Request], Awaitable[Response]], log: Path | None
) -> TurnResult:
    """`answer` takes the agent's `liza` commands. Setting `checkout.stop` cancels the turn."""
    try:
        # At its own screen, a person sees what is wrong.
        failure = None if spec.interactive else await trial.failure_before_turn(catalog.provider(spec.cli), checkout)
    except Interrupted:
        return TurnResult(Outcome.CANCELLED)
    if failure:
        return failure
    if log:
        make_folder(log.parent)
    result, opened = await _run_once(spec, checkout, answer, log)
    if spec.session and not opened and result.outcome is Outcome.CRASHED:  # The provider has lost that conversation.
        result, _ = await _run_once(replace(spec, session=None), checkout, answer, log)
    return result


async def _run_once(
    spec: TurnSpec, checkout: Checkout, answer: Callable[[Request], Awaitable[Response]], log: Path | None
) -> tuple[TurnResult, bool]:
    with scratch_folder() as scratch, log.open("a", buffering=1, encoding="utf-8") if log else nullcontext() as file:
        provider = catalog.provider(spec.cli)
        transcript = Transcript(
            provider,
            spec.session,
            file,
            checkout.mask,
            use_overage=spec.config.use_overage,
            liza=spec.liza,
        )
        turn = _Running(spec, checkout, scratch, transcript, answer)
        async with turn.socket.open():
            return await asyncio.to_thread(turn.run), turn.transcript.opened


class _Running:
    def __init__(
        self,
        spec: TurnSpec,
        checkout: Checkout,
        scratch: Path,
        transcript: Transcript,
        answer: Callable[[Request], Awaitable[Response]],
    ) -> None:
        self.spec, self.checkout, self.scratch, self.transcript = spec, checkout, scratch, transcript
        self.provider = catalog.provider(spec.cli)
        self.socket = TurnSocket(scratch, self._relay, checkout.mask)
        self._answer = answer
        self._started = time.monotonic()
        self._settled = False
        self._has_called = False
        self._interruption: Ended | None = None

    async def _relay(self, request: Request) -> Response:
        self._has_called = True
        response = await self._answer(request)
        self._settled |= response.settled
        self.transcript.last_progress = time.monotonic()
        return response

    def run(self) -> TurnResult:
        spec, checkout = self.spec, self.checkout
        (self.scratch / "files").mkdir()
        for name, text in spec.attachments.items():
            path = self.scratch / "files" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        session = spec.session.id if spec.session else None
        contract = instructions.for_cli(spec, checkout.path, self.scratch / "files")
        launch = confinement.blank_launch(checkout, self.scratch)
        launch = replace(launch, contract=contract, prompt=spec.prompt, model=spec.model, session=session)
        invocation = self.provider.at_terminal(launch) if spec.interactive else self.provider.invocation(launch)
        env = self._environment() | invocation.env
        first_start.run_if_needed(checkout, self.provider, env, self.scratch)
        self.transcript.last_progress = time.monotonic()
        with confinement.turn_command(checkout, self.provider, invocation.argv, env, self.scratch) as command:
            ended = process.run(
                command,
                stdin=None if spec.interactive else invocation.stdin.encode(),
                on_stdout=self.transcript.on_stdout,
                on_stderr=self.transcript.on_stderr,
                interrupt=self._interrupt,
                on_start=lambda pid: setattr(self.socket, "root_pid", pid),
            )
        if spec.interactive and not (ended.code or self._interruption):
            return TurnResult(Outcome.FINISHED)
        self.transcript.on_exit(launch, ended.code)
        result = self.transcript.result(ended.code, self._interruption)
        if result.outcome is Outcome.LOGIN_FAILED:
            return replace(result, remedy=keyring.login_remedy(self.provider, checkout, spec.liza))
        began = spec.interactive or self._has_called or self.transcript.began_work(ended.code)
        if result.outcome is Outcome.CRASHED and not began:
            # Each turn has other folders, and the same error must read the same.
            detail = result.detail.replace(str(checkout.path), "CHECKOUT").replace(str(self.scratch), "SCRATCH")
            return replace(result, detail=detail, launched=False)
        return result

    def _environment(self) -> dict[str, str]:
        return confinement.environment(self.checkout, self.provider, self.socket) | {
            "LIZA_AGENT_ID": self.spec.agent,
            "LIZA_ROLE": self.spec.role,
            "LIZA_TASK_ID": self.spec.task or "",
            "LIZA_FILES": str(self.scratch / "files"),
            "LIZA_SKILLS": str(documents.skills()),
        }

    def _interrupt(self) -> str | None:
        self._interruption = self._reason_to_end()
        return self._interruption.outcome if self._interruption else None

    def _reason_to_end(self) -> Ended | None:
        now, said = time.monotonic(), self.transcript.ended
        silence = 0 if self.socket.calls_in_progress else now - self.transcript.last_progress
        if self.transcript.reason_to_stop:
            return self.transcript.reason_to_stop
        if said and silence > _AFTER_RESULT:
            return said
        if self.checkout.stop.is_set():
            return said or Ended(Outcome.CANCELLED)
        if self.spec.interactive:
            return None
        if self._settled and silence > self.provider.idle_after_settling:
            return Ended(Outcome.FINISHED)
        if now - self._started > self.spec.timeout:
            return self.transcript.overdue(f"the turn ran for more than {span(self.spec.timeout)}")
        limit = self.spec.config.agent_progress_timeout
        if silence > limit:
            return self.transcript.overdue(f"the agent was silent for {span(limit)} (agent_progress_timeout)")
        return None
