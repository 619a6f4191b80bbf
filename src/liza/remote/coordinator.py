"""The runner of `liza run --temporal`: it sends turns and checks out, and answers the calls that come back."""

import asyncio
import hashlib
import logging
import os
import socket
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial

from msgspec.structs import replace
from temporalio import activity, exceptions
from temporalio.client import ActivityFailureError
from temporalio.service import RPCError, RPCStatusCode

from liza.agents import transcript
from liza.agents.spec import Handle, TurnSpec
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.evidence import Evidence
from liza.model.turn import PROVIDER_FAILURES, Outcome, TurnResult, down_everywhere
from liza.operations.workspace import Workspace
from liza.remote import exchange, server, worktrees
from liza.remote.exchange import Exchange, persistently
from liza.remote.job import Errand
from liza.remote.messages import CallOrder, CheckOrder, CheckReport, Held, TurnOrder, TurnReport
from liza.remote.monitor import Lookout
from liza.remote.server import Cluster, Server
from liza.util import files
from liza.util.refusal import Refusal

_CALLS_AT_ONCE = 500
_CHECK_ATTEMPTS = 3  # A lost worker is not the fault of the commit.
_GRACE = 30  # Seconds for a cancelled turn to hand in its work.
_BACKSTOP = timedelta(hours=12)  # Workers keep the real time limits. This is for one that hangs with a heartbeat.


def require_usable(cluster: Cluster, repo: Repo) -> None:
    """Before a goal is begun, or a run leaves its terminal."""
    if (repo.git_dir / "shallow").exists():
        raise Refusal("A shallow clone cannot be pushed to the exchange.", remedy="git fetch --unshallow")
    asyncio.run(Server.connect(cluster))


@asynccontextmanager
async def open_runner(workspace: Workspace, cluster: Cluster, handle: Handle) -> AsyncIterator["RemoteRunner"]:
    temporal = await Server.connect(cluster)
    project = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{workspace.root}")).hexdigest()[:12]
    mail = Exchange(workspace.repo, cluster.exchange, project)
    await asyncio.to_thread(mail.show_tags, workspace.board.goal.tip)
    runner = RemoteRunner(workspace, temporal, mail, handle)
    async with temporal.serving(server.CALL, project, runner.answer, _CALLS_AT_ONCE):
        yield runner
    try:
        mail.collect_salvage()
        if not (workspace.is_supervised() or any(turn.owner for turn in workspace.board.live_turns())):
            mail.discard(mail.folder())
    except Refusal as refusal:
        logging.getLogger(__name__).warning("Left for the next run to clear up. %s", refusal)


