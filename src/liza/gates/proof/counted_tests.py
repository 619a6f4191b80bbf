"""The tests whose failure counts as noticing a fault."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from liza.gates.proof.instrumented import Fault
from liza.gates.proof.smoke_tests import SmokeTests


@dataclass
class CountedTests:
    expected: set[str]  # The tests that passed on this commit, and have never been flaky.
    excluded: set[str]  # Red and flaky ones. It grows by those that fail here without a fault.
    smoke_tests: SmokeTests
    touched_files: Collection[str]  # The test files that the change touches.
    is_own: Callable[[str], bool]  # Whether the change adds or edits this test.

    def includes(self, test: str, fault: Fault) -> bool:
        if test in self.excluded:
            return False
        if fault.counts == "own":
            return self.is_own(test)
        return fault.counts == "all" or test not in self.smoke_tests

    def failures_among(self, failures: dict[str, str], fault: Fault) -> dict[str, str]:
        """Those that count, with their reasons."""
        return {
            test: reason
            for test, reason in failures.items()
            if self.includes(test, fault) and not self.smoke_tests.is_crash_of_one(test, reason)
        }
