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
from liza.gates import evidence_limit
from liza.gates.spec import CheckSpec
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.evidence import Evidence
from liza.model.turn import PROVIDER_FAILURES, Outcome, TurnResult, down_everywhere
from liza.operations.workspace import Workspace
from liza.remote import git_setup, heartbeat, sealed_env, server, worktrees
from liza.remote.exchange import Exchange, job_of, with_retries
from liza.remote.heartbeat import with_heartbeat
from liza.remote.job import RemoteJob
from liza.remote.messages import (
    CallOrder,
    CheckOrder,
    CheckReport,
    EnvOrder,
    ProjectSetup,
    TaskWork,
    TurnOrder,
    TurnReport,
)
from liza.remote.monitor import JobMonitor
from liza.remote.server import Cluster, Declined, Server
from liza.util import files
from liza.util.refusal import Refusal

_CALLS_AT_ONCE = 500
_CHECK_ATTEMPTS = 3  # A lost worker is not the fault of the commit.
_SECONDS_TO_HAND_IN = 30  # For the work of a turn that was cancelled.
_HANG_LIMIT = timedelta(hours=12)  # Workers keep the real time limits. This is for one that hangs with a heartbeat.


def require_usable(cluster: Cluster, repo: Repo) -> None:
    """Refuse early: before a goal is begun, or a run leaves its terminal."""
    if (repo.git_dir / "shallow").exists():
        raise Refusal("A shallow clone cannot be pushed to the exchange.", remedy="git fetch --unshallow")
    asyncio.run(Server.connect(cluster))


@asynccontextmanager
async def open_runner(workspace: Workspace, cluster: Cluster, handle: Handle) -> AsyncIterator["RemoteRunner"]:
    temporal = await Server.connect(cluster)
    folder = workspace.state if workspace.paths.name else workspace.root  # To workers, each goal is a project.
    project = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{folder}")).hexdigest()[:12]
    exchange = Exchange(workspace.repo, cluster.exchange, project)
    await asyncio.to_thread(exchange.push_tags, workspace.board.goal.tip)
    runner = RemoteRunner(workspace, temporal, exchange, handle)
    async with (
        temporal.serving(server.CALL, project, runner.answer, _CALLS_AT_ONCE),
        temporal.serving(server.ENV, project, runner.seal_env_files, _CALLS_AT_ONCE),
    ):
        yield runner
    try:
        exchange.fetch_salvage()
        has_live_turns = any(turn.owner for turn in workspace.board.live_turns())
        if not (workspace.is_supervised() or has_live_turns):
            exchange.discard(exchange.folder())
    except Refusal as refusal:
        logging.getLogger(__name__).warning("Left for the next run to clear up. %s", refusal)


