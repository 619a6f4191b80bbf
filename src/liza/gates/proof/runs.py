"""Two ways to run tests under a fault: by starting the test command, or in a fork of a runner that waits."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count

from liza.checkouts.checkout import Checkout
from liza.gates import test_run
from liza.gates.proof.instrumented import Fault, InstrumentedCode, marks_in
from liza.gates.proof.written_snapshots import WrittenSnapshots
from liza.gates.results import Result, file_of
from liza.languages.runners.base import ProofOptions
from liza.languages.runners.fork_server import ForkedTest, ForkServer, ServerGone

HUNG = "it did not end"
WHOLE_COMMAND = ""  # The name of the only test, where the command reports none and its exit code stands for one.

_SLOWDOWN = 4  # A test that takes this many times as long as it did is in an endless loop.
_SPARE_FOR_COMMAND = 5.0  # Seconds on top of that.
_SPARE_FOR_TEST = 0.25  # Seconds of processor time.


class OutOfTime(Exception):
    """The budget does not cover what was asked."""


class RunsInstalledCopy(Exception):
    """The runner has loaded a copy of the file, so only the whole command can give it a mutant."""


@dataclass
class FaultRun:
    """What one run under a fault showed."""

    passed: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)  # With their reasons.
    events: set[str] = field(default_factory=set)
    compiled: bool = True
    output: str = ""


@dataclass
class Command:
    """The project's test command, in a checkout with instrumented code."""

    checkout: Checkout
    tracked: Collection[str]
    text: str
    code: InstrumentedCode
    snapshots: WrittenSnapshots
    deadline: float  # By the monotonic clock.
    usual_seconds: float  # Of the whole suite.
    server_numbers: Iterator[int] = field(default_factory=count)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def switch_to(self, fault: Fault) -> None:
        self.code.put_back(self.snapshots.originals)
        self.code.switch_to(fault)

    def run(self, only: tuple[str, ...] | None, options: ProofOptions) -> tuple[Result, str]:
        return test_run.run(self.checkout, self.tracked, self.text, only, options)


class NewProcessRuns:
    """Each run starts the test command anew."""

    def __init__(self, command: Command, only: tuple[str, ...] | None, expected: set[str]) -> None:
        self._command = command
        self._only = only
        self._expected = expected
        self._usual_seconds = 0.0  # Of the first run, which may compile as that of a mutant does.
        self._fastest_seconds = math.inf  # Of a run in which every test passed.

    @property
    def runs_left(self) -> float:
        """How many more the budget covers. That is known only after the first."""
        return self._command.seconds_left / self._usual_seconds

    def run(self, fault: Fault, *, stop_at_failure: bool = False) -> FaultRun:
        """It runs all the files of its group, since a command can be told no more than that."""
        command = self._command
        if command.seconds_left <= self._usual_seconds / 2:
            raise OutOfTime
        limit = self._limit()
        is_last_chance = limit >= command.seconds_left
        command.switch_to(fault)
        options = ProofOptions(min(limit, command.seconds_left), stop_at_failure=stop_at_failure)
        result, output = command.run(self._only, options)
        if result.timed_out and is_last_chance:
            raise OutOfTime
        if not self._usual_seconds:
            self._usual_seconds = max(result.duration, 0.001)
        if result.ok:
            self._fastest_seconds = min(self._fastest_seconds, result.duration)
        fault_run = self._fault_run(result, output)
        fault_run.events = command.code.events()
        if fault.reached_through:
            fault_run.compiled = not marks_in(fault_run.events).isdisjoint(fault.reached_through)
        else:
            fault_run.compiled = result.ok or bool(result.loaded_files)
        return fault_run

    def _limit(self) -> float:
        """In seconds. An endless loop slows the tests down, and not the compiler."""
        if not self._usual_seconds:
            return self._command.seconds_left
        testing = min(self._fastest_seconds, self._usual_seconds)
        compiling = self._usual_seconds - testing
        return compiling + _SLOWDOWN * testing + _SPARE_FOR_COMMAND

    def _fault_run(self, result: Result, output: str) -> FaultRun:
        if self._expected == {WHOLE_COMMAND}:
            if result.ok:
                return FaultRun(passed={WHOLE_COMMAND}, output=output)
            return FaultRun(failures={WHOLE_COMMAND: result.tail}, output=output)
        failures = {test: result.reasons.get(test, "") for test in result.failed}
        if not result.ok and not failures.keys() & self._expected:
            # A file that crashed as it was loaded has no results for its tests, nor has a run that hung.
            missing = self._expected - result.tests.keys()
            if failures:
                missing = {test for test in missing if file_of(test) in failures}
            failures |= dict.fromkeys(missing, HUNG)
        return FaultRun(result.passed, failures, output=output)


