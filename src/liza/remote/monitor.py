"""Showing on the board what became of work that was sent out. Nothing here decides anything."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace
from temporalio.service import RPCError

from liza.agents import transcript
from liza.model.turn import Queued, Turn
from liza.operations.agent import seats
from liza.operations.workspace import Workspace
from liza.remote import server
from liza.remote.exchange import Exchange
from liza.remote.job import Errand
from liza.remote.server import Server
from liza.util import files
from liza.util.refusal import Refusal

_EVERY = 2.0


class Lookout:
    def __init__(self, workspace: Workspace, temporal: Server, mail: Exchange) -> None:
        self._workspace, self._board, self._temporal, self._mail = workspace, workspace.board, temporal, mail
        self._taken: dict[str, str | None] = {}  # The CLI of each errand that a worker has. A check has none.
        self._declined: dict[str, str] = {}
        for key, queued in self._board.all("queued", Queued).items():
            if seats.is_dead(queued.owner):
                self._board.delete("queued", key)

    def placed(self, turn_id: str, worker: str) -> None:
        with self._board.transaction():
            if not (turn := self._board.turn(turn_id)).where:
                self._board.save_turn(replace(turn, where=worker))
                self._board.delete("queued", turn_id)

    def declined(self, errand: Errand, reason: str) -> None:
        if self._declined.get(errand.id) != server.BUSY:  # A busy worker has the CLI, whatever others lack.
            self._declined[errand.id] = reason

    @asynccontextmanager
    async def on(self, errand: Errand, turn: Turn | None = None) -> AsyncIterator[None]:
        key = turn.id if turn else errand.id
        watching = asyncio.create_task(self._watch(errand, key, turn))
        try:
            yield
        finally:
            watching.cancel()
            self._board.delete("queued", key)
            self._taken.pop(errand.id, None)
            self._declined.pop(errand.id, None)

    async def _watch(self, errand: Errand, key: str, turn: Turn | None) -> None:
        cli, shown = turn.provider if turn else None, ""
        while True:
            await asyncio.sleep(_EVERY)
            with suppress(RPCError, Refusal):
                if (news := await errand.news()) is None:
                    self._taken.pop(errand.id, None)
                    await self._show_queued(errand, key, cli)
                elif news.worker:
                    self._taken[errand.id] = cli
                    self._board.delete("queued", key)
                    if turn:
                        self.placed(turn.id, news.worker)
                    if turn and news.tail != shown:
                        tail = await asyncio.to_thread(self._mail.receive, shown := news.tail, str)
                        files.replace(transcript.path(self._workspace.state, turn.id), tail)

    async def _show_queued(self, errand: Errand, key: str, cli: str | None) -> None:
        # A worker whose slots are all in use does not poll.
        served = cli in self._taken.values() or (
            self._declined.get(errand.id) != server.LACKS_CLI and bool(await self._temporal.pollers(errand.queue))
        )
        queued = Queued(seats.this_process(), cli, served)
        self._board.put("queued", key, queued)
        if not served:
            message = f"Work is waiting for {queued.wants}: liza worker"
            self._board.alert(f"no-worker:{cli}:{queued.owner.pid}", "NO WORKER", message, urgent=True)
