"""Some of the suite's files, and whether their tests notice a fault."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from liza.gates.proof.counted_tests import CountedTests
from liza.gates.proof.instrumented import Fault, effects_in, marks_in
from liza.gates.proof.runs import HUNG, Command, FaultRun, ForkedRuns, NewProcessRuns, RunsInstalledCopy, forking
from liza.gates.results import file_of, files_of
from liza.languages.faults.base import Effect
from liza.languages.runners.fork_server import ServerGone

_PLENTY_OF_RUNS = 10  # With time for more than this, a single failure is repeated before it counts.


@dataclass
class Attempt:
    """What the tests showed under one fault."""

    noticed: bool = False
    reason: str = ""  # Of the failure that noticed.
    by_own_test: bool = False
    compiled: bool = True
    effects: set[Effect] = field(default_factory=set)  # What became of the results that were to be made wrong.

    @property
    def is_final(self) -> bool:
        """Whether running more tests would add nothing."""
        return self.noticed or not self.compiled


class NoTestRuns(Exception):
    """No test runs on the instrumented code, though no fault is switched on."""

    def __init__(self, output: str) -> None:
        self.output = output


class FileGroup:
    def __init__(self, command: Command, only: tuple[str, ...] | None, counted: CountedTests) -> None:
        """`only` are its files, or None for the whole suite."""
        self._command = command
        self._only = only
        self._counted = counted
        self._expected = {test for test in counted.expected if only is None or file_of(test) in only}
        self._new_process = NewProcessRuns(command, only, self._expected)
        self._forked: ForkedRuns | None = None
        # Tests that passed again after a fault had caused a failure. Their next failure counts at once.
        self._trusted_in_new_process: set[str] = set()
        self._trusted_in_fork: set[str] = set()
        self._attempts: dict[Fault, Attempt] = {}
        self.reached: set[int] = set()  # The marks that its tests pass.
        self.output = ""  # Of the run with no fault.
        self.lost: set[str] = set()  # Tests that the instrumentation itself breaks.

    def start(self, resources: ExitStack, *, may_fork: bool) -> None:
        """The run with no fault, which shows what the tests reach."""
        if may_fork and self._start_forking(resources):
            return
        with self._command.snapshots.watching():
            fault_run = self._new_process.run(Fault())
        # A test that runs and fails, as one that reads the source does, is only lost. It must not stop the proof.
        failed = {test for test, reason in fault_run.failures.items() if "::" in test and reason != HUNG}
        if not (fault_run.passed | failed) & self._expected:
            raise NoTestRuns(fault_run.output)
        self.reached = marks_in(fault_run.events)
        self.lost = self._expected - fault_run.passed
        self._expected |= fault_run.passed & self._counted.expected  # A runner may run more than it was asked to.
        self._counted.excluded |= self.lost
        self.output = fault_run.output

    @property
    def has_every_test(self) -> bool:
        return self._expected == self._counted.expected

    def _start_forking(self, resources: ExitStack) -> bool:
        """Returns whether the tests pass in a fork. If so, `resources` keeps the runner waiting."""
        with ExitStack() as server:
            forked = server.enter_context(forking(self._command, self._only))
            if forked is None or not files_of(self._expected) <= files_of(forked.tests):
                return False  # The command starts several runners.
            forked.tests.sort(key=lambda test: file_of(test) not in self._counted.touched_files)
            try:
                with self._command.snapshots.watching():
                    fault_run = forked.run(Fault(), forked.tests)
                lost = [test for test in forked.tests if test in self._expected and test not in fault_run.passed]
                flaky = forked.run(Fault(), lost).passed if lost else set()
            except ServerGone:
                return False
            if not fault_run.passed or set(lost) - flaky:
                return False  # A test needs a thread, say, which a fork does not inherit.
            self._counted.excluded |= set(forked.tests) - fault_run.passed
            self.reached = marks_in(fault_run.events) | forked.marks_at_load
            self._forked = forked
            resources.enter_context(server.pop_all())
            return True

    def attempt(self, fault: Fault) -> Attempt:
        """Run the tests that reach the fault, unless that was done before."""
        if fault not in self._attempts:
            self._attempts[fault] = self._attempt(fault)
        return self._attempts[fault]

    def _attempt(self, fault: Fault) -> Attempt:
        marks = fault.reached_through
        forked = self._forked
        if marks and self.reached.isdisjoint(marks):
            return Attempt()
        if forked is None or not marks:
            return self._in_new_process(fault)
        likeliest_first = sorted(forked.reaching(marks), key=lambda test: not self._counted.is_own(test))
        try:
            attempt = self._in_fork(forked, fault, likeliest_first)
        except RunsInstalledCopy:
            return self._in_new_process(fault)
        runs_on_import = not forked.marks_at_load.isdisjoint(marks)
        if runs_on_import and not attempt.is_final:
            return self._in_new_process(fault)  # The fork had imported the code without the fault.
        return attempt

    def needs_new_process(self, mark: int) -> bool:
        return self._forked is None or mark in self._forked.marks_at_load

    def is_noticed_by_any_test(self, fault: Fault) -> bool:
        """A test may check a result that an earlier test left in a cache, and so never reach the code."""
        if self._forked is None or self.reached.isdisjoint(fault.reached_through):
            return False
        reaching = self._forked.reaching(fault.reached_through)
        has_others = len(reaching) < len(self._forked.tests)
        return has_others and self._in_fork(self._forked, fault, self._forked.tests).noticed

    def _in_new_process(self, fault: Fault) -> Attempt:
        # Otherwise it would stop at a test that is red anyway, or whose failure does not count.
        may_stop = not self._counted.excluded and fault.counts == "all"
        fault_run = self._new_process.run(fault, stop_at_failure=may_stop)
        attempt = self._judge_new_process(fault, fault_run)
        may_have_stopped = may_stop and bool(fault_run.failures)
        if may_have_stopped and not attempt.is_final:
            return self._judge_new_process(fault, self._new_process.run(fault))
        return attempt

    def _in_fork(self, forked: ForkedRuns, fault: Fault, candidates: Sequence[str]) -> Attempt:
        tests = [test for test in candidates if self._counted.includes(test, fault)]
        effects: set[Effect] = set()
        while tests:
            fault_run = forked.run(fault, tests, stop_at_failure=True)
            if not fault_run.compiled:
                return Attempt(compiled=False)
            ran = [test for test in tests if test in fault_run.passed or test in fault_run.failures]
            failed = self._counted.failures_among(fault_run.failures, fault)
            attempt = self._attempt_of(fault_run, self._confirm_in_fork(forked, fault, set(failed), ran))
            if attempt.noticed:
                return attempt
            effects |= attempt.effects
            if not fault_run.failures:
                break
            tests = tests[tests.index(ran[-1]) + 1 :]  # It has stopped at a failure that does not count.
        return Attempt(effects=effects)

    def _judge_new_process(self, fault: Fault, fault_run: FaultRun) -> Attempt:
        if not fault_run.compiled:
            return Attempt(compiled=False)
        failed = self._counted.failures_among(fault_run.failures, fault).keys() & self._expected
        return self._attempt_of(fault_run, self._confirm_in_new_process(fault, failed))

    def _attempt_of(self, fault_run: FaultRun, noticed_by: Collection[str]) -> Attempt:
        return Attempt(
            noticed=bool(noticed_by),
            reason=fault_run.failures[min(noticed_by)] if noticed_by else "",
            by_own_test=any(map(self._counted.is_own, noticed_by)),
            effects=effects_in(fault_run.events),
        )

    def _confirm_in_new_process(self, fault: Fault, failed: set[str]) -> set[str]:
        """Those that pass again without the fault. A single failure under a decisive fault must also recur."""
        runs = self._new_process
        if not failed or failed & self._trusted_in_new_process:
            return failed
        if runs.runs_left < 2:
            return failed  # They passed twice without the fault, and there is no time to ask again.
        flaky: set[str] = set()
        if _must_recur(fault, failed) and runs.runs_left > _PLENTY_OF_RUNS:
            flaky = failed & runs.run(fault, stop_at_failure=True).passed
        passed = runs.run(Fault()).passed
        self._counted.excluded |= flaky | (self._expected - passed)
        self._trusted_in_new_process |= passed
        return (failed - flaky) & passed

    def _confirm_in_fork(self, forked: ForkedRuns, fault: Fault, failed: set[str], ran: list[str]) -> set[str]:
        """Likewise. A test that fails without the fault is not excluded: it may only lack the tests before it."""
        if not failed or failed & self._trusted_in_fork:
            return failed
        flaky: set[str] = set()
        if _must_recur(fault, failed):
            flaky = failed & forked.run(fault, ran).passed
        confirmed = (failed - flaky) & forked.run(Fault(), ran).passed
        self._counted.excluded |= flaky
        self._trusted_in_fork |= confirmed
        return confirmed


def _must_recur(fault: Fault, failed: Collection[str]) -> bool:
    return bool(fault.marks) and len(failed) == 1