class ForkedRuns:
    """Each run is a fork of a runner that has loaded the tests. The first shows what each test reaches."""

    def __init__(self, command: Command, server: ForkServer) -> None:
        self._command = command
        self._server = server
        self.tests = server.tests()
        self.marks_at_load = marks_in(command.code.events())
        self._seconds: dict[str, float] = {}
        self._slowest = 0.0
        self._marks_of_test: dict[str, set[int]] = {}
        self._marks_of_file: dict[str, set[int]] = {}

    def reaching(self, marks: Collection[int]) -> list[str]:
        """The tests that passed one of these marks, then those that may share its fixtures."""
        direct = [test for test, own in self._marks_of_test.items() if not own.isdisjoint(marks)]
        files = {file for file, shared in self._marks_of_file.items() if not shared.isdisjoint(marks)}
        return list(dict.fromkeys([*direct, *(test for test in self.tests if file_of(test) in files)]))

    def run(self, fault: Fault, tests: Sequence[str], *, stop_at_failure: bool = False) -> FaultRun:
        code = self._command.code
        if self._command.seconds_left <= 0:
            raise OutOfTime
        is_first = not self._seconds
        self._command.switch_to(fault)
        limits = {test: self._limit(test) for test in tests}
        rewritten = code.path_of(fault.mutant.source) if fault.mutant else None
        run = self._server.run(limits, stop_at_failure=stop_at_failure, seen=code.seen, rewritten=rewritten)
        if "installed" in run.endings:
            raise RunsInstalledCopy
        fault_run = FaultRun(events=code.events(), compiled="invalid" not in run.endings)
        for test in run.tests:
            if test.outcome == "passed":
                fault_run.passed.add(test.name)
            elif test.outcome == "failed":
                fault_run.failures[test.name] = test.reason
            if is_first:
                self._remember(test)
        reported = {test.name for test in run.tests}
        unfinished = next((test for test in tests if test not in reported), None)
        has_stopped_as_asked = stop_at_failure and bool(fault_run.failures)
        if unfinished and not has_stopped_as_asked:
            fault_run.failures[unfinished] = HUNG
        return fault_run

    def _remember(self, test: ForkedTest) -> None:
        self._seconds[test.name] = test.seconds
        self._slowest = max(self._slowest, test.seconds)
        self._marks_of_test[test.name] = marks_in(test.events)
        self._marks_of_file.setdefault(file_of(test.name), set()).update(marks_in(test.setup_events))

    def _limit(self, test: str) -> float:
        """In seconds. Any test may have to make the fixtures that the slowest one made for all."""
        if not self._seconds:
            return self._command.usual_seconds + _SPARE_FOR_COMMAND
        return _SLOWDOWN * self._seconds.get(test, 0) + self._slowest + _SPARE_FOR_TEST


@contextmanager
def forking(command: Command, only: tuple[str, ...] | None) -> Iterator[ForkedRuns | None]:
    """Start the command, and keep its runner waiting. Yields None if it ended without one that waits."""
    folder = command.code.folder / f"server-{next(command.server_numbers)}"
    command.switch_to(Fault())
    started: list[Future[tuple[Result, str]]] = []
    server = ForkServer(folder, is_running=lambda: not started[0].done())
    with ThreadPoolExecutor(1) as thread:
        started.append(thread.submit(command.run, only, ProofOptions(command.seconds_left, folder)))
        try:
            runs = None
            with suppress(ServerGone):
                runs = ForkedRuns(command, server)
            yield runs
        finally:
            with suppress(ServerGone):
                server.ask_to_end()
            try:
                started[0].result()  # Raises `Interrupted`.
            finally:
                server.close()
