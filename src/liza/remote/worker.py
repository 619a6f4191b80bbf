"""`liza worker`: taking turns and checks from Temporal, and giving them to a local runner on a mirror."""

import asyncio
import glob
import hashlib
import os
import socket
import threading
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.agents.spec import Request, Response
from liza.checkouts.manager import CheckoutManager
from liza.execution import env_files
from liza.git.repo import Repo
from liza.model import evidence
from liza.model.config import Config
from liza.remote import exchange, git_setup, sealed_env, server
from liza.remote.exchange import Exchange, with_retries
from liza.remote.job import RemoteJob
from liza.remote.messages import CheckOrder, CheckReport, EnvOrder, TurnOrder
from liza.remote.server import Cluster, Heartbeat, Server
from liza.remote.worker_turn import WorkerTurn
from liza.supervisor import main_loop
from liza.supervisor.runner import LocalRunner, run_loop
from liza.util import files, storage
from liza.util.refusal import Refusal

Order = TypeVar("Order", TurnOrder, CheckOrder)
_ENV_PATIENCE = timedelta(seconds=60)
_ENV_ATTEMPTS = 5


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
        name = f"{socket.gethostname().partition('.')[0]}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:4]}"
        temporal = await Server.connect(cluster, name)
        worker = _Worker(temporal, cluster.exchange, folder / temporal.exchange_name, name, clis, slots, say)
        worker.clear_up()  # It may have been killed.
        stack.callback(worker.clear_up)
        await asyncio.to_thread(worker.push_leftover_work)
        # Checks have slots of their own, because a turn keeps its slot while it waits for one.
        await stack.enter_async_context(temporal.serving(server.CHECK, "", worker.check, slots))
        for kind in dict.fromkeys(cli.partition(":")[0] for cli in clis):
            await stack.enter_async_context(temporal.serving(server.TURN, kind, worker.turn, slots))
        try:
            yield name
        finally:
            worker.close()


@contextmanager
def _own_folder() -> Iterator[Path]:
    for number in count(1):
        folder = Path.home().resolve() / ".liza" / "workers" / str(number)
        with files.locked(folder / "lock", wait=False) as free:
            if free:
                yield folder
                return


