"""`no-red-test`, `red-test-presumed` and `untested`: whether a test fails without the change."""

from collections.abc import Collection

from liza.gates.results import Result, format_list
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_files


def seen_failing(without_code: Result, tests: set[str], *, has_unreported_tests: bool) -> bool:
    """Whether one of these tests, which pass now, does not on the base's code."""
    if without_code.unexplained and has_unreported_tests:
        return True  # Only the exit code speaks for them.
    if without_code.unexplained and without_code.runners and not without_code.timed_out:
        return False  # The runner saw no test fail, so something else did: a floor on coverage, say.
    return bool(tests & without_code.failed or without_code.kept_from_running(tests))


def missing(code: Collection[str]) -> Finding:
    detail = f"Code changed, and no test fails on the base and passes now: {format_list(code)}"
    return Finding(
        "no-red-test",
        Strength.ANSWER,
        detail,
        "add a test that fails without your change.",
        places=places_of_files(code),
    )


def presumed(why: str) -> Finding:
    detail = f"No new test was seen to fail without the change; that is only presumed, because {why}."
    return Finding("red-test-presumed", Strength.NOTE, detail)


def untested(code: Collection[str]) -> Finding:
    detail = f"Code changed, and the project has no test command for it: {format_list(code)}"
    return Finding(
        "untested",
        Strength.ANSWER,
        detail,
        "add tests that the language's usual runner finds.",
        places=places_of_files(code),
    )
