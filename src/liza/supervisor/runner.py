"""The seam between deciding on work and doing it, and its side on this machine."""

import asyncio
import gc
import signal
import threading
import time
import uuid
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol, TypeVar

from msgspec.structs import replace

from liza.agents import launch, transcript
from liza.agents.spec import Handle, Request, Response, TurnSpec
from liza.checkouts.checkout import Checkout, Interrupted, SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.checkouts.pool import READING, REVIEW
from liza.commands import dispatch
from liza.commands.call import Call
from liza.gates.examine import examine_in_thread
from liza.gates.spec import CheckSpec
from liza.git.private import Work
from liza.model.evidence import Evidence
from liza.model.turn import Outcome, TurnResult
from liza.supervisor import repro_files
from liza.util import storage
from liza.util.refusal import Refusal

T = TypeVar("T")
_THREADS = 1024  # A live turn holds one, and one more for each call; they are made only when needed.


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run` for a process that runs turns. With its usual few threads, their calls would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
    gc.freeze()  # What has been loaded stays, so no collection needs to look at it.
    gc.set_threshold(50_000)  # A run lasts, and so collects sooner than a command does.
    with asyncio.Runner() as runner:
        runner.get_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        return runner.run(main)


def _refused(request: Request, refusal: Refusal) -> Response:
    """For a call that never reaches the board."""
    call = Call(Path())
    call.json = "--json" in request.argv
    return Response(*dispatch.failure(call, refusal))


class Runner(Protocol):
    detached: bool  # Its turns outlive this process, and another may then `wait` for them.

    async def start(self, spec: TurnSpec) -> None: ...

    async def wait(self, turn_id: str) -> TurnResult:
        """When this returns, the turn's processes are gone and its commits are in the repository."""

    async def cancel(self, turn_id: str) -> None: ...

    async def check(self, spec: CheckSpec) -> Evidence:
        """Run the gates. Cancelling the call ends them."""


class LocalRunner:
    detached = False

    def __init__(
        self,
        checkouts: CheckoutManager,
        handle: Handle,
        worker: str = "",
        on_setup: Callable[[str, bool], None] = lambda turn_id, in_setup: None,
    ) -> None:
        """`on_setup` is told when a turn begins to wait for its checkout's setup, and when that is over."""
        self._on_setup = on_setup
        self._setup_seconds: dict[str, float] = {}
        self._checkouts, self._handle, self._worker = checkouts, handle, worker
        self._turns: dict[str, tuple[asyncio.Task[TurnResult], threading.Event]] = {}

    async def start(self, spec: TurnSpec) -> None:
        if spec.session and spec.session.where != self._worker:
            spec = replace(spec, session=None)
        stop = threading.Event()
        self._turns[spec.id] = asyncio.create_task(self._run(spec, stop)), stop

    async def wait(self, turn_id: str) -> TurnResult:
        try:
            return await asyncio.shield(self._turns[turn_id][0])
        finally:
            self._turns.pop(turn_id)[1].set()

    async def cancel(self, turn_id: str) -> None:
        if turn_id in self._turns:
            self._turns[turn_id][1].set()

    async def check(self, spec: CheckSpec) -> Evidence:
        return await examine_in_thread(self._checkouts, spec)

    async def _run(self, spec: TurnSpec, stop: threading.Event) -> TurnResult:
        result = await self._prepare_and_launch(spec, stop)
        return replace(result, setup_seconds=self._setup_seconds.pop(spec.id, 0))

    async def _prepare_and_launch(self, spec: TurnSpec, stop: threading.Event) -> TurnResult:
        with ExitStack() as borrowed:
            try:
                checkout, spec = await asyncio.to_thread(self._prepare, spec, stop, borrowed)
            except Interrupted:
                return TurnResult(Outcome.CANCELLED)
            except Refusal as refusal:
                self._raise_if_ours(refusal)
                return TurnResult(Outcome.UNPREPARED, refusal.message)
            published = [""]

            def publish() -> Work:
                work = checkout.private.work()
                if work.commit not in (published[0], spec.tip):
                    checkout.private.publish(self._checkouts.work_ref(spec.task or ""))
                    published[0] = work.commit
                return work

            async def answer(request: Request) -> Response:
                try:
                    if spec.commit is None and "submit-for-review" in request.argv[:4]:
                        request = replace(request, work=await asyncio.to_thread(publish))
                    elif spec.commit and repro_files.are_needed(request):
                        request = await asyncio.to_thread(repro_files.attach, request, checkout, spec.commit)
                except Refusal as refusal:
                    return _refused(request, refusal)
                return await self._handle(spec.id, uuid.uuid4().hex, request)

            log = transcript.path(self._checkouts.state, spec.id) if spec.log else None
            result = await launch.run(spec, checkout, answer, log)
            if result.session:
                result = replace(result, session=replace(result.session, where=self._worker))
            try:
                if spec.commit is None:
                    await asyncio.to_thread(publish)
                if result.outcome is Outcome.FINISHED:
                    await asyncio.to_thread(spec.after.require, checkout, "after")
            except Interrupted:
                return replace(result, outcome=Outcome.CANCELLED)
            except Refusal as refusal:
                self._raise_if_ours(refusal)
                return replace(result, outcome=Outcome.CRASHED, detail=refusal.message)
            return result

    def _raise_if_ours(self, refusal: Refusal) -> None:
        """A failed write is not the result of a turn."""
        if storage.write_failure_behind(refusal, self._checkouts.state):
            raise refusal

    def _prepare(self, spec: TurnSpec, stop: threading.Event, borrowed: ExitStack) -> tuple[Checkout, TurnSpec]:
        setup = self._checkouts.commands(spec.config, spec.tip, spec.commit).setup
        with self._timing_setup(spec.id) if setup else nullcontext():
            if spec.commit:
                checkout = borrowed.enter_context(self._borrow(spec, spec.commit, setup, stop))
                checkout.private.set_branch(spec.config.integration_branch, spec.tip)
            else:
                checkout, spec = self._prepare_worktree(spec, stop)
        spec.before.require(checkout, "before")
        return checkout, spec

    def _borrow(
        self, spec: TurnSpec, commit: str, setup: str | None, stop: threading.Event
    ) -> AbstractContextManager[Checkout]:
        if spec.needs_setup or not setup:
            return self._checkouts.borrow(REVIEW, commit, spec.config, setup=setup, stop=stop)
        return self._checkouts.borrow(READING, commit, spec.config, setup=setup, stop=stop, optional=True)

    def _prepare_worktree(self, spec: TurnSpec, stop: threading.Event) -> tuple[Checkout, TurnSpec]:
        assert spec.task
        checkout = self._checkouts.worktree(spec.task, spec.config, tip=spec.tip, catch_up=spec.catch_up, stop=stop)
        try:
            self._checkouts.prepare_worktree(checkout, spec.tip, optional=not spec.needs_setup)
        except SetupFailed as failure:
            # The task's own change may be the cause, and then only its doer can put it right.
            if checkout.private.work() == Work(spec.tip):
                raise
            spec = replace(spec, prompt=f"{spec.prompt}\n## The worktree could not be set up\n\n{failure.message}\n")
        return checkout, spec

    @contextmanager
    def _timing_setup(self, turn_id: str) -> Iterator[None]:
        began = time.monotonic()
        self._on_setup(turn_id, True)
        try:
            yield
        finally:
            self._setup_seconds[turn_id] = round(time.monotonic() - began, 3)
            self._on_setup(turn_id, False)
