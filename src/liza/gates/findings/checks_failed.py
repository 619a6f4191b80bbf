"""`checks-failed`: a command fails on the change, and not only where it fails on the base."""

from collections.abc import Collection

from liza.gates import comparison
from liza.gates.results import Result, format_list
from liza.model.evidence import Cause, Finding, checks_failed
from liza.model.places import places_mentioned_in, places_of_files, places_of_tests
from liza.model.wording import Wording

_TOO_SLOW = "end what hangs; if it is only slow, the setting check_timeout must be raised."
_NO_REPORT = "let the test runner run to its end; a new runner needs the setting test_cmd or junit_xml."


def of_suite(base: Result, candidate: Result, changed: Collection[str], *, owes_report: bool) -> Finding | None:
    failures = comparison.new_failures(base, candidate, changed)
    if failures or candidate.unexplained:
        return of_command(candidate, failures)
    base_was_green = bool(base.command) and base.code == 0
    if candidate.code != 0 and not candidate.runners and base_was_green:
        return of_command(candidate)  # It found no tests, where the base had some.
    exited_early = comparison.files_that_exited_early(base, candidate, changed)
    if exited_early:
        return _no_report(candidate, f"the tests in {format_list(exited_early)}", exited_early)
    if owes_report and not candidate.runners:
        return _no_report(candidate, "its tests")
    return None


def of_command(result: Result, tests: Collection[str] = (), cause: Cause = Cause.TESTS) -> Finding:
    failing = f" Failing: {format_list(tests)}" if tests else ""
    detail = f"`{result.command}` {result.ending}.{failing}\n{result.tail}".strip()
    places = places_mentioned_in(result.command, result.tail)
    if result.timed_out:
        return checks_failed(Cause.TIMEOUT, detail, _TOO_SLOW, tests, places)
    return checks_failed(cause, detail, "make it pass.", tests, places)


def of_missed_floor(result: Result) -> Finding:
    detail = f"`{result.command}` finds too little coverage, which it does not on the base.\n{result.missed_floor}"
    return checks_failed(
        Cause.TESTS, detail, "add tests for the new code.", places=places_mentioned_in(result.missed_floor)
    )


def of_setup(problem: str, wording: Wording) -> Finding:
    another = wording.setting("post_worktree_cmd", "'COMMAND'")
    return checks_failed(
        Cause.SETUP, problem, f"fix it, or name another: {another}", places=places_mentioned_in(problem)
    )


def of_lost_tests(lost: Collection[str]) -> Finding:
    detail = f"These ran before the merge and no longer do, which no reviewer accepted: {format_list(lost)}"
    return checks_failed(
        Cause.TESTS_LOST, detail, "make them run, or submit again and explain.", places=places_of_tests(lost)
    )


def _no_report(result: Result, missing: str, files: Collection[str] = ()) -> Finding:
    detail = f"`{result.command}` exited with 0 and wrote no report of {missing}.\n{result.tail}".strip()
    places = places_of_files(files) + places_mentioned_in(result.command, result.tail)
    return checks_failed(Cause.NO_REPORT, detail, _NO_REPORT, places=places)
