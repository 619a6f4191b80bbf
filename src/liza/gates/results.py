"""What one run of a command showed."""

from collections.abc import Collection, Iterable

from liza.languages.runners.base import Outcome
from liza.util.record import Record
from liza.util.text import shortened_list

_LISTED = 20


class Result(Record, frozen=True):
    command: str = ""  # Empty for a run that was not made.
    code: int = 0
    duration: float = 0
    ending: str = ""
    tail: str = ""
    timed_out: bool = False
    runners: tuple[str, ...] = ()  # Those that reported each test. With none, only the exit code speaks.
    tests: dict[str, Outcome] = {}  # By `file::name`. A file that could not be loaded stands for its tests.
    only: tuple[str, ...] | None = None  # The files that it was narrowed to.
    cut_short: bool = False  # The runner gave up at a failure.
    reasons: dict[str, str] = {}  # Why a test was skipped or failed, where its runner said.
    no_tests: bool = False  # The runner said that it found none.
    can_narrow: bool = False  # The command can be made to run some files only.
    shares_process: bool = False  # One test file can patch what the others see.
    passed_on_retry: bool = False  # With no per-test results: it failed, and passed when it was run again.
    options_refused: bool = False  # The runner would not be asked for a report, so the command ran as typed.
    exit_code_is_presumed: bool = False  # Every run had a flaky failure, and each test passed in some.
    missed_floor: str = ""  # The line that says that coverage is below the project's floor.
    exited_early: tuple[str, ...] = ()  # Files whose process ended with success before it reported a test.
    failure_counts: dict[str, int] = {}  # Where several failed under one name, as the subtests of a table do.
    subtests: dict[str, dict[str, Outcome]] = {}  # Of the tests that failed, by their labels, where the runner said.

    def times_failed(self, test: str) -> int:
        return self.failure_counts.get(test, 1)

    def subtests_having(self, test: str, outcome: Outcome) -> set[str]:
        return {label for label, found in self.subtests.get(test, {}).items() if found == outcome}

    def having(self, *outcomes: Outcome) -> set[str]:
        return {name for name, outcome in self.tests.items() if outcome in outcomes}

    @property
    def passed(self) -> set[str]:
        return self.having("passed", "flaky")

    @property
    def failed(self) -> set[str]:
        return self.having("failed")

    @property
    def unexplained(self) -> bool:
        """It failed, and no test accounts for that."""
        return self.timed_out or (self.code != 0 and not self.failed and not self.no_tests)

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out and not self.failed

    @property
    def loaded_files(self) -> set[str]:
        """Those from which a test was reported by name."""
        return files_of(test for test in self.tests if "::" in test)

    def covers(self, test: str) -> bool:
        return self.only is None or file_of(test) in self.only

    def kept_from_running(self, tests: Iterable[str]) -> set[str]:
        """Those that have no result because something failed first: their file, a build, or an earlier test."""
        if self.code == 0:
            return set()
        missing = {test for test in tests if test not in self.tests and self.covers(test)}
        if self.cut_short:
            return missing
        ran_to_the_end = self.loaded_files - self.failed
        return {test for test in missing if file_of(test) not in ran_to_the_end}


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(tests: Iterable[str]) -> set[str]:
    return set(map(file_of, tests))


def format_list(names: Collection[str]) -> str:
    return ", ".join(shortened_list(sorted(names), _LISTED))
