"""`already-failing` and `flaky`: failures that are held against no task."""

from liza.gates.results import Result, format_list
from liza.model.evidence import Finding, Strength


def already_failing(result: Result) -> Finding | None:
    """For a result whose failures the base shares."""
    if not result.failed:
        return None
    detail = f"These fail on the base, so they are held against no task: {format_list(result.failed)}."
    if result.cut_short or "&&" in result.command:
        detail += " What the command runs after them did not run."
    remedy = "if they pass in your own checkout, test_cmd or post_worktree_cmd needs correcting."
    return Finding("already-failing", Strength.NOTE, detail, remedy)


def flaky(result: Result) -> Finding | None:
    if result.passed_on_retry:
        return Finding("flaky", Strength.NOTE, f"`{result.command}` failed, and passed when run again.")
    tests = result.having("flaky")
    if not tests:
        return None
    return Finding("flaky", Strength.NOTE, f"These failed, and passed when run again: {format_list(tests)}")
