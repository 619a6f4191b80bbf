"""`already-failing`, `flaky` and `failure-may-be-hidden`: failures that are held against no task."""

from liza.gates.results import Result, format_list
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_tests


def already_failing(result: Result) -> Finding | None:
    """For a result whose failures the base shares."""
    if not result.failed:
        return None
    detail = f"These fail on the base, so they are held against no change: {format_list(result.failed)}."
    if result.cut_short:
        detail += " The runner gave up at a failure, so the tests after it did not run."
    remedy = "if they pass in your own checkout, test_cmd or post_worktree_cmd needs correcting."
    return Finding("already-failing", Strength.NOTE, detail, remedy, places=places_of_tests(result.failed))


def hides_other_steps(result: Result) -> Finding:
    detail = (
        f"`{result.command}` fails on tests that are not held against this change, and does not pass without them."
        " Its exit code therefore says nothing of its other steps, such as a linter."
    )
    return Finding("failure-may-be-hidden", Strength.ANSWER, detail, "run those steps, and say what they showed.")


def flaky(result: Result) -> Finding | None:
    if result.passed_on_retry:
        return Finding("flaky", Strength.NOTE, f"`{result.command}` failed, and passed when run again.")
    tests = result.having("flaky")
    if not tests:
        return None
    detail = f"These failed, and passed when run again: {format_list(tests)}"
    return Finding("flaky", Strength.NOTE, detail, places=places_of_tests(tests))
