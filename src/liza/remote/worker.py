"""`liza worker`: taking turns and checks from Temporal, and giving them to a local runner on a mirror."""

import asyncio
import hashlib
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.agents.spec import Request, Response
from liza.checkouts import location
from liza.checkouts.manager import CheckoutManager
from liza.model import evidence
from liza.remote import server
from liza.remote.exchange import job_of, with_retries
from liza.remote.heartbeat import Heartbeat, with_heartbeat
from liza.remote.messages import CheckOrder, CheckReport, TurnOrder
from liza.remote.mirrors import Mirrors
from liza.remote.server import Cluster, Declined, Server
from liza.remote.worker_turn import WorkerTurn
from liza.supervisor import main_loop
from liza.supervisor.runner import LocalRunner, run_loop
from liza.util import files, storage
from liza.util.refusal import Refusal


def serve(cluster: Cluster, clis: Sequence[str], slots: int, say: Callable[[str], None]) -> str:
    """Until a signal arrives. Returns the worker's name."""

    async def main() -> str:
        signalled = asyncio.Event()
        async with serving(cluster, clis, slots, say) as name:
            main_loop.catch_signals(signalled.set)
            say(f"{name} is ready for {slots} at a time, on {', '.join(clis)}.")
            await signalled.wait()
        return name

    return run_loop(main())


@asynccontextmanager
async def serving(cluster: Cluster, clis: Sequence[str], slots: int, say: Callable[[str], None]) -> AsyncIterator[str]:
    """Take work until this is left, and then hand back what is unfinished. Yields the worker's name.

    A CLI is given by its name, or by its kind (`exec`) for any such program that is installed.
    """
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(_own_folder())
        name = _name_for(folder)
        temporal = await Server.connect(cluster, name)
        mirrors = Mirrors(temporal, cluster.exchange, folder / temporal.exchange_name)
        mirrors.clean_up()  # The last worker here may have been killed.
        stack.callback(mirrors.clean_up)
        await asyncio.to_thread(mirrors.push_leftover_work, say)
        worker = _Worker(temporal, mirrors, name, clis, slots, say)
        # Checks have slots of their own, because a turn keeps its slot while it waits for one.
        await stack.enter_async_context(temporal.serving(server.CHECK, "", worker.check, slots))
        for kind in dict.fromkeys(cli.partition(":")[0] for cli in clis):
            await stack.enter_async_context(temporal.serving(server.TURN, kind, worker.turn, slots))
        try:
            yield name
        finally:
            worker.close()


def _name_for(folder: Path) -> str:
    host = socket.gethostname().partition(".")[0]
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()
    return f"{host}-{digest:.4}"


@contextmanager
def _own_folder() -> Iterator[Path]:
    """The first folder that no other worker on this machine has."""
    for number in count(1):
        folder = Path.home().resolve() / ".liza" / "workers" / str(number)
        with files.locked(folder / "lock", wait=False) as free:
            if free:
                yield folder
                return


class _Worker:
    def __init__(
        self, temporal: Server, mirrors: Mirrors, name: str, clis: Sequence[str], slots: int, say: Callable[[str], None]
    ) -> None:
        self._temporal = temporal
        self._mirrors = mirrors
        self._name = name
        self._clis = clis
        self._slots = slots
        self._say = say
        self._turns: dict[tuple[str, str], WorkerTurn] = {}  # By project and checkout.
        self._disks = (mirrors.folder, location.all_checkouts(), files.TMP)
        self._closed = False

    def close(self) -> None:
        self._closed = True
        for turn in self._turns.values():
            turn.stop.set()

    def _require_room(self) -> None:
        storage.require_room(*self._disks)

    async def _declining_if_disks_fail(self, work: Callable[[], Awaitable[str]]) -> str:
        """Our disks are no fault of a task's."""
        try:
            self._require_room()
            return await work()
        except (Refusal, OSError) as error:
            fault = storage.write_failure_behind(error, self._mirrors.folder) or storage.write_failure_in(self._disks)
            if fault is None:
                raise
            message = f"The worker {self._name} cannot write its files: {fault.details.get('cause', fault.message)}."
            with suppress(OSError):  # Its log may be on that disk.
                self._say(message)
            raise server.failure(message, Declined.CANNOT_WRITE) from None

    async def check(self, message_ref: str) -> str:
        return await self._declining_if_disks_fail(partial(self._check, message_ref))

    async def turn(self, message_ref: str) -> str:
        return await self._declining_if_disks_fail(partial(self._turn, message_ref))

    async def _check(self, message_ref: str) -> str:
        async def examine() -> str:
            exchange, order = await self._mirrors.receive(message_ref, CheckOrder)
            checkouts = CheckoutManager(exchange.repo)
            self._say(f"checking {order.spec.commit:.8} ({order.spec.occasion})")
            found = await LocalRunner(checkouts, _no_calls).check(order.spec)
            if evidence.blocking(found.findings):
                self._require_room()
            logs = {check.log: transcript.text(checkouts.state / check.log) for check in found.checks if check.log}
            return await with_retries(partial(exchange.send, job_of(message_ref), CheckReport(found, logs)))

        return await with_heartbeat(examine(), details=lambda: Heartbeat(self._name))

    async def _turn(self, message_ref: str) -> str:
        exchange, order = await with_heartbeat(self._mirrors.receive(message_ref, TurnOrder))
        spec = order.spec
        if not self._offers(spec.cli):
            raise server.failure("declined", Declined.LACKS_CLI)
        checkout = spec.id if spec.commit else spec.task  # A review has one of its own.
        place = (exchange.project, checkout or "")
        is_full = len(self._turns) >= self._slots  # Temporal counts slots for each queue apart.
        is_place_taken = place in self._turns  # By a turn that was given up for lost.
        if self._closed or is_full or is_place_taken or self._name in order.not_for:
            raise server.failure("declined", Declined.BUSY)
        turn = WorkerTurn(self._temporal, self._name, exchange, order, self._require_room)
        self._turns[place] = turn
        self._say(f"{spec.agent} begins {spec.task or 'its turn'}")
        try:
            report = await with_heartbeat(turn.run(), on_cancel=turn.stop.set, details=turn.heartbeat_details)
        except Refusal as refusal:
            self._say(f"{spec.agent} failed: {refusal}")
            raise
        finally:
            del self._turns[place]
        self._say(f"{spec.agent} has ended {spec.task or 'its turn'}: {turn.outcome}")
        return report

    def _offers(self, cli: str) -> bool:
        with suppress(Refusal):
            is_listed = cli in self._clis or server.kind_of(cli) in self._clis
            return is_listed and bool(catalog.installed(cli))
        return False


async def _no_calls(turn_id: str, request_id: str, request: Request) -> Response:
    raise AssertionError("A check has no socket.")
