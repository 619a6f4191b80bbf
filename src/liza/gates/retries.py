"""Telling a flaky test from a broken one, by running it again. No disk or git."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from liza.gates.results import Result, files_of
from liza.languages.runners.base import Outcome

# A test that fails one time in five is then taken for broken in one run of 3,000, or of 2 million once it is known.
_RETRIES = 4
_RETRIES_OF_KNOWN_FLAKY = 8
_BUDGET = 120  # Seconds of retries, after which only a test that is known as flaky gets another.

RunAgain = Callable[[Collection[str] | None], Result]  # Takes the files to run, or None to run as the first time.


def retry_failures(
    first: Result, to_retry: Collection[str], known_flaky: Collection[str], run_again: RunAgain
) -> Result:
    """The first result, in which each failure of `to_retry` that passes in another such run has become flaky."""
    if not first.runners:
        return _settle_by_exit_code(first, known_flaky, run_again)
    candidates = set(to_retry)
    narrowed: list[Result] = []
    if first.can_narrow and not first.cut_short:
        narrowed = _until_passed(candidates, known_flaky, lambda tests: run_again(files_of(tests)))
        candidates &= _passed_in(narrowed)
    whole = [result for result in narrowed if result.only == first.only]
    # A test may pass only when it runs alone, so it must pass among the others too.
    whole += _until_passed(candidates - _passed_in(whole), known_flaky, lambda tests: run_again(None))
    duration = first.duration + sum(result.duration for result in whole)
    runs = [first, *narrowed, *whole]
    counts = {test: _fewest_failures(test, runs) for test in first.failure_counts}
    subtests = {test: _settled_subtests(test, first, runs) for test in first.subtests}
    return replace(_joined(first, whole, set(to_retry)), duration=duration, failure_counts=counts, subtests=subtests)


def _fewest_failures(test: str, results: list[Result]) -> int:
    """A test that stays red may have a flaky subtest too."""
    return min(result.times_failed(test) for result in results if test in result.failed)


def _settled_subtests(test: str, first: Result, runs: list[Result]) -> dict[str, Outcome]:
    """Those of the first run. One that passed in some run and failed in another is flaky."""
    passed = {label for run in runs for label in run.subtests_having(test, "passed")}
    failed = {label for run in runs for label in run.subtests_having(test, "failed")}
    flaky = passed & failed
    return {label: "flaky" if label in flaky else outcome for label, outcome in first.subtests[test].items()}


def _settle_by_exit_code(first: Result, known_flaky: Collection[str], run_again: RunAgain) -> Result:
    """Each retry costs the whole command, so there is only one until the command has been seen to be flaky."""
    duration = first.duration
    for _ in range(_RETRIES_OF_KNOWN_FLAKY if first.command in known_flaky else 1):
        last = run_again(None)
        duration += last.duration
        if last.ok or last.timed_out:
            break
    return replace(last, duration=duration, passed_on_retry=last.ok)


def _until_passed(tests: set[str], known_flaky: Collection[str], run: Callable[[set[str]], Result]) -> list[Result]:
    results: list[Result] = []
    failing = tests
    while failing:
        results.append(run(failing))
        if results[-1].timed_out:
            break
        failing = {test for test in failing - results[-1].passed if _gets_another_try(test, results, known_flaky)}
    return results


def _gets_another_try(test: str, retries: list[Result], known_flaky: Collection[str]) -> bool:
    if test in known_flaky:
        return len(retries) < _RETRIES_OF_KNOWN_FLAKY
    did_not_load = "::" not in test
    is_over_budget = sum(result.duration for result in retries) > _BUDGET
    return len(retries) < _RETRIES and not did_not_load and not is_over_budget


def _passed_in(results: list[Result]) -> set[str]:
    return {test for result in results for test in result.passed}


def _joined(first: Result, repeats: list[Result], to_retry: set[str]) -> Result:
    tests: dict[str, Outcome] = {}
    for result in (*repeats, first):
        tests |= result.tests  # A repeat may reach tests that the first failure kept from running.
    passed = _passed_in([first, *repeats])
    failed_once = to_retry.union(*(result.failed for result in repeats))
    flaky: dict[str, Outcome] = dict.fromkeys(failed_once & passed, "flaky")
    joined = replace(first, tests=tests | flaky)
    if joined.failed or not repeats:
        return joined
    without_failures = [result for result in repeats if not result.failed]
    if not without_failures:
        # Each run had some flaky failure, so no exit code has spoken for the command's other steps.
        return replace(joined, code=0, cut_short=False, exit_code_is_presumed=True)
    last = without_failures[-1]
    return replace(
        joined, code=last.code, ending=last.ending, tail=last.tail, timed_out=last.timed_out, cut_short=False
    )
