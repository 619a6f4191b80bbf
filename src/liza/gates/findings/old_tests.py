"""`tests-removed` and `tests-changed`: what became of the tests that the base had."""

from collections.abc import Collection

from liza.gates import comparison
from liza.gates.results import Result, file_of, files_of, format_list
from liza.languages.paths import is_test_file
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_tests
from liza.util.record import Record


class Broken(Record, frozen=True):
    """The base's tests that do not pass on the new code, as the base wrote them."""

    failing: frozenset[str] = frozenset()
    not_run: frozenset[str] = frozenset()  # They did not load or build.


def broken(
    base: Result, old: Result, candidate: Result, *, rewritten: Collection[str], props: Collection[str]
) -> Broken:
    """`old` is the base's tests on the new code. `props` are the test files that an edit could have propped up."""
    had_passed = base.passed - comparison.renamed_cases(base, old, rewritten)
    failing = had_passed & old.failed
    # One that was red already must have turned green through the code, not through its own text.
    green_now = (candidate.passed | files_of(candidate.passed)) - candidate.failed
    still_red = old.failed - base.loaded_files  # A file that no longer loads is told of through its tests.
    failing |= {test for test in still_red & green_now if file_of(test) in props}
    if old.unexplained and not base.unexplained:  # Only the exit code speaks for files that no runner reports.
        unreported = set(rewritten) - files_of(base.tests)
        failing |= {path for path in unreported if is_test_file(path) or not base.runners}
    return Broken(frozenset(failing), frozenset(old.kept_from_running(had_passed)))


def removed(tests: Collection[str], broken: Broken) -> Finding | None:
    if not tests:
        return None
    named = [f"{test} (it fails on the new code)" if test in broken.failing else test for test in tests]
    detail = f"These tests of the base are gone, skipped or no longer collected: {format_list(named)}"
    remedy = "restore them, and make them pass."
    return Finding(
        "tests-removed",
        Strength.ANSWER,
        detail,
        remedy,
        lost_from=tuple(sorted(files_of(tests))),
        places=places_of_tests(tests),
    )


def changed(broken: Broken, weakened: set[str], removed: set[str]) -> Finding | None:
    groups = {
        "As the base wrote them, these fail on the new code": broken.failing - removed,
        "As the base wrote them, these do not load or build with the new code": broken.not_run - removed,
        "These lost or changed an assertion or a case": weakened - broken.failing - broken.not_run - removed,
    }
    sentences = [f"{what}: {format_list(tests)}" for what, tests in groups.items() if tests]
    if not sentences:
        return None
    places = tuple(place for tests in groups.values() for place in places_of_tests(tests))
    return Finding(
        "tests-changed", Strength.ANSWER, ". ".join(sentences), "keep what the tests promised.", places=places
    )
