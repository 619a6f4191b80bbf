"""Showing on the board what became of work that was sent out. Nothing here decides anything."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace
from temporalio.service import RPCError

from liza.agents import transcript
from liza.board import records
from liza.model.turn import Queued, Turn
from liza.operations.agent import seats
from liza.operations.workspace import Workspace
from liza.remote.exchange import Exchange
from liza.remote.job import RemoteJob
from liza.remote.server import Declined, Server
from liza.util import files
from liza.util.refusal import Refusal

_POLL_SECONDS = 2.0


class JobMonitor:
    def __init__(self, workspace: Workspace, temporal: Server, exchange: Exchange) -> None:
        self._workspace = workspace
        self._board = workspace.board
        self._temporal = temporal
        self._exchange = exchange
        self._taken: dict[str, str | None] = {}  # The CLI of each job that a worker has. A check has none.
        self._declined: dict[str, Declined] = {}
        for key, queued in records.QUEUED.all(self._board).items():
            if seats.is_dead(queued.owner):
                records.QUEUED.delete(self._board, key)

    def record_worker(self, turn_id: str, worker: str) -> None:
        with self._board.transaction():
            turn = self._board.turn(turn_id)
            if not turn.where:
                self._board.save_turn(replace(turn, where=worker))
                records.QUEUED.delete(self._board, turn_id)

    def record_declined(self, job: RemoteJob, reason: Declined, message: str) -> None:
        if reason is Declined.CANNOT_WRITE:
            text = f"{message} It gets no work meanwhile, and no task is charged. Next: free disk space there."
            self._board.alert(
                f"worker-disk:{message}:{seats.this_process().pid}", "WORKER CANNOT WRITE", text, urgent=True
            )
        if self._declined.get(job.id) is not Declined.BUSY:  # A busy worker has the CLI, whatever others lack.
            self._declined[job.id] = reason

    @asynccontextmanager
    async def watching(self, job: RemoteJob, turn: Turn | None = None) -> AsyncIterator[None]:
        key = turn.id if turn else job.id
        watching = asyncio.create_task(self._watch(job, key, turn))
        try:
            yield
        finally:
            watching.cancel()
            records.QUEUED.delete(self._board, key)
            self._taken.pop(job.id, None)
            self._declined.pop(job.id, None)

    async def _watch(self, job: RemoteJob, key: str, turn: Turn | None) -> None:
        cli = turn.provider if turn else None
        shown_tail_ref = ""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(RPCError, Refusal):
                beat = await job.last_heartbeat()
                if beat is None:
                    self._taken.pop(job.id, None)
                    await self._show_queued(job, key, cli)
                elif beat.worker:
                    self._taken[job.id] = cli
                    records.QUEUED.delete(self._board, key)
                    if turn:
                        self.record_worker(turn.id, beat.worker)
                    if turn and beat.tail_ref != shown_tail_ref:
                        shown_tail_ref = beat.tail_ref
                        tail = await asyncio.to_thread(self._exchange.receive, beat.tail_ref, str)
                        files.replace(transcript.path(self._workspace.state, turn.id), tail)

    async def _has_worker(self, job: RemoteJob, cli: str | None) -> bool:
        """Whether some worker could take the job, now or once it has a free slot."""
        if cli in self._taken.values():  # A worker whose slots are all in use does not poll.
            return True
        if self._declined.get(job.id) is Declined.LACKS_CLI:
            return False
        return bool(await self._temporal.pollers(job.queue))

    async def _show_queued(self, job: RemoteJob, key: str, cli: str | None) -> None:
        served = await self._has_worker(job, cli)
        queued = Queued(seats.this_process(), cli, served)
        records.QUEUED.put(self._board, key, queued)
        if not served:
            message = f"Work is waiting for {queued.wants}: liza worker"
            self._board.alert(f"no-worker:{cli}:{queued.owner.pid}", "NO WORKER", message, urgent=True)
