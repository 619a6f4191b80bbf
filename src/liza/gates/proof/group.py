"""Some of the suite's files, and whether their tests notice a fault."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from liza.gates.proof.instrumented import Fault, effects_in, marks_in
from liza.gates.proof.runs import HUNG, Command, FaultRun, ForkedRuns, FreshRuns, RunsInstalledCopy, forking
from liza.gates.proof.smoke_tests import SmokeTests
from liza.gates.results import file_of, files_of
from liza.languages.runners.fork_server import ServerGone

_PLENTY_OF_RUNS = 10


@dataclass
class Attempt:
    noticed: bool = False
    reason: str = ""  # Of the failure that noticed.
    by_own_test: bool = False
    compiled: bool = True
    effects: set[str] = field(default_factory=set)  # What became of the results that were to be made wrong.


class Unusable(Exception):
    """No test runs on the instrumented code, though no fault is switched on."""

    def __init__(self, output: str) -> None:
        self.output = output


@dataclass
class Witnesses:
    """Which failures count."""

    expected: set[str]  # The tests that passed on this commit, and have never been flaky.
    excluded: set[str]  # Red and flaky ones. It grows by those that fail here without a fault.
    smoke_tests: SmokeTests
    first_files: Collection[str]  # Those that the change touches.
    is_own: Callable[[str], bool]  # Whether the change adds or edits this test.

    def may_judge(self, test: str, fault: Fault) -> bool:
        if test in self.excluded:
            return False
        if fault.judges == "own":
            return self.is_own(test)
        return fault.judges == "all" or test not in self.smoke_tests


class Group:
    def __init__(self, command: Command, only: tuple[str, ...] | None, witnesses: Witnesses) -> None:
        self._command, self._only, self._witnesses = command, only, witnesses
        self._expected = {test for test in witnesses.expected if only is None or file_of(test) in only}
        self._fresh = FreshRuns(command, only, self._expected)
        self._forked: ForkedRuns | None = None
        self._trusted: set[tuple[object, str]] = set()  # Tests that passed again after they had failed for a fault.
        self._attempts: dict[Fault, Attempt] = {}
        self.reached: set[int] = set()
        self.output = ""  # Of the run with no fault.
        self.lost: set[str] = set()  # Tests that the instrumentation itself breaks.

    def start(self, resources: ExitStack, *, may_fork: bool) -> None:
        """The run with no fault, which shows what the tests reach."""
        if may_fork and self._start_forking(resources):
            return
        with self._command.recordings.watching():
            fault_run = self._fresh.run(Fault())
        # A test that runs and fails, as one that reads the source does, is only lost. It must not stop the proof.
        failed = {test for test, reason in fault_run.failures.items() if "::" in test and reason != HUNG}
        if not (fault_run.passed | failed) & self._expected:
            raise Unusable(fault_run.output)
        self.reached = marks_in(fault_run.events)
        self.lost = self._expected - fault_run.passed
        self._expected |= fault_run.passed & self._witnesses.expected  # A runner may run more than it was asked to.
        self._witnesses.excluded |= self.lost
        self.output = fault_run.output

    @property
    def has_every_test(self) -> bool:
        return self._expected == self._witnesses.expected

    def _start_forking(self, resources: ExitStack) -> bool:
        with ExitStack() as server:
            forked = server.enter_context(forking(self._command, self._only))
            if forked is None or not files_of(self._expected) <= files_of(forked.tests):
                return False  # The command starts several runners.
            forked.tests.sort(key=lambda test: file_of(test) not in self._witnesses.first_files)
            try:
                with self._command.recordings.watching():
                    fault_run = forked.run(Fault(), forked.tests)
                lost = [test for test in forked.tests if test in self._expected and test not in fault_run.passed]
                flaky = forked.run(Fault(), lost).passed if lost else set()
            except ServerGone:
                return False
            if not fault_run.passed or set(lost) - flaky:
                return False  # A test needs a thread, say, which a fork does not inherit.
            self._witnesses.excluded |= set(forked.tests) - fault_run.passed
            self.reached = marks_in(fault_run.events) | forked.marks_at_load
            self._forked = forked
            resources.enter_context(server.pop_all())
            return True

    def attempt(self, fault: Fault) -> Attempt:
        """By the tests that reach it."""
        if fault not in self._attempts:
            self._attempts[fault] = self._attempt(fault)
        return self._attempts[fault]

    def _attempt(self, fault: Fault) -> Attempt:
        marks, forked = fault.reached_through, self._forked
        if marks and self.reached.isdisjoint(marks):
            return Attempt()
        if forked is None or not marks:
            return self._in_new_process(fault)
        likeliest_first = sorted(forked.reaching(marks), key=lambda test: not self._witnesses.is_own(test))
        try:
            attempt = self._in_fork(forked, fault, likeliest_first)
        except RunsInstalledCopy:
            return self._in_new_process(fault)
        if attempt.noticed or not attempt.compiled or forked.marks_at_load.isdisjoint(marks):
            return attempt
        return self._in_new_process(fault)  # Loading had run the right code.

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
        may_stop = not self._witnesses.excluded and fault.judges == "all"
        fault_run = self._fresh.run(fault, stop_at_failure=may_stop)
        attempt = self._judged(self._fresh, fault, fault_run, [])
        if may_stop and fault_run.compiled and fault_run.failures and not attempt.noticed:
            return self._judged(self._fresh, fault, self._fresh.run(fault), [])
        return attempt

    def _in_fork(self, forked: ForkedRuns, fault: Fault, candidates: Sequence[str]) -> Attempt:
        tests = [test for test in candidates if self._witnesses.may_judge(test, fault)]
        effects: set[str] = set()
        while tests:
            fault_run = forked.run(fault, tests, stop_at_failure=True)
            ran = [test for test in tests if test in fault_run.passed or test in fault_run.failures]
            attempt = self._judged(forked, fault, fault_run, ran)
            if attempt.noticed or not attempt.compiled:
                return attempt
            effects |= attempt.effects
            # It may have stopped at a failure that does not count.
            tests = tests[tests.index(ran[-1]) + 1 :] if fault_run.failures else []
        return Attempt(effects=effects)

    def _judged(self, runs: FreshRuns | ForkedRuns, fault: Fault, fault_run: FaultRun, ran: list[str]) -> Attempt:
        if not fault_run.compiled:
            return Attempt(compiled=False)
        failures = self._counted(fault, fault_run, is_forked=runs is self._forked)
        steady = self._steady(runs, fault, failures, ran)
        reason = failures[min(steady)] if steady else ""
        by_own_test = any(map(self._witnesses.is_own, steady))
        return Attempt(
            noticed=bool(steady), reason=reason, by_own_test=by_own_test, effects=effects_in(fault_run.events)
        )

    def _counted(self, fault: Fault, fault_run: FaultRun, *, is_forked: bool) -> dict[str, str]:
        witnesses = self._witnesses
        return {
            test: reason
            for test, reason in fault_run.failures.items()
            if witnesses.may_judge(test, fault)
            and (is_forked or test in self._expected)
            and not witnesses.smoke_tests.is_crash_of_one(test, reason)
        }

    def _steady(self, runs: FreshRuns | ForkedRuns, fault: Fault, failed: Collection[str], ran: list[str]) -> set[str]:
        """Those that pass again without the fault. A single failure under a decisive fault must also recur."""
        steady = set(failed)
        if not steady or any((runs, test) in self._trusted for test in steady):
            return steady
        if runs is self._fresh and self._fresh.runs_left < 2:
            return steady  # They passed twice without the fault, and there is no time to ask again.
        has_time_to_repeat = runs is not self._fresh or self._fresh.runs_left > _PLENTY_OF_RUNS
        if fault.marks and len(steady) == 1 and has_time_to_repeat:
            again = runs.run(fault, ran, stop_at_failure=runs is self._fresh)
            steady -= again.passed
        passed = runs.run(Fault(), ran).passed
        self._witnesses.excluded |= set(failed) - steady
        if runs is self._fresh:
            self._witnesses.excluded |= self._expected - passed
            self._trusted |= {(runs, test) for test in passed}
        else:  # In a fork it may have failed only for lack of the tests before it.
            self._trusted |= {(runs, test) for test in steady & passed}
        return steady & passed