class _Worker:
    def __init__(
        self,
        temporal: Server,
        url: str,
        folder: Path,
        name: str,
        clis: Sequence[str],
        slots: int,
        say: Callable[[str], None],
    ) -> None:
        self._temporal, self._name, self._url, self._folder = temporal, name, url, folder
        self._clis, self._slots, self._say = clis, slots, say
        self._turns: dict[tuple[str, str], WorkerTurn] = {}  # By project and worktree.
        self._mirror_lock = threading.Lock()
        self._env_versions: dict[str, str] = {}  # By project.
        self._env_lock = asyncio.Lock()
        self._disks = (folder, Path.home() / ".liza/checkouts", files.TMP)
        self._closed = False

    def close(self) -> None:
        self._closed = True
        for turn in self._turns.values():
            turn.stop.set()

    def clear_up(self) -> None:
        """Env files do not outlast the worker, and neither do its spare checkouts."""
        for git_dir in self._folder.glob("*/.git"):
            checkouts = CheckoutManager(Repo(git_dir.parent))
            checkouts.pool.shrink()
            for path in env_files.paths(git_dir.parent):
                for copy in checkouts.pool.folder.glob(f"*/{glob.escape(path.name)}"):
                    copy.unlink()
                path.unlink()

    def push_leftover_work(self) -> None:
        """Of turns that this worker was killed in."""
        for git_dir in self._folder.glob("*/.git"):
            checkouts = CheckoutManager(Repo(git_dir.parent))
            try:
                for task in checkouts.worktrees():
                    checkouts.remove_worktree(task, Config())
                self._exchange(git_dir.parent.name).push_salvage()
            except Refusal as refusal:
                self._say(f"The work of an earlier turn stays in {checkouts.folder}. {refusal}")

    def _exchange(self, project: str) -> Exchange:
        return Exchange(Repo(self._folder / project), self._url, project)

    def _open(self, message_ref: str, shape: type[Order]) -> tuple[Exchange, Order]:
        mail = self._exchange(exchange.project_of(message_ref))
        with self._mirror_lock:
            if not (mail.repo.root / ".git").exists():
                mail.repo.root.mkdir(parents=True, exist_ok=True)
                mail.repo.git("init", "-q", "--template=")
            mail.mirror()
            order = mail.receive(message_ref, shape)
            git_setup.apply(mail.repo, order.project.git)
        return self._exchange(mail.project), order  # Anew, because a repository's settings are read once.

    async def _receive(self, message_ref: str, shape: type[Order]) -> tuple[Exchange, Order]:
        mail, order = await with_retries(partial(self._open, message_ref, shape))
        wanted = order.project.env_version
        async with self._env_lock:
            if self._env_versions.get(mail.project, "") != wanted:
                sealed_env.put(mail.repo.root, await self._ask_for_env_files(mail, message_ref) if wanted else {})
                self._env_versions[mail.project] = wanted
        return mail, order

    async def _ask_for_env_files(self, mail: Exchange, order_ref: str) -> dict[str, bytes]:
        receiver = sealed_env.Receiver()
        request = await with_retries(partial(mail.send, exchange.job_of(order_ref), EnvOrder(receiver.public_key)))
        job = RemoteJob(self._temporal, server.ENV, mail.project, uuid.uuid4().hex)
        await job.start(request, limit=_ENV_PATIENCE, silence=_ENV_PATIENCE, attempts=_ENV_ATTEMPTS)
        return receiver.unseal(await job.result())

    def _require_room(self) -> None:
        storage.require_room(*self._disks)

    async def _declining_if_disks_fail(self, work: Callable[[], Awaitable[str]]) -> str:
        """Our disks are no fault of a task's."""
        try:
            self._require_room()
            return await work()
        except (Refusal, OSError) as error:
            fault = storage.fault_in(error, self._folder) or storage.fault_under(self._disks)
            if fault is None:
                raise
            message = f"The worker {self._name} cannot write its files: {fault.details.get('cause', fault.message)}."
            with suppress(OSError):  # Its log may be on that disk.
                self._say(message)
            raise server.failure(message, server.CANNOT_WRITE) from None

    async def check(self, message_ref: str) -> str:
        return await self._declining_if_disks_fail(partial(self._check, message_ref))

    async def turn(self, message_ref: str) -> str:
        return await self._declining_if_disks_fail(partial(self._turn, message_ref))

    async def _check(self, message_ref: str) -> str:
        async def examine() -> str:
            mail, order = await self._receive(message_ref, CheckOrder)
            checkouts = CheckoutManager(mail.repo)
            self._say(f"checking {order.spec.commit:.8} ({order.spec.occasion})")
            found = await LocalRunner(checkouts, _no_calls).check(order.spec)
            if evidence.blocking(found.findings):
                self._require_room()
            logs = {check.log: transcript.text(checkouts.state / check.log) for check in found.checks if check.log}
            return await with_retries(partial(mail.send, exchange.job_of(message_ref), CheckReport(found, logs)))

        return await server.with_heartbeat(examine(), news=lambda: Heartbeat(self._name))

    async def _turn(self, message_ref: str) -> str:
        mail, order = await server.with_heartbeat(self._receive(message_ref, TurnOrder))
        spec = order.spec
        if not self._offers(spec.cli):
            raise server.failure("declined", server.LACKS_CLI)
        # Temporal counts slots for each queue. And a turn that was given up for lost may still be in the worktree.
        place = mail.project, spec.id if spec.commit else spec.task or ""
        if self._closed or len(self._turns) >= self._slots or place in self._turns or self._name in order.not_for:
            raise server.failure("declined", server.BUSY)
        self._turns[place] = turn = WorkerTurn(self._temporal, self._name, mail, order, self._require_room)
        self._say(f"{spec.agent} begins {spec.task or 'its turn'}")
        try:
            report = await server.with_heartbeat(turn.run(), on_cancel=turn.stop.set, news=turn.news)
        except Refusal as refusal:
            self._say(f"{spec.agent} failed: {refusal}")
            raise
        finally:
            del self._turns[place]
        self._say(f"{spec.agent} has ended {spec.task or 'its turn'}: {turn.outcome}")
        return report

    def _offers(self, cli: str) -> bool:
        with suppress(Refusal):
            return bool({cli, server.kind_of(cli)} & set(self._clis) and catalog.installed(cli))
        return False


async def _no_calls(turn_id: str, request_id: str, request: Request) -> Response:
    raise AssertionError("A check has no socket.")
