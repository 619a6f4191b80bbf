"""The loop of `liza run`, which staffs every role, and of `liza agent`, which holds one seat."""

import asyncio
import logging
import signal
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial

from msgspec.structs import replace

from liza.agents.spec import Handle
from liza.board import notifications, pipeline_hold
from liza.commands import clock_alerts
from liza.execution import env_files, sandbox
from liza.gates.spec import CheckSpec
from liza.landing.checks import Checks
from liza.model import evidence
from liza.model.config import Mode
from liza.model.evidence import Evidence
from liza.model.goal import Need, Progress
from liza.model.task import Stage
from liza.model.turn import Outcome, Turn, TurnResult
from liza.operations.agent import seats, turns
from liza.operations.goal import checkpoints, sprints
from liza.operations.health import missing_objects
from liza.operations.workspace import STORED_PIPELINE, Workspace
from liza.reports import goal_status
from liza.supervisor import cli_trials, ending, notify, prompts
from liza.supervisor.calls import AgentCalls
from liza.supervisor.ending import End, Ending
from liza.supervisor.jobs import Jobs
from liza.supervisor.leader import Leader
from liza.supervisor.runner import LocalRunner, Runner, run_loop
from liza.supervisor.setup_ahead import SetupAhead
from liza.supervisor.staffing import FixedSeat, Staffing
from liza.util import files, storage
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line

_DEBOUNCE_SECONDS = 0.02  # A process that only follows takes in a burst of changes at once.
_WRITE_POLL_SECONDS = 0.003
_POLL_SECONDS = 2.0  # How soon we notice that another process died, that state.yaml was saved, or that time is up.
_HARMLESS_SLEEP_SECONDS = 30.0  # A shorter sleep of the machine does no harm.

OpenRunner = Callable[[Handle], AbstractAsyncContextManager[Runner]]


class _Waits(Record, frozen=True):
    poll: int  # The longest we go without rereading the board, in seconds.
    max_idle: int  # How long an idle seat stays.


def supervise(
    workspace: Workspace,
    *,
    fixed_seat: FixedSeat | None = None,
    open_runner: OpenRunner | None = None,
    log: bool = True,
) -> Ending:
    """Work until the goal is complete, a human is needed, or a signal arrives."""

    async def main() -> Ending:
        calls = AgentCalls(workspace)
        opened: AbstractAsyncContextManager[Runner]
        if open_runner:
            opened = open_runner(calls.handle)
        else:
            on_setup = partial(turns.note_setup, workspace.board)
            opened = nullcontext(LocalRunner(workspace.checkouts, calls.handle, on_setup=on_setup))
        async with opened as runner:
            calls.run_gates = runner.check
            return await Supervisor(workspace, runner, calls, fixed_seat, log).run()

    return run_loop(main())


