"""Trying a CLI where its turns will run, before one is spent on finding out. No model is called."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from msgspec.structs import replace

from liza.agents import confinement, keyring
from liza.agents.providers.base import Provider
from liza.agents.spec import Request, Response
from liza.agents.turn_socket import TurnSocket
from liza.checkouts.checkout import Checkout, Interrupted
from liza.checkouts.manager import CheckoutManager
from liza.checkouts.pool import READING
from liza.execution import process
from liza.execution.sandboxes import bubblewrap
from liza.git.command import Git
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.turn import Outcome, TurnResult
from liza.util.files import scratch_folder
from liza.util.text import one_line

_TIMEOUT = 120
_KEPT_LINES = 50
_FINDS_CLI_AND_CALLS_LIZA = 'command -v "$0" >/dev/null || { echo "$0 is not on PATH"; exit 127; }; liza trial'
_HIDDEN_FILES = "if it lies in a hidden folder, or must write to one, add that to sandbox_writable"

_passed: set[tuple[str, str]] = set()  # Each CLI, with the setting `sandbox` under which it did.


async def failure_before_turn(provider: Provider, checkout: Checkout) -> TurnResult | None:
    """Like `failure`, but a CLI that has passed is not tried again, and a plain program not at all."""
    key = (provider.name, checkout.config.sandbox)
    if provider.is_plain_program or key in _passed:
        return None
    found = await failure(provider, checkout)
    if found is None:
        _passed.add(key)
    return found


async def failure(provider: Provider, checkout: Checkout) -> TurnResult | None:
    """How a turn in this checkout would end, if the CLI cannot work there. Raises `Interrupted` at `checkout.stop`."""
    without_services = Checkout(checkout.repo, checkout.path, replace(checkout.config, services={}), checkout.stop)
    with scratch_folder() as scratch:
        trial = _Trial(provider, without_services, scratch)
        async with trial.socket.open():
            return await asyncio.to_thread(trial.run)


def project_checkout(
    checkouts: CheckoutManager, config: Config, commit: str, stop: threading.Event | None = None
) -> AbstractContextManager[Checkout]:
    """A project's files may choose the CLI's version, or its login. Its setup is not waited for."""
    setup = checkouts.commands(config, commit).setup
    return checkouts.borrow(READING, commit, config, setup=setup, stop=stop, optional=True)


@contextmanager
def empty_checkout(config: Config) -> Iterator[Checkout]:
    """For where there is no project."""
    with scratch_folder() as project, scratch_folder() as path:
        Git(project)("init", "-q")
        yield Checkout(Repo(project), path, config)


class _Trial:
    def __init__(self, provider: Provider, checkout: Checkout, scratch: Path) -> None:
        self._provider = provider
        self._checkout = checkout
        self._scratch = scratch
        self.socket = TurnSocket(scratch, _answer, checkout.mask)

    def run(self) -> TurnResult | None:
        provider, checkout = self._provider, self._checkout
        launch = confinement.blank_launch(checkout, self._scratch)
        env = confinement.environment(checkout, provider, self.socket)
        start = provider.trial_command(launch, env)
        error = self._error_of(start, env) if start else None
        if error and provider.says_logged_out(error):
            detail = _last_words(error) if "keyring" in error else "it finds no login"
            remedy = keyring.login_remedy(provider, checkout, checkout.repo.paths.liza)
            return TurnResult(Outcome.LOGIN_FAILED, detail, remedy=remedy)
        if error:
            return self._not_launched("it does not start", error)
        own_sandbox = provider.own_sandbox(launch)
        error = self._error_of([*own_sandbox, "sh", "-c", _FINDS_CLI_AND_CALLS_LIZA, provider.executable], env)
        if error and own_sandbox:
            remedy = "set sandbox to auto, so that Liza's sandbox replaces it where one works"
            if bubblewrap.NAMESPACES_DENIED.search(error):
                remedy += f". Or, for bubblewrap, {bubblewrap.Bubblewrap().remedy(error)}"
            return self._not_launched("its own sandbox cannot run a command that calls `liza`", error, remedy)
        return self._not_launched("it cannot be run, or cannot call `liza`", error) if error else None

    def _not_launched(self, problem: str, error: str, remedy: str = "") -> TurnResult:
        sandbox = self._checkout.sandbox
        if not remedy:
            remedy = f"check that {self._provider.executable} runs in your terminal and is up to date"
            remedy += f"; {_HIDDEN_FILES}" if sandbox else ""
        place = f" under {sandbox.name}" if sandbox else ""
        return TurnResult(Outcome.CRASHED, f"{problem}{place}: {_last_words(error)}", launched=False, remedy=remedy)

    def _error_of(self, argv: Sequence[str], env: Mapping[str, str]) -> str | None:
        """The command's output, if it fails."""
        checkout = self._checkout
        lines: deque[str] = deque(maxlen=_KEPT_LINES)
        deadline = time.monotonic() + _TIMEOUT

        def reason_to_end() -> str | None:
            return "end" if checkout.stop.is_set() or time.monotonic() > deadline else None

        with confinement.turn_command(checkout, self._provider, argv, env, self._scratch) as command:
            ended = process.run(
                command,
                on_stdout=lines.append,
                interrupt=reason_to_end,
                on_start=lambda pid: setattr(self.socket, "root_pid", pid),
            )
        if checkout.stop.is_set():
            raise Interrupted
        if ended.interrupted:
            return f"no answer in {_TIMEOUT} s"
        if ended.code:
            return checkout.mask("\n".join(lines)).strip() or f"exit code {ended.code}"
        return None


async def _answer(request: Request) -> Response:
    return Response(0)


def _last_words(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip() and not line.lower().startswith("warning")]
    return one_line(" ".join(lines[-8:]) or output, 600)
