"""One turn on a worker: its worktree moves in, a local runner runs it, and everything moves out again."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from msgspec.structs import replace
from temporalio.client import ActivityFailureError
from temporalio.service import RPCError

from liza.agents import transcript
from liza.agents.spec import Request, Response
from liza.checkouts.manager import CheckoutManager
from liza.git.snapshots import Snapshots
from liza.model.turn import Outcome, TurnResult
from liza.operations.task.worktrees import repair
from liza.remote import heartbeat, server, worktrees
from liza.remote.exchange import Exchange, with_retries
from liza.remote.heartbeat import Heartbeat
from liza.remote.job import RemoteJob
from liza.remote.messages import CallOrder, TurnOrder, TurnReport
from liza.remote.server import Server
from liza.supervisor.runner import LocalRunner
from liza.util.refusal import Refusal

_TAIL_BYTES = 64 << 10
_TAIL_EVERY = 5.0
_CALL_SILENCE = timedelta(seconds=10)  # Then the call is repeated, for a coordinator that comes back.
_CALL_ATTEMPTS = 15


class WorkerTurn:
    def __init__(
        self, temporal: Server, worker: str, exchange: Exchange, order: TurnOrder, require_room: Callable[[], None]
    ) -> None:
        self._require_room = require_room
        self.stop = asyncio.Event()
        self._tail_ref = ""
        self.outcome = Outcome.LOST
        self._temporal = temporal
        self._worker = worker
        self._exchange = exchange
        self._order = order
        self._spec = order.spec
        self._checkouts = CheckoutManager(exchange.repo)
        self._task = None if order.spec.commit else order.spec.task  # The task whose worktree the turn has.
        self._log = transcript.path(self._checkouts.state, order.spec.id)
        self._calls: set[asyncio.Task[Response]] = set()

    def heartbeat_details(self) -> Heartbeat:
        return Heartbeat(self._worker, self._tail_ref)

    async def run(self) -> str:
        """Returns the ref of its report."""
        await asyncio.to_thread(self._restore_worktree)
        runner = LocalRunner(self._checkouts, self._relay, self._worker)
        await runner.start(self._spec)

        async def cancel_when_asked() -> None:
            await self.stop.wait()
            await runner.cancel(self._spec.id)
            for call in self._calls:
                call.cancel()

        helpers = [asyncio.create_task(cancel_when_asked()), asyncio.create_task(self._send_transcript_tail())]
        try:
            result = await runner.wait(self._spec.id)
            # An agent may leave before its submission has arrived, and that must count.
            await asyncio.gather(*self._calls, return_exceptions=True)
        finally:
            for helper in helpers:
                helper.cancel()
        self.outcome = result.outcome
        self._require_room()  # Or the agent failed for want of it. Its worktree then stays here, to be saved later.
        report = await asyncio.to_thread(self._save_worktree, result)
        if self._task:
            await with_retries(partial(self._exchange.push_salvage, self._task))
        commits = [report.work.newest] if report.work else []
        message_ref = await with_retries(partial(self._exchange.send, self._spec.id, report, commits))
        self._log.unlink(missing_ok=True)
        return message_ref

    def _restore_worktree(self) -> None:
        if self._task:
            self._repair(self._task)
            self._checkouts.remove_worktree(self._task, self._spec.config)
            if self._order.work:
                worktrees.unpack(self._checkouts, self._task, self._spec.config, self._order.work, self._spec.tip)

    def _save_worktree(self, result: TurnResult) -> TurnReport:
        checkouts = self._checkouts
        saved = None
        if self._task and checkouts.worktree_path(self._task).exists():
            self._repair(self._task)
            config = self._spec.config
            if Snapshots(checkouts.checkout(self._task, config).private).has_inner_work():
                checkouts.save(self._task, config, merged=self._spec.tip)
            saved = checkouts.remove_worktree(self._task, config, to_restore=True)
        work = worktrees.in_snapshot(checkouts, saved) if saved else None
        if result.detail:
            result = replace(result, detail=f"{result.detail} (on {self._worker})")
        return TurnReport(self._worker, result, transcript.text(self._log), work, saved)

    def _repair(self, task: str) -> None:
        """`liza recover-task` cannot reach this machine."""
        repair(self._checkouts, task, self._spec.config, self._spec.tip)

    async def _send_transcript_tail(self) -> None:
        shown = ""
        while True:
            await asyncio.sleep(_TAIL_EVERY)
            tail = transcript.text(self._log, last_bytes=_TAIL_BYTES)
            if tail != shown:
                with suppress(Refusal):
                    self._tail_ref = await asyncio.to_thread(self._exchange.send, self._spec.id, tail)
                    shown = tail

    async def _relay(self, turn_id: str, request_id: str, request: Request) -> Response:
        if self.stop.is_set():
            return Response(1, stderr="error: Your turn is over.\n  next: stop working; your work is kept.\n")
        call = asyncio.create_task(self._call(request_id, request))
        self._calls.add(call)
        await asyncio.wait([call])
        self._calls.discard(call)
        return Response(1) if call.cancelled() else call.result()

    async def _call(self, request_id: str, request: Request) -> Response:
        spec = self._spec
        order = CallOrder(self._worker, spec.id, request)
        job = RemoteJob(self._temporal, server.CALL, self._exchange.project, request_id)
        silence = min(_CALL_SILENCE, heartbeat.silence_limit(spec.config))
        try:
            commits = [request.work.commit] if request.work else []
            message_ref = await with_retries(partial(self._exchange.send, spec.id, order, commits))
            await job.start(
                message_ref, limit=timedelta(seconds=spec.timeout), silence=silence, attempts=_CALL_ATTEMPTS
            )
            reply_ref = await job.result()
            return await with_retries(partial(self._exchange.receive, reply_ref, Response))
        except (Refusal, ActivityFailureError, RPCError) as error:
            cause = error.message if isinstance(error, Refusal) else error.__cause__ or error
            return Response(1, stderr=f"error: The board did not answer: {cause}\n  next: repeat the command.\n")
        except asyncio.CancelledError:
            await job.cancel()
            raise