class RemoteRunner:
    detached = True

    def __init__(self, workspace: Workspace, temporal: Server, exchange: Exchange, handle: Handle) -> None:
        self._workspace = workspace
        self._board = workspace.board
        self._temporal = temporal
        self._exchange = exchange
        self._project = exchange.project
        self._handle = handle
        self._monitor = JobMonitor(workspace, temporal, exchange)
        self._turns: dict[str, asyncio.Task[TurnResult]] = {}
        self._stops: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._tip = ""
        self._tip_lock = asyncio.Lock()

    async def start(self, spec: TurnSpec) -> None:
        self._turns[spec.id] = asyncio.create_task(self._run(spec.id, spec))

    async def wait(self, turn_id: str) -> TurnResult:
        running = self._turns.pop(turn_id, None) or asyncio.create_task(self._run(turn_id, None))
        stopping = asyncio.create_task(self._stop_when_asked(turn_id))
        try:
            await asyncio.wait([running, stopping], return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                return running.result()
            return TurnResult(Outcome.CANCELLED, "its worker did not answer")
        finally:
            running.cancel()
            stopping.cancel()
            self._stops.pop(turn_id, None)

    async def cancel(self, turn_id: str) -> None:
        self._stops[turn_id].set()

    async def _stop_when_asked(self, turn_id: str) -> None:
        await self._stops[turn_id].wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_HAND_IN):
                while True:  # It may be between two offers.
                    await self._job(turn_id).cancel()
                    await asyncio.sleep(1)

    def _job(self, turn_id: str) -> RemoteJob:
        kind = server.kind_of(self._board.turn(turn_id).provider)
        return RemoteJob(self._temporal, server.TURN, kind, f"{self._project}-{turn_id}")

    async def _run(self, turn_id: str, spec: TurnSpec | None) -> TurnResult:
        """With no `spec`, an earlier coordinator sent it."""
        job = self._job(turn_id)
        try:
            async with self._monitor.watching(job, self._board.turn(turn_id)):
                if spec:
                    message_ref = await self._offer(job, spec)
                else:
                    message_ref = await job.result()
        except ActivityFailureError as failure:
            return _as_turn_result(failure)
        except RPCError as error:
            if error.status is not RPCStatusCode.NOT_FOUND:
                raise
            return TurnResult(Outcome.LOST, "its supervisor died")
        if message_ref is None:
            return TurnResult(Outcome.CANCELLED)
        result = await with_retries(partial(self._receive_report, turn_id, message_ref))
        if result.outcome in PROVIDER_FAILURES:
            result = replace(result, peers=await self._other_workers(turn_id, job.queue))
        return result

    async def _other_workers(self, turn_id: str, queue: str) -> tuple[str, ...]:
        """The other workers that have this turn's CLI. One whose slots are all in use does not poll."""
        turn = self._board.turn(turn_id)
        workers = {other.where for other in self._board.live_turns() if other.provider == turn.provider}
        with suppress(RPCError):
            workers |= await self._temporal.pollers(queue)
        return tuple(sorted(workers - {turn.where, ""}))

    async def _offer(self, job: RemoteJob, spec: TurnSpec) -> str | None:
        """Offer a turn until a worker has done it. Returns its report's ref, or None if it was withdrawn."""
        await self._push_tip()
        limit = timedelta(seconds=spec.timeout) + _HANG_LIMIT
        silence = heartbeat.silence_limit(spec.config)
        message_ref = ""
        not_for = None  # The workers that the order in `message_ref` leaves out.
        pause = 0.1
        while not self._stops[spec.id].is_set():
            outages = self._board.outages(time.time())
            if spec.cli in down_everywhere(outages):  # It is for the board to wait, fall back or stop.
                break
            down = tuple(outage.where for outage in outages.values() if outage.provider == spec.cli)
            if down != not_for:
                not_for = down
                message_ref = await with_retries(partial(self._send_order, spec, not_for))
            await job.start(message_ref, limit=limit, silence=silence, attempts=1)  # To try again is for the board.
            try:
                return await job.result()
            except ActivityFailureError as failure:
                if not self._was_declined(job, failure):
                    raise
                if self._board.turn(spec.id).where:  # It had begun, and may have moved its task on.
                    raise
            pause = min(2 * pause, 3)
            await asyncio.sleep(pause)
        return None

    async def _push_tip(self) -> None:
        async with self._tip_lock:
            tip = self._board.goal.tip
            if tip != self._tip:
                await with_retries(partial(self._exchange.push_tip, tip, self._board.goal.base_commit))
                self._tip = tip

    def _send_order(self, spec: TurnSpec, not_for: tuple[str, ...]) -> str:
        task = self._board.task(spec.task) if spec.task else None
        commits = [spec.tip, spec.commit]
        work = None
        if task and not spec.commit:
            work = worktrees.pack(self._workspace.checkouts, task.id, spec.config)
        if work:
            commits.append(work.newest)
        if task and task.rejected_commit:
            # A reviewer is told to compare with the commit that was rejected, which the doer may have amended away.
            commits.append(self._workspace.repo.resolve(task.rejected_commit))
        spec = replace(spec, config=_for_workers(spec.config))
        order = TurnOrder(spec, self._project_setup(), work, not_for)
        return self._exchange.send(spec.id, order, commits)

    def _project_setup(self) -> ProjectSetup:
        repo = self._workspace.repo
        return ProjectSetup(git_setup.read(repo), sealed_env.version(repo, self._board.config))

    async def seal_env_files(self, message_ref: str) -> str:
        """The key comes through the exchange, so that access to Temporal alone is not enough to ask."""
        order = await with_heartbeat(asyncio.to_thread(self._exchange.receive, message_ref, EnvOrder))
        return await asyncio.to_thread(sealed_env.seal, self._workspace.repo, self._board.config, order.public_key)

    def _receive_report(self, turn_id: str, message_ref: str) -> TurnResult:
        report = self._exchange.receive(message_ref, TurnReport)
        self._monitor.record_worker(turn_id, report.worker)
        if report.transcript:
            files.replace(transcript.path(self._workspace.state, turn_id), report.transcript)
        is_stored = report.work is not None and self._store_work(turn_id, report.work)
        with suppress(Refusal):
            self._exchange.discard(self._exchange.folder(turn_id), salvage=report.salvage if is_stored else None)
        return report.result

    def _store_work(self, turn_id: str, work: TaskWork) -> bool:
        """Put it in the task's worktree. Returns False for a turn that was given up: its task may have moved on."""
        board = self._board
        turn = board.turn(turn_id)
        if turn.ended is not None:
            return False
        if turn.task:
            worktrees.unpack(self._workspace.checkouts, turn.task, board.config, work, board.goal.tip)
        return True

    async def answer(self, message_ref: str) -> str:
        """Run an agent's `liza` command. Returns the ref of the reply."""

        async def reply() -> str:
            call = await asyncio.to_thread(self._exchange.receive, message_ref, CallOrder)
            self._monitor.record_worker(call.turn, call.worker)
            if call.request.work:
                await asyncio.to_thread(self._store_work, call.turn, TaskWork(call.request.work.commit))
            response = await self._handle(call.turn, activity.info().activity_id, call.request)
            return await asyncio.to_thread(self._exchange.send, job_of(message_ref), response)

        return await with_heartbeat(reply())

    async def check(self, spec: CheckSpec) -> Evidence:
        job = RemoteJob(self._temporal, server.CHECK, "", f"{self._project}-check-{uuid.uuid4().hex}")
        setup = await asyncio.to_thread(self._project_setup)
        order = CheckOrder(replace(spec, config=_for_workers(spec.config)), setup)
        await self._push_tip()
        message_ref = await with_retries(partial(self._exchange.send, job.id, order, [spec.base, spec.commit]))
        try:
            async with self._monitor.watching(job):
                message_ref = await self._offer_check(job, message_ref, heartbeat.silence_limit(spec.config))
        except ActivityFailureError as failure:
            why = _as_turn_result(failure).detail
            raise Refusal(why, remedy="look at the workers' output.", code="temporal") from None
        except asyncio.CancelledError:
            await job.cancel()
            raise
        return await with_retries(partial(self._receive_evidence, message_ref))

    async def _offer_check(self, job: RemoteJob, message_ref: str, silence: timedelta) -> str:
        while True:
            await job.start(message_ref, limit=_HANG_LIMIT, silence=silence, attempts=_CHECK_ATTEMPTS)
            try:
                return await job.result()
            except ActivityFailureError as failure:
                if not self._was_declined(job, failure):
                    raise

    def _was_declined(self, job: RemoteJob, failure: ActivityFailureError) -> bool:
        reason = _why_declined(failure)
        if reason:
            self._monitor.record_declined(job, reason, getattr(failure.cause, "message", ""))
        return reason is not None

    def _receive_evidence(self, message_ref: str) -> Evidence:
        report = self._exchange.receive(message_ref, CheckReport)
        state = self._workspace.state
        for name, text in report.logs.items():
            if name.endswith(".log") and (state / name).resolve().is_relative_to(state.resolve()):
                files.replace(state / name, text)
        if (state / "evidence").is_dir():
            evidence_limit.trim_now_and_then(state / "evidence")
        with suppress(Refusal):
            self._exchange.discard(self._exchange.folder(job_of(message_ref)))
        return report.evidence


def _for_workers(config: Config) -> Config:
    return replace(config, notify_cmd=None)  # It often holds a webhook's address, and only we run it.


def _why_declined(failure: ActivityFailureError) -> Declined | None:
    cause = failure.cause
    if isinstance(cause, exceptions.ApplicationError) and cause.type in list(Declined):
        return Declined(cause.type)
    return None


def _as_turn_result(failure: ActivityFailureError) -> TurnResult:
    match failure.cause:
        case exceptions.TimeoutError():
            return TurnResult(Outcome.LOST, "its worker fell silent")
        case exceptions.CancelledError() | exceptions.TerminatedError():
            return TurnResult(Outcome.CANCELLED, "it was cancelled")
        case exceptions.ApplicationError(type=Declined.CANNOT_WRITE, message=message):
            return TurnResult(Outcome.LOST, message)
        case _ if _why_declined(failure):
            return TurnResult(Outcome.LOST, "no worker had taken it when its supervisor died")
    return TurnResult(Outcome.CRASHED, f"its worker failed: {failure.cause}")