def catch_signals(on_signal: Callable[[], object]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As `nohup` leaves SIGHUP.
            loop.add_signal_handler(number, on_signal)


class Supervisor:
    def __init__(
        self, workspace: Workspace, runner: Runner, calls: AgentCalls, fixed_seat: FixedSeat | None, log: bool
    ) -> None:
        self._workspace = workspace
        self._board = workspace.board
        self._runner = runner
        self._calls = calls
        self._fixed_seat = fixed_seat
        self._log = log
        self._owner = seats.this_process()
        self._wake = asyncio.Event()
        self._turns = Jobs(self._wake.set)
        self._checks = Checks(workspace, self._check)
        self._storage_fault: Refusal | None = None
        self._leader = Leader(workspace, self._checks, self._wake.set)
        self._staffing = Staffing(workspace, self._owner, fixed_seat)
        # A single seat does not know who will take the next turn, and workers have checkouts of their own.
        self._ahead = None if fixed_seat or runner.detached else SetupAhead(workspace)
        self._base_works = False
        self._started = self._last_beat = self._last_busy = time.time()
        self._clock_gap = time.time() - time.monotonic()  # It grows while the machine sleeps.

    async def run(self) -> Ending:
        loop = asyncio.get_running_loop()
        work = asyncio.create_task(self._work())
        catch_signals(work.cancel)

        def on_change(pipe: int) -> None:
            notifications.drain(pipe)
            self._wake.set()

        with self._board.notifier.subscribe() as pipe:
            loop.add_reader(pipe, on_change, pipe)
            try:
                return await work
            except asyncio.CancelledError:
                return Ending(End.INTERRUPTED)
            finally:
                loop.remove_reader(pipe)
                await self._shut_down()

    async def _work(self) -> Ending:
        workspace = self._workspace
        self._leader.try_to_lead()
        self._name_unread_env_lines()
        sprints.reopen_if_unscanned(workspace)
        # With no turn on the board, no agent was running when the branch moved.
        if not any(turn.owner for turn in self._board.live_turns()):
            self._leader.watch_branch(agents_have_run=False)
        self._reap()
        staffs_it = not self._fixed_seat or self._fixed_seat.role == workspace.pipeline.orchestrator
        sprints.forget_failures(workspace, orchestrator=staffs_it)  # Another role's arrival is no cause to wake it.
        while True:
            self._wake.clear()
            version = self._board.version()
            if not self._base_works and checkpoints.running(self._board):
                needs = await self._try_clis() or await self._check_base()
                if needs:
                    return Ending(End.NEEDS_HUMAN, needs)
            await self._tick()
            nothing_changed = not self._wake.is_set() and self._board.version() == version
            if nothing_changed:
                end = self._ending()
                if end:
                    return end
            await self._sleep()

    def _name_unread_env_lines(self) -> None:
        unread = env_files.read(self._workspace.root).unread
        if unread:
            places = one_line("; ".join(unread), 300)
            message = (
                f"This could not be read, so a secret there may not be masked: {places}."
                " Next: write each line as NAME=value, in UTF-8."
            )
            self._board.alert(f"env:{message}", "ENV FILE NOT READ", message, urgent=True)

    async def _try_clis(self) -> list[Need]:
        """What keeps a goal from beginning. One that is under way goes on with whatever needs no such CLI."""
        if self._fixed_seat or self._runner.detached:  # Their CLIs are tried as the first turn is launched.
            return []
        board = self._board
        if not await cli_trials.any_fails(self._workspace) or board.spent.turns or board.config.fallback_clis:
            return []
        needs = goal_status.needs(self._workspace)
        await notify.send(self._workspace, needs)
        return needs

    async def _check_base(self) -> list[Need]:
        """A long suite can outlast a lease, and the human's patience."""
        check = asyncio.create_task(self._checks.base())
        try:
            while not check.done():
                self._require_storage()
                if self._board.config.mode is Mode.STOPPED:
                    return goal_status.needs(self._workspace)
                self._beat()
                if self._ahead:
                    await self._ahead.during_base_check()
                await asyncio.wait([check], timeout=_POLL_SECONDS)
        finally:
            check.cancel()
        need = check.result()
        if need:
            message = f"{need.message} Next: {need.remedy}"
            self._board.alert(f"base:{self._owner.pid}", "BASE BROKEN", message, urgent=True)
            await notify.send(self._workspace, [need])
            return [need]
        if self._ahead:
            await self._ahead.after_base_check()
        self._base_works = True
        return []

    async def _tick(self) -> None:
        self._board.require_file()
        self._require_storage()
        while self._board.is_being_written():  # Waiting for the lock itself would stop us answering agents.
            await asyncio.sleep(_WRITE_POLL_SECONDS)
        if not sandbox.is_active(self._board.config):
            pipeline_hold.mark_writable_by_agents(self._board)
        failure = self._turns.failure or self._leader.jobs.failure
        if failure:
            raise failure
        with self._calls.board_changed:
            self._calls.board_changed.notify_all()
        self._beat()
        self._reap()
        if self._leader.leading:
            self._leader.tick()
        all_must_end = self._all_turns_must_end()
        for turn_id in self._turns.names():
            if all_must_end or self._must_end(turn_id):
                await self._runner.cancel(turn_id)
        self._require_storage()
        if self._base_works and not self._lost_seat():
            for turn in self._staffing.claim():
                self._turns.start(turn.id, partial(self._take_turn, turn))
        if self._ahead:
            self._ahead.during_submission_checks()
        if self._leader.leading:  # After staffing, or the first moment of a run would look like a stall.
            clock_alerts.raise_due(self._workspace)

    def _require_storage(self) -> None:
        fault = self._storage_fault or self._calls.storage_fault
        if fault:
            raise fault

    def _storage_is_to_blame(self, error: Exception | None = None) -> bool:
        """After a turn or a check has failed. If our own writes fail, the run stops and no task is charged."""
        workspace = self._workspace
        self._board.require_file()
        fault = self._storage_fault or self._calls.storage_fault
        if error and not fault:
            fault = storage.write_failure_behind(error, workspace.state)
        our_folders = [workspace.state, workspace.checkouts.folder, files.TMP]
        self._storage_fault = fault or storage.write_failure_in(our_folders)
        if self._storage_fault:
            self._wake.set()
        return self._storage_fault is not None

    async def _check(self, spec: CheckSpec) -> Evidence:
        try:
            found = await self._runner.check(spec)
        except Exception as error:
            if not self._storage_is_to_blame(error):
                if await asyncio.to_thread(missing_objects.repair, self._workspace):
                    return await self._check(spec)
                raise
        else:
            if not (evidence.blocking(found.findings) and self._storage_is_to_blame()):
                return found
        # There is no verdict. The run is stopping and cancels this wait; the next run checks the commit again.
        return await asyncio.Future[Evidence]()

    def _beat(self) -> None:
        self._notice_sleep()
        if time.time() - self._last_beat >= self._board.config.heartbeat_interval:
            self._last_beat = time.time()
            seats.heartbeat(self._board, self._owner)

    def _notice_sleep(self) -> None:
        earlier_gap = self._clock_gap
        self._clock_gap = time.time() - time.monotonic()
        if self._clock_gap - earlier_gap > _HARMLESS_SLEEP_SECONDS:
            turns.after_sleep(self._board)
            self._last_busy = time.time()

    def _reap(self) -> None:
        with self._board.transaction():
            orphans = seats.adopt_orphaned_turns(self._board, self._owner) if self._runner.detached else []
            seats.release_dead(self._workspace, self._owner)
        for turn in orphans:
            self._turns.start(turn.id, partial(self._take_turn, turn, started=True))

    def _all_turns_must_end(self) -> bool:
        config = self._board.config
        if config.mode in (Mode.STOPPED, Mode.CIRCUIT_BREAKER_TRIPPED):
            return True
        return bool(config.max_hours and self._board.spent.hours(time.time()) >= config.max_hours)

    def _must_end(self, turn_id: str) -> bool:
        turn = self._board.turn(turn_id)
        if turn.interrupted or turn.ended is not None:
            return True
        if turn.task is None:
            return False
        task = self._board.task(turn.task)
        # The turn is read again, because a call may have settled it, and freed its task, in between.
        return task.stage is Stage.ABANDONED or (task.turn != turn.id and not self._board.turn(turn.id).settled)

    async def _take_turn(self, turn: Turn, *, started: bool = False) -> None:
        failure: Exception | None = None
        try:
            if not started:
                spec = await asyncio.to_thread(prompts.build_turn_spec, self._workspace, turn, log=self._log)
                if self._ahead and spec.needs_setup and turn.type == "doer":
                    self._ahead.on_turn_with_setup()
                interactive = bool(self._fixed_seat and self._fixed_seat.interactive)
                await self._runner.start(replace(spec, interactive=interactive))
            if self._calls.closing or self._all_turns_must_end() or self._must_end(turn.id):
                await self._runner.cancel(turn.id)
            result = await self._runner.wait(turn.id)
        except Refusal as refusal:
            failure = refusal
            result = TurnResult(Outcome.UNPREPARED, refusal.message)
        except Exception as error:  # One failing task never stops the others.
            logging.getLogger(__name__).exception("Turn %s failed", turn.id)
            failure = error
            result = TurnResult(Outcome.CRASHED, f"Liza itself failed: {error!r}")
        if not self._board.turn(turn.id).settled:
            result = await self._unless_our_fault(result, failure)
        if not sandbox.is_active(self._board.config):
            await asyncio.to_thread(self._leader.watch_branch)
        self._notice_sleep()  # A turn may end on waking, before the next tick.
        turns.end(self._workspace, turn.id, result)
        self._calls.forget(turn.id)

    async def _unless_our_fault(self, result: TurnResult, failure: Exception | None) -> TurnResult:
        """A turn that settled nothing costs its task nothing, if Liza's own files were the cause."""
        if self._storage_is_to_blame(failure):
            return replace(result, outcome=Outcome.CANCELLED, detail="Liza could not write its files")
        failed = result.outcome in (Outcome.CRASHED, Outcome.UNPREPARED)
        if failed and await asyncio.to_thread(missing_objects.repair, self._workspace):
            return replace(result, outcome=Outcome.CANCELLED, detail="git had pruned objects that were in use")
        return result

    def _lost_seat(self) -> bool:
        if not self._fixed_seat:
            return False
        seat = self._board.seats().get(self._fixed_seat.agent)
        return seat is None or seat.owner != self._owner

    def _ending(self) -> Ending | None:
        if self._turns.names():
            self._last_busy = time.time()
            return None
        has_jobs = bool(self._leader.jobs.names())
        of_goal = ending.of_goal(self._workspace, has_jobs=has_jobs)
        if of_goal or has_jobs:
            return of_goal
        will_retry = bool(self._staffing.retry_at)
        if not self._fixed_seat:
            return ending.of_run(self._workspace, started=self._started, will_retry=will_retry)
        idle_seconds = time.time() - self._last_busy
        is_unwanted = self._lost_seat() or idle_seconds > self._waits().max_idle
        return ending.of_seat(self._workspace, self._fixed_seat, will_retry=will_retry, is_unwanted=is_unwanted)

    def _waits(self) -> _Waits:
        config = self._board.config
        if not self._fixed_seat:
            return _Waits(config.coder_poll_interval, 0)
        role = self._workspace.pipeline.role(self._fixed_seat.role)
        poll, idle = {
            "doer": (config.coder_poll_interval, config.doer_max_wait),
            "reviewer": (config.reviewer_poll_interval, config.reviewer_max_wait),
            "orchestrator": (config.orchestrator_poll_interval, config.orchestrator_max_wait),
        }[role.type]
        return _Waits(role.timeouts.poll_interval or poll, role.timeouts.max_wait or idle)

    async def _sleep(self) -> None:
        """Until the board changes, or something is due by the clock."""
        start = time.time()
        due = min(start + self._waits().poll, self._last_beat + self._board.config.heartbeat_interval)
        if any(turn.owner for turn in self._board.live_turns()):
            due = min(due, start + _POLL_SECONDS)
        due = min(due, self._staffing.retry_at or due)
        # A follower looks for a dead leader only while something needs one.
        watchful = self._leader.leading or self._board.any_task([Stage.CHECKING, Stage.APPROVED])
        while time.time() < due:
            seconds = due - time.time()
            if watchful:
                seconds = min(seconds, _POLL_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._wake.wait()
            if self._leader.try_to_lead() or self._leader.edited() or self._wake.is_set():
                break
        await asyncio.sleep(0 if self._leader.leading else _DEBOUNCE_SECONDS)

    async def _shut_down(self) -> None:
        self._calls.closing = True
        with self._calls.board_changed:
            self._calls.board_changed.notify_all()
        for turn_id in self._turns.names():
            await self._runner.cancel(turn_id)
        await self._turns.join()
        if self._ahead:
            await self._ahead.cancel()
        await self._leader.stop_leading()
        seats.leave(self._board, self._owner)
        if self._board.goal.status is Progress.COMPLETED:
            await asyncio.to_thread(self._workspace.checkouts.pool.shrink)
        in_force = STORED_PIPELINE.get(self._board)
        if in_force:
            pipeline_hold.unmark_writable_by_agents(self._board, in_force.source, self._workspace.warnings.append)
        self._board.notifier.notify()  # Another process may take the lead now.