class RemoteRunner:
    detached = True

    def __init__(self, workspace: Workspace, temporal: Server, mail: Exchange, handle: Handle) -> None:
        self._workspace, self._board = workspace, workspace.board
        self._temporal, self._mail, self._project, self._handle = temporal, mail, mail.project, handle
        self._lookout = Lookout(workspace, temporal, mail)
        self._turns: dict[str, asyncio.Task[TurnResult]] = {}
        self._stops: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._tip, self._tip_lock = "", asyncio.Lock()

    async def start(self, spec: TurnSpec) -> None:
        self._turns[spec.id] = asyncio.create_task(self._run(spec.id, spec))

    async def wait(self, turn_id: str) -> TurnResult:
        running = self._turns.pop(turn_id, None) or asyncio.create_task(self._run(turn_id, None))
        stopping = asyncio.create_task(self._stop_when_asked(turn_id))
        try:
            await asyncio.wait([running, stopping], return_when=asyncio.FIRST_COMPLETED)
            return running.result() if running.done() else TurnResult(Outcome.CANCELLED, "its worker did not answer")
        finally:
            running.cancel()
            stopping.cancel()
            self._stops.pop(turn_id, None)

    async def cancel(self, turn_id: str) -> None:
        self._stops[turn_id].set()

    async def _stop_when_asked(self, turn_id: str) -> None:
        await self._stops[turn_id].wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE):
                while True:  # It may be between two offers.
                    await self._errand(turn_id).cancel()
                    await asyncio.sleep(1)

    def _errand(self, turn_id: str) -> Errand:
        kind = server.kind_of(self._board.turn(turn_id).provider)
        return Errand(self._temporal, server.TURN, kind, f"{self._project}-{turn_id}")

    async def _run(self, turn_id: str, spec: TurnSpec | None) -> TurnResult:
        """With no `spec`, an earlier coordinator sent it."""
        errand = self._errand(turn_id)
        try:
            async with self._lookout.on(errand, self._board.turn(turn_id)):
                parcel = await (self._offer(errand, spec) if spec else errand.result())
        except ActivityFailureError as failure:
            return _failed(failure)
        except RPCError as error:
            if error.status is not RPCStatusCode.NOT_FOUND:
                raise
            return TurnResult(Outcome.LOST, "its supervisor died")
        if parcel is None:
            return TurnResult(Outcome.CANCELLED)
        result = await persistently(partial(self._take_in, turn_id, parcel))
        if result.outcome in PROVIDER_FAILURES:
            result = replace(result, peers=await self._peers(turn_id, errand.queue))
        return result

    async def _peers(self, turn_id: str, queue: str) -> tuple[str, ...]:
        """The other workers that have this turn's CLI. One whose slots are all in use does not poll."""
        turn = self._board.turn(turn_id)
        workers = {other.where for other in self._board.live_turns() if other.provider == turn.provider}
        with suppress(RPCError):
            workers |= await self._temporal.pollers(queue)
        return tuple(sorted(workers - {turn.where, ""}))

    async def _offer(self, errand: Errand, spec: TurnSpec) -> str | None:
        await self._show_tip()
        parcel, not_for, pause = "", None, 0.1
        limit, silence = timedelta(seconds=spec.timeout) + _BACKSTOP, server.silence_limit(spec.config)
        while not self._stops[spec.id].is_set():
            outages = self._board.outages(time.time())
            if spec.cli in down_everywhere(outages):  # It is for the board to wait, fall back or stop.
                break
            if (down := tuple(each.where for each in outages.values() if each.provider == spec.cli)) != not_for:
                parcel = await persistently(partial(self._order, spec, not_for := down))
            await errand.start(parcel, limit=limit, silence=silence, attempts=1)  # To try again is for the board.
            try:
                return await errand.result()
            except ActivityFailureError as failure:
                if not (reason := _declined(failure)):
                    raise
                self._lookout.declined(errand, reason)
            await asyncio.sleep(pause := min(2 * pause, 3))
        return None

    async def _show_tip(self) -> None:
        async with self._tip_lock:
            if (tip := self._board.goal.tip) != self._tip:
                await persistently(partial(self._mail.show_tip, tip))
                self._tip = tip

    def _order(self, spec: TurnSpec, not_for: tuple[str, ...]) -> str:
        task = self._board.task(spec.task) if spec.task else None
        held = worktrees.pack(self._workspace.site, task.id, spec.config) if task and not spec.commit else None
        # A reviewer is told to compare with the commit that was rejected, which the doer may have amended away.
        earlier = task and task.rejected_commit and self._workspace.repo.resolve(task.rejected_commit)
        spec = replace(spec, config=_for_workers(spec.config))
        order = TurnOrder(spec, self._workspace.repo.identity, held, not_for)
        return self._mail.send(spec.id, order, [spec.tip, spec.commit, held.newest if held else None, earlier or None])

    def _take_in(self, turn_id: str, parcel: str) -> TurnResult:
        report = self._mail.receive(parcel, TurnReport)
        self._lookout.placed(turn_id, report.worker)
        if report.transcript:
            files.replace(transcript.path(self._workspace.state, turn_id), report.transcript)
        taken = report.held and self._take_work(turn_id, report.held)
        with suppress(Refusal):
            self._mail.discard(self._mail.folder(turn_id), salvage=report.salvage if taken else None)
        return report.result

    def _take_work(self, turn_id: str, held: Held) -> bool:
        """Not from a turn that was given up: its task may have moved on."""
        turn, board = self._board.turn(turn_id), self._board
        if turn.ended is None and turn.task:
            worktrees.unpack(self._workspace.site, turn.task, board.config, held, board.goal.tip)
        return turn.ended is None

    async def answer(self, parcel: str) -> str:
        async def reply() -> str:
            call = await asyncio.to_thread(self._mail.receive, parcel, CallOrder)
            self._lookout.placed(call.turn, call.worker)
            if call.request.work:
                await asyncio.to_thread(self._take_work, call.turn, Held(call.request.work.commit))
            response = await self._handle(call.turn, activity.info().activity_id, call.request)
            return await asyncio.to_thread(self._mail.send, exchange.job_of(parcel), response)

        return await server.with_heartbeat(reply())

    async def check(self, spec: CheckSpec) -> Evidence:
        errand = Errand(self._temporal, server.CHECK, "", f"{self._project}-check-{uuid.uuid4().hex}")
        order = CheckOrder(replace(spec, config=_for_workers(spec.config)), self._workspace.repo.identity)
        await self._show_tip()
        parcel = await persistently(partial(self._mail.send, errand.id, order, [spec.base, spec.commit]))
        try:
            async with self._lookout.on(errand):
                silence = server.silence_limit(spec.config)
                await errand.start(parcel, limit=_BACKSTOP, silence=silence, attempts=_CHECK_ATTEMPTS)
                parcel = await errand.result()
        except ActivityFailureError as failure:
            raise Refusal(_failed(failure).detail, remedy="look at the workers' output.", code="temporal") from None
        except asyncio.CancelledError:
            await errand.cancel()
            raise
        return await persistently(partial(self._take_evidence, parcel))

    def _take_evidence(self, parcel: str) -> Evidence:
        report, state = self._mail.receive(parcel, CheckReport), self._workspace.state
        for name, text in report.logs.items():
            if name.endswith(".log") and (state / name).resolve().is_relative_to(state.resolve()):
                files.replace(state / name, text)
        with suppress(Refusal):
            self._mail.discard(self._mail.folder(exchange.job_of(parcel)))
        return report.evidence


def _for_workers(config: Config) -> Config:
    return replace(config, notify_cmd=None)  # It often holds a webhook's address, and only we run it.


def _declined(failure: ActivityFailureError) -> str | None:
    reason = failure.cause.type if isinstance(failure.cause, exceptions.ApplicationError) else None
    return reason if reason in (server.BUSY, server.LACKS_CLI) else None


def _failed(failure: ActivityFailureError) -> TurnResult:
    match failure.cause:
        case exceptions.TimeoutError():
            return TurnResult(Outcome.LOST, "its worker fell silent")
        case exceptions.CancelledError() | exceptions.TerminatedError():
            return TurnResult(Outcome.CANCELLED, "it was cancelled")
        case _ if _declined(failure):
            return TurnResult(Outcome.LOST, "no worker had taken it when its supervisor died")
    return TurnResult(Outcome.CRASHED, f"its worker failed: {failure.cause}")
