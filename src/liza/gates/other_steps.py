"""A command may do more than test: lint, say, or start a second suite.

A failing test that is held against no task hides the exit code of those steps. So the command is run once more, on test
files that have no such failure.
"""

from liza.gates import comparison
from liza.gates.change import Change
from liza.gates.findings import checks_failed, excused_failures
from liza.gates.results import Result, files_of
from liza.gates.run_cache import RunCache
from liza.languages.paths import is_test_code, is_test_file
from liza.languages.runners.registry import is_only_a_runner
from liza.model.evidence import Finding


def finding(runs: RunCache, change: Change, result: Result) -> Finding | None:
    """For a result whose failures are all excused."""
    exit_code_is_hidden = bool(result.failed) or result.exit_code_is_presumed
    if exit_code_is_hidden and result.missed_floor and not _base_misses_floor(runs, change, result.command):
        return checks_failed.of_missed_floor(result)
    if not exit_code_is_hidden or is_only_a_runner(result.command):
        return None
    for only in _files_to_run(result, list(runs.checkouts.files(change.commit))):
        rest = _run(runs, change.commit, result.command, only, label="Without the excused failures")
        if rest.ok:
            return None
        on_base = _run(runs, change.base, result.command, only & runs.checkouts.files(change.base).keys(), label=None)
        failures = comparison.new_failures(on_base, rest, change.paths) - result.failed
        if failures or (rest.unexplained and on_base.ok):
            return checks_failed.of_command(rest, failures)
    return excused_failures.hides_other_steps(result)


def _base_misses_floor(runs: RunCache, change: Change, command: str) -> bool:
    return bool(runs.run(change.base, command, reuse=lambda result: True, label=None).missed_floor)


def _files_to_run(result: Result, tracked: list[str]) -> list[set[str]]:
    """First with the test files that were never reached, which may have failures of the base themselves."""
    if not result.can_narrow:
        return []
    reported = files_of(result.tests)
    steady = (reported - files_of(result.having("failed", "flaky"))).intersection(tracked)
    without_tests = (path for path in tracked if path not in reported and not is_test_code(path))
    quickest = min(steady, key=lambda path: _size(result, path), default=None) or min(without_tests, default=None)
    if quickest is None:
        return []
    not_reached = set(filter(is_test_file, tracked)) - reported
    return [{quickest, *not_reached}, {quickest}] if not_reached else [{quickest}]


def _size(result: Result, path: str) -> tuple[int, str]:
    return sum(test.startswith(f"{path}::") for test in result.tests), path


def _run(runs: RunCache, commit: str, command: str, only: set[str], *, label: str | None) -> Result:
    return runs.run(
        commit,
        command,
        only=only,
        reuse=lambda result: not result.unexplained,
        retry=lambda result: result.failed,
        label=label,
    )
