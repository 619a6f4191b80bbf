"""Trying faults on a commit: first by the test files that the change touches, and then by the rest."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial

from liza.checkouts import products
from liza.checkouts.checkout import Checkout
from liza.gates.change import Change
from liza.gates.edited_tests import is_edited
from liza.gates.proof.counted_tests import CountedTests
from liza.gates.proof.file_group import Attempt, FileGroup, NoTestRuns
from liza.gates.proof.instrumented import Fault, InstrumentedCode
from liza.gates.proof.runs import WHOLE_COMMAND, Command, OutOfTime
from liza.gates.proof.smoke_tests import SmokeTests
from liza.gates.proof.targets import Targets
from liza.gates.proof.written_snapshots import WrittenSnapshots
from liza.gates.results import Result, files_of
from liza.gates.run_cache import RunCache
from liza.languages.faults.changed import ChangedFunction
from liza.languages.faults.nodes import last_line_of, line_of
from liza.languages.registry import language_of
from liza.languages.runners.fork_server import ServerGone
from liza.languages.runners.registry import RUNNERS

_QUICK_SUITE = 2.0  # Seconds. Running a part of such a suite saves less than a second start costs.
_MOST_REPAIRS = 2  # Further starts, each without the functions that did not compile.


class FaultTester:
    """Made by `on_commit`. Any method that runs tests may raise `OutOfTime`."""

    def __init__(self, command: Command, suite: Result, targets: Targets, counted: CountedTests) -> None:
        self._command = command
        self._suite = suite
        self._targets = targets
        self._counted = counted
        self._unstarted = _groups_of_files(suite, counted.touched_files, command.tracked)
        self._groups: list[FileGroup] = []
        self.resources = ExitStack()
        self._only_first_group = False
        self._noticed: dict[Fault, Attempt] = {}
        obstacles = {changed: changed.source.faults.obstacle(changed.function) for changed in targets.functions}
        self.left_out = {changed: why for changed, why in obstacles.items() if why}  # Not instrumented, and why.

    @property
    def lost_tests(self) -> set[str]:
        return {test for group in self._groups for test in group.lost}

    def start(self) -> None:
        """Run the first group with no fault, leaving out functions that then do not compile. Raises `NoTestRuns`."""
        for repairs_left in range(_MOST_REPAIRS, -1, -1):
            self._command.code.write(without=self.left_out)
            try:
                group = self._start_group(self._unstarted[0])
                blamed = self._named_in_errors(group.output) if group.lost else []
            except NoTestRuns as failure:
                blamed = self._named_in_errors(failure.output) or self._may_break_callers()
                if not blamed or not repairs_left:
                    raise
            if not blamed or not repairs_left:
                break
            self._counted.excluded -= self._counted.expected
            self.left_out |= dict.fromkeys(blamed, "it does not compile with a fault")
        self._groups.append(group)
        self._unstarted = [] if group.has_every_test else self._unstarted[1:]

    def _start_group(self, only: tuple[str, ...] | None) -> FileGroup:
        group = FileGroup(self._command, only, self._counted)
        group.start(self.resources, may_fork=self._may_fork())
        return group

    def _may_fork(self) -> bool:
        runners = [runner for runner in RUNNERS if runner.name in self._suite.runners]
        of_files = (language_of(file.source.path) for file in self._targets.files)
        languages = {language.name for language in of_files if language}
        return len(runners) == 1 and runners[0].can_fork and languages == {runners[0].language}

    def _named_in_errors(self, output: str) -> list[ChangedFunction]:
        """The instrumented functions at which the output points, as a compiler does with `FILE:LINE:COLUMN`."""
        named = []
        for changed in self._instrumented():
            name = re.escape(changed.source.path.rpartition("/")[2])
            lines = map(int, re.findall(rf"\b{name}:(\d+):\d+", output))
            node = changed.function.node
            if any(line_of(node) <= line <= last_line_of(node) for line in lines):
                named.append(changed)
        return named

    def _may_break_callers(self) -> list[ChangedFunction]:
        functions = self._instrumented()
        return [changed for changed in functions if changed.source.faults.may_break_callers(changed.function)]

    def _instrumented(self) -> list[ChangedFunction]:
        return [changed for changed in self._targets.functions if changed not in self.left_out]

    @contextmanager
    def only_touched_tests(self) -> Iterator[None]:
        self._only_first_group = True
        try:
            yield
        finally:
            self._only_first_group = False

    def _each_group(self) -> Iterator[FileGroup]:
        """A group is started only when the caller comes to it."""
        if self._only_first_group:
            yield self._groups[0]
            return
        yield from self._groups
        while self._unstarted:
            if self._suite.duration > self._command.seconds_left:
                raise OutOfTime
            self._groups.append(self._start_group(self._unstarted[0]))
            del self._unstarted[0]
            yield self._groups[-1]
        if self._suite.only is not None:
            raise OutOfTime  # A quick command has stood in for a suite that takes too long.

    def is_slow_to_try(self, mark: int | None) -> bool:
        return mark is None or self._groups[0].needs_new_process(mark)

    def is_reached(self, mark: int) -> bool:
        return any(mark in group.reached for group in self._each_group())

    def attempt(self, fault: Fault) -> Attempt:
        """Run each group under the fault until one notices it. A mutant is given as `Fault(mutant=...)`."""
        joined = Attempt()
        with _server_gone_as_out_of_time():
            for group in self._each_group():
                attempt = group.attempt(fault)
                if attempt.noticed:
                    self._noticed[fault] = attempt
                if attempt.is_final:
                    return attempt
                joined.effects |= attempt.effects
        return joined

    def was_noticed(self, fault: Fault) -> bool:
        """Whether an earlier attempt noticed it. This runs nothing."""
        return fault in self._noticed

    def own_tests_notice_nothing(self) -> bool:
        """Whether the change adds or edits tests, and only other tests fail under the faults tried so far."""
        counted = self._counted
        if not any(map(counted.is_own, counted.expected)):
            return False
        if any(attempt.by_own_test for attempt in self._noticed.values()):
            return False
        # A run that stopped at the first failure may not have come to them.
        with self.only_touched_tests():
            return not any(self.attempt(fault._replace(counts="own")).noticed for fault in list(self._noticed))

    def is_noticed_by_any_test(self, fault: Fault) -> bool:
        with _server_gone_as_out_of_time():
            return any(group.is_noticed_by_any_test(fault) for group in self._groups)


@contextmanager
def on_commit(
    runs: RunCache, change: Change, suite: Result, targets: Targets, *, budget: float
) -> Iterator[FaultTester]:
    """`suite` is a run of the tests on the change's commit. Raises `OutOfTime` or `NoTestRuns`."""
    tracked = runs.checkouts.files(change.commit)
    excluded = suite.failed | suite.having("flaky") | runs.known_flaky()
    counted = CountedTests(
        expected=suite.passed - excluded if suite.runners else {WHOLE_COMMAND},
        excluded=excluded,
        smoke_tests=SmokeTests(runs.checkouts.project(change.commit).text),
        touched_files=files_of(suite.passed).intersection(change.paths),
        is_own=cache(partial(is_edited, change)),
    )
    with runs.checkout_for_tests(change.commit) as checkout:
        code = InstrumentedCode(checkout.path, targets.files)
        text = _with_build(suite.command, runs.setup_of(change.commit), checkout, tracked)
        snapshots = WrittenSnapshots(checkout, partial(runs.checkouts.repo.read, change.commit))
        command = Command(checkout, tracked, text, code, snapshots, time.monotonic() + budget, suite.duration)
        tester = FaultTester(command, suite, targets, counted)
        try:
            with tester.resources:
                tester.start()
                yield tester
        finally:
            code.restore()


def _with_build(command: str, setup: str | None, checkout: Checkout, tracked: Collection[str]) -> str:
    """Where the tests run what setup built from the sources, a fault takes effect only after another setup."""
    if setup and products.come_from_sources(checkout.path, checkout.private.untracked(), tracked):
        return f"({setup}) && {command}"
    return command


def _groups_of_files(suite: Result, touched: Collection[str], tracked: Collection[str]) -> list[tuple[str, ...] | None]:
    """In the order in which they run. None is the whole suite."""
    if suite.only is not None:
        return [suite.only]
    others = files_of(suite.passed).difference(touched)
    can_be_split = suite.can_narrow and touched and others and all(file in tracked for file in others)
    if can_be_split and suite.duration > _QUICK_SUITE:
        return [tuple(sorted(touched)), tuple(sorted(others))]
    return [None]


@contextmanager
def _server_gone_as_out_of_time() -> Iterator[None]:
    """The command that holds a fork server is given the rest of the budget, and then ended."""
    try:
        yield
    except ServerGone as error:
        raise OutOfTime from error
