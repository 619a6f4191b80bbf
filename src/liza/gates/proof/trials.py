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
from liza.gates.proof.group import Attempt, Group, Unusable, Witnesses
from liza.gates.proof.instrumented import Fault, InstrumentedCode
from liza.gates.proof.recordings import Recordings
from liza.gates.proof.runs import Command, OutOfTime
from liza.gates.proof.smoke_tests import SmokeTests
from liza.gates.proof.targets import Targets
from liza.gates.results import Result, files_of
from liza.gates.run_cache import RunCache
from liza.languages.faults.changed import ChangedFunction
from liza.languages.registry import language_of
from liza.languages.runners.fork_server import ServerGone
from liza.languages.runners.registry import RUNNERS

_QUICK_SUITE = 2.0  # Seconds. Running a part of such a suite saves less than a second start costs.
_MOST_REPAIRS = 2


class Trials:
    """Made by `on_commit`. Any method that runs tests may raise `OutOfTime`."""

    def __init__(self, command: Command, suite: Result, targets: Targets, witnesses: Witnesses) -> None:
        self._command, self._suite, self._targets, self._witnesses = command, suite, targets, witnesses
        self._waiting = _groups_of_files(suite, witnesses.first_files, command.tracked)
        self._groups: list[Group] = []
        self.resources = ExitStack()
        self._only_first_group = False
        self._noticed: dict[Fault, Attempt] = {}
        obstacles = {item: item.source.faults.obstacle(item.function) for item in targets.functions}
        self.left_out = {item: why for item, why in obstacles.items() if why}

    @property
    def seconds_left(self) -> float:
        return self._command.seconds_left

    @property
    def lost_tests(self) -> set[str]:
        return {test for group in self._groups for test in group.lost}

    def start(self) -> None:
        """Raises `Unusable`. A function that does not compile once it is instrumented is left out."""
        for repairs_left in range(_MOST_REPAIRS, -1, -1):
            self._command.code.write(without=self.left_out)
            try:
                group = self._started(self._waiting[0])
                blamed = self._blamed_by(group.output) if group.lost else []
            except Unusable as failure:
                blamed = self._blamed_by(failure.output) or self._may_break_callers()
                if not blamed or not repairs_left:
                    raise
            if not blamed or not repairs_left:
                break
            self._witnesses.excluded -= self._witnesses.expected
            self.left_out |= dict.fromkeys(blamed, "it does not compile with a fault")
        self._groups.append(group)
        self._waiting = [] if group.has_every_test else self._waiting[1:]

    def _started(self, only: tuple[str, ...] | None) -> Group:
        group = Group(self._command, only, self._witnesses)
        group.start(self.resources, may_fork=self._may_fork())
        return group

    def _may_fork(self) -> bool:
        runners = [runner for runner in RUNNERS if runner.name in self._suite.runners]
        of_files = (language_of(file.source.path) for file in self._targets.files)
        languages = {language.name for language in of_files if language}
        return len(runners) == 1 and runners[0].can_fork and languages == {runners[0].language}

    def _blamed_by(self, output: str) -> list[ChangedFunction]:
        blamed = []
        for item in self._targets.functions:
            name = re.escape(item.source.path.rpartition("/")[2])
            lines = {int(line) - 1 for line in re.findall(rf"\b{name}:(\d+):\d+", output)}
            place = item.function.node.range()
            if item not in self.left_out and any(place.start.line <= line <= place.end.line for line in lines):
                blamed.append(item)
        return blamed

    def _may_break_callers(self) -> list[ChangedFunction]:
        functions = [item for item in self._targets.functions if item not in self.left_out]
        return [item for item in functions if item.source.faults.may_break_callers(item.function)]

    @contextmanager
    def only_touched_tests(self) -> Iterator[None]:
        self._only_first_group = True
        try:
            yield
        finally:
            self._only_first_group = False

    def _each_group(self) -> Iterator[Group]:
        if self._only_first_group:
            yield self._groups[0]
            return
        yield from self._groups
        while self._waiting:
            if self._suite.duration > self.seconds_left:
                raise OutOfTime
            self._groups.append(self._started(self._waiting[0]))
            del self._waiting[0]
            yield self._groups[-1]
        if self._suite.only is not None:
            raise OutOfTime  # A quick command has stood in for a suite that takes too long.

    def is_slow_to_try(self, mark: int | None) -> bool:
        return mark is None or self._groups[0].needs_new_process(mark)

    def is_reached(self, mark: int) -> bool:
        return any(mark in group.reached for group in self._each_group())

    def attempt(self, fault: Fault) -> Attempt:
        """A mutant is given as `Fault(mutant=...)`."""
        joined = Attempt()
        with _server_ends_with_the_budget():
            for group in self._each_group():
                attempt = group.attempt(fault)
                if attempt.noticed:
                    self._noticed[fault] = attempt
                if attempt.noticed or not attempt.compiled:
                    return attempt
                joined.effects |= attempt.effects
        return joined

    def was_noticed(self, fault: Fault) -> bool:
        """In an earlier attempt."""
        return fault in self._noticed

    def own_tests_notice_nothing(self) -> bool:
        """Whether the change adds or edits tests, and only other tests fail under the faults tried so far."""
        witnesses = self._witnesses
        if not any(map(witnesses.is_own, witnesses.expected)):
            return False
        if any(attempt.by_own_test for attempt in self._noticed.values()):
            return False
        # A run that stopped at the first failure may not have come to them.
        with self.only_touched_tests():
            return not any(self.attempt(fault._replace(judges="own")).noticed for fault in list(self._noticed))

    def is_noticed_by_any_test(self, fault: Fault) -> bool:
        with _server_ends_with_the_budget():
            return any(group.is_noticed_by_any_test(fault) for group in self._groups)


