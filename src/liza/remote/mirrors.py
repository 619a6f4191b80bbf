"""A worker's copy of each project, brought up to date for each order."""

import asyncio
import glob
import threading
import uuid
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from liza.checkouts.manager import CheckoutManager
from liza.execution import env_files
from liza.git.repo import Repo
from liza.model.config import Config
from liza.remote import git_setup, sealed_env, server
from liza.remote.exchange import Exchange, job_of, project_of, with_retries
from liza.remote.job import RemoteJob
from liza.remote.messages import CheckOrder, EnvOrder, TurnOrder
from liza.remote.server import Server
from liza.util.refusal import Refusal

Order = TypeVar("Order", TurnOrder, CheckOrder)
_ENV_TIMEOUT = timedelta(seconds=60)
_ENV_ATTEMPTS = 5


class Mirrors:
    def __init__(self, temporal: Server, exchange_url: str, folder: Path) -> None:
        self.folder = folder
        self._temporal = temporal
        self._exchange_url = exchange_url
        self._lock = threading.Lock()
        self._env_versions: dict[str, str] = {}  # By project.
        self._env_lock = asyncio.Lock()

    async def receive(self, message_ref: str, shape: type[Order]) -> tuple[Exchange, Order]:
        """Fetch an order, with all that its project needs. Returns it with that project's part of the exchange."""
        exchange, order = await with_retries(partial(self._fetch, message_ref, shape))
        wanted = order.project.env_version
        async with self._env_lock:
            if self._env_versions.get(exchange.project, "") != wanted:
                contents = await self._ask_for_env_files(exchange, message_ref) if wanted else {}
                sealed_env.put(exchange.repo.root, contents)
                self._env_versions[exchange.project] = wanted
        return exchange, order

    def clean_up(self) -> None:
        """Env files do not outlast the worker, and neither do its spare checkouts."""
        for root in self._roots():
            pool = CheckoutManager(Repo(root)).pool
            pool.shrink()
            for path in env_files.paths(root):
                for copy in pool.folder.glob(f"*/{glob.escape(path.name)}"):
                    copy.unlink()
                path.unlink()

    def push_leftover_work(self, say: Callable[[str], None]) -> None:
        """Salvage the work of the turns during which this worker was killed."""
        for root in self._roots():
            checkouts = CheckoutManager(Repo(root))
            try:
                for task in checkouts.worktrees():
                    checkouts.remove_worktree(task, Config())
                self._exchange(root.name).push_salvage()
            except Refusal as refusal:
                say(f"The work of an earlier turn stays in {checkouts.folder}. {refusal}")

    def _roots(self) -> list[Path]:
        return [git_dir.parent for git_dir in self.folder.glob("*/.git")]

    def _exchange(self, project: str) -> Exchange:
        return Exchange(Repo(self.folder / project), self._exchange_url, project)

    def _fetch(self, message_ref: str, shape: type[Order]) -> tuple[Exchange, Order]:
        exchange = self._exchange(project_of(message_ref))
        mirror = exchange.repo
        with self._lock:
            if not (mirror.root / ".git").exists():
                mirror.root.mkdir(parents=True, exist_ok=True)
                mirror.git("init", "-q", "--template=")
            exchange.update_mirror()
            order = exchange.receive(message_ref, shape)
            git_setup.apply(mirror, order.project.git)
        return self._exchange(exchange.project), order  # Anew, because a repository's settings are read once.

    async def _ask_for_env_files(self, exchange: Exchange, order_ref: str) -> dict[str, bytes]:
        receiver = sealed_env.Receiver()
        request = await with_retries(partial(exchange.send, job_of(order_ref), EnvOrder(receiver.public_key)))
        job = RemoteJob(self._temporal, server.ENV, exchange.project, uuid.uuid4().hex)
        await job.start(request, limit=_ENV_TIMEOUT, silence=_ENV_TIMEOUT, attempts=_ENV_ATTEMPTS)
        return receiver.unseal(await job.result())
