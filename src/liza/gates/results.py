"""What one run of a command showed."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from liza.util.record import Record

Outcome = Literal["passed", "flaky", "skipped", "failed"]
_NO_TESTS = 5  # The exit code of pytest, and of unittest since Python 3.12.
_NONE_FOUND = re.compile(r"no tests ran|NO TESTS RAN|No test(s| files) found")
_LISTED = 20


class Result(Record, frozen=True):
    command: str = ""
    code: int = 0
    duration: float = 0
    ending: str = ""
    tail: str = ""
    timed_out: bool = False
    runners: tuple[str, ...] = ()  # Those that reported each test. With none, only the exit code speaks.
    tests: dict[str, Outcome] = {}  # By `file::name`. A file that could not be loaded stands for its tests.
    only: tuple[str, ...] | None = None  # The files that it was narrowed to.
    cut_short: bool = False  # The runner gave up at a failure.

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
        said_so = _NONE_FOUND.search(self.tail) and "ERROR" not in self.tail  # Behind make, the exit code is lost.
        no_tests = not self.tests and (said_so or (self.code == _NO_TESTS and self.runners))
        return self.timed_out or (self.code != 0 and not self.failed and not no_tests)

    def covers(self, test: str) -> bool:
        return self.only is None or file_of(test) in self.only

    def breaks(self, test: str) -> bool:
        """The test failed here, or a failure kept it from running."""
        return self.tests[test] == "failed" if test in self.tests else self.code != 0 and self.covers(test)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def files_of(tests: Iterable[str]) -> set[str]:
    return set(map(file_of, tests))


def format_list(names: Collection[str]) -> str:
    more = f", and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(sorted(names)[:_LISTED]) + more