@contextmanager
def on_commit(runs: RunCache, change: Change, suite: Result, targets: Targets, *, budget: float) -> Iterator[Trials]:
    """`suite` is a run of the tests on the change's commit. Raises `OutOfTime` or `Unusable`."""
    tracked = runs.checkouts.files(change.commit)
    excluded = suite.failed | suite.having("flaky") | runs.known_flaky()
    witnesses = Witnesses(
        expected=suite.passed - excluded if suite.runners else {""},
        excluded=excluded,
        smoke_tests=SmokeTests(runs.checkouts.project(change.commit).text),
        first_files=files_of(suite.passed).intersection(change.paths),
        is_own=cache(partial(is_edited, change)),
    )
    with runs.checkout_for_tests(change.commit) as checkout:
        code = InstrumentedCode(checkout.path, targets.files)
        text = _with_build(suite.command, runs.setup_of(change.commit), checkout, tracked)
        recordings = Recordings(checkout, partial(runs.checkouts.repo.read, change.commit))
        command = Command(checkout, tracked, text, code, recordings, time.monotonic() + budget, suite.duration)
        trials = Trials(command, suite, targets, witnesses)
        try:
            with trials.resources:
                trials.start()
                yield trials
        finally:
            code.restore()


def _with_build(command: str, setup: str | None, checkout: Checkout, tracked: Collection[str]) -> str:
    """Where the tests run what setup built from the sources, a fault takes effect only after another setup."""
    if setup and products.come_from_sources(checkout.path, checkout.private.untracked(), tracked):
        return f"({setup}) && {command}"
    return command


def _groups_of_files(suite: Result, touched: Collection[str], tracked: Collection[str]) -> list[tuple[str, ...] | None]:
    if suite.only is not None:
        return [suite.only]
    others = files_of(suite.passed).difference(touched)
    can_be_split = suite.can_narrow and touched and others and all(file in tracked for file in others)
    if can_be_split and suite.duration > _QUICK_SUITE:
        return [tuple(sorted(touched)), tuple(sorted(others))]
    return [None]


@contextmanager
def _server_ends_with_the_budget() -> Iterator[None]:
    try:
        yield
    except ServerGone as error:
        raise OutOfTime from error
