"""Comparing a run on the base with a run on a change. No clock, disk or git."""

import re
from collections import Counter
from collections.abc import Collection

from liza.gates.results import Result, file_of, files_of


def new_failures(base: Result, candidate: Result, changed: Collection[str]) -> set[str]:
    """The failures that the base does not share."""
    # A file that did not load on the base hid its tests there, so they cannot be held to have passed.
    unloaded_and_untouched = base.failed - set(changed)

    def was_hidden(test: str) -> bool:
        return file_of(test) in unloaded_and_untouched and test not in base.tests

    new = {test for test in candidate.failed - base.failed if not was_hidden(test)}
    return new | got_worse(base, candidate)


def got_worse(base: Result, candidate: Result) -> set[str]:
    """Tests that are red on the base, and in which more subtests or namesakes now fail, or one that passed there."""

    def is_worse(test: str) -> bool:
        # A label that only one run has says nothing, since it may hold a time or an address.
        broken = base.subtests_having(test, "passed") & candidate.subtests_having(test, "failed")
        return bool(broken) or candidate.times_failed(test) > base.times_failed(test)

    return set(filter(is_worse, candidate.failed & base.failed))


def files_that_exited_early(base: Result, candidate: Result, changed: Collection[str]) -> set[str]:
    """Untouched test files that had tests, and whose process now ends with success before it reports one."""
    return (set(candidate.exited_early) & files_of(base.passed)) - set(changed)


def renamed_cases(base: Result, candidate: Result, rewritten: Collection[str]) -> set[str]:
    """The old and new names of cases that are named after a time or a random value.

    In a file that was `rewritten`, a case with other digits may well be another case.
    """
    old = base.passed - candidate.tests.keys()
    new = candidate.passed - base.tests.keys()
    old_counts = Counter(map(_without_digits, old))
    new_counts = Counter(map(_without_digits, new))
    matched = {test for test in old | new if old_counts[_without_digits(test)] == new_counts[_without_digits(test)]}
    return {test for test in matched if file_of(test) not in rewritten}


def _without_digits(test: str) -> str:
    file, _, name = test.partition("::")
    return f"{file}::{re.sub(r'[0-9a-fA-F]+', '#', name)}"


def lost_tests(base: Result, candidate: Result, changed: Collection[str], rewritten: Collection[str]) -> set[str]:
    """The tests that passed on the base, or failed there in a file that has changed, and now neither pass nor fail."""
    red_and_touched = {test for test in base.failed if "::" in test and file_of(test) in changed}
    gone = (base.passed | red_and_touched) - candidate.passed - candidate.failed
    gone -= renamed_cases(base, candidate, rewritten)
    unloaded = candidate.failed  # A file that fails as a whole is a failure, and is reported as one.
    return {test for test in gone if file_of(test) not in unloaded}


def turned_green(base: Result, candidate: Result) -> bool:
    """Whether a test passes that failed on the base, or whose file did not load there."""
    passing = candidate.passed | files_of(candidate.passed)
    return bool(passing & base.failed)


def only_repeats_the_suite(base: Result, other: Result, changed: Collection[str]) -> bool:
    """Whether another command merely runs the suite again, and fails only where the base does."""
    does_more = bool(re.search(r"[;&|]", other.command))
    if not other.failed or other.timed_out or does_more:
        return False
    names_a_failing_file = any(file.rpartition("/")[2] in other.command for file in files_of(other.failed))
    ran_the_suite = bool(base.passed) and base.passed <= other.passed
    return ran_the_suite and not names_a_failing_file and not new_failures(base, other, changed)
