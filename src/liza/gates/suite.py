"""One test command, run on a change and on its base."""

from collections.abc import Collection
from functools import cached_property

from liza.checkouts.checkout import SetupFailed
from liza.gates import comparison, other_steps
from liza.gates.assertions import is_rewritten
from liza.gates.change import Change
from liza.gates.findings import checks_failed, excused_failures
from liza.gates.results import Result, files_of
from liza.gates.run_cache import RunCache
from liza.languages.runners.registry import is_sure_to_report
from liza.model.evidence import Finding

_FAILURES_BY_CHANCE = 5  # If more tests fail and none passes, they are not flaky.


class Suite:
    def __init__(self, runs: RunCache, change: Change, command: str, *, base_has_it: bool = True) -> None:
        self.command = command
        self._runs = runs
        self._change = change
        self._base_has_it = base_has_it

    @cached_property
    def on_base(self) -> Result:
        """Normally stored already, by the merge that made the base."""
        if not self._base_has_it:
            return Result()
        try:
            return run_base(self._runs, self._change.base, self.command, at_start=False)
        except SetupFailed:
            return Result()  # The change may be what repairs it.

    @cached_property
    def rewritten(self) -> set[str]:
        """The changed files with tests that lost something, as against only gaining more to do."""
        change = self._change
        reported = files_of(self.on_base.tests).intersection(change.paths)
        return {path for path in reported.union(change.tests) if is_rewritten(change, path)}

    def run(self, only: Collection[str] | None = None) -> Result:
        return self._runs.run(
            self._change.commit, self.command, only=only, reuse=self._passes, retry=self._tests_to_retry
        )

    def findings(self, result: Result) -> list[Finding]:
        failure = self._failure(result)
        found = [failure or excused_failures.already_failing(result), excused_failures.flaky(result)]
        if not failure and self._change.paths:
            found.append(other_steps.finding(self._runs, self._change, result))
        return [finding for finding in found if finding]

    def lost_tests(self, result: Result) -> set[str]:
        if self.on_base.passed | self.on_base.failed <= result.passed | result.failed:
            return set()  # Without parsing the change.
        changed_tests = [*self._change.tests, *self._change.inline_tests]
        return comparison.lost_tests(self.on_base, result, changed_tests, self.rewritten)

    def _passes(self, result: Result) -> bool:
        return self._failure(result) is None

    def _failure(self, result: Result) -> Finding | None:
        if result.ok and result.runners and not result.exited_early:
            return None  # Without a look at the base, which for a quick command would cost a run.
        if result.ok and not result.runners and self._is_quick_command():
            return None  # Likewise; the merge runs the suite.
        return checks_failed.of_suite(self.on_base, result, self._change.paths, owes_report=self._owes_report())

    def _tests_to_retry(self, result: Result) -> set[str]:
        """What deserves another run before it counts."""
        if result.ok:
            return set()
        if result.runners:
            return comparison.new_failures(self.on_base, result, self._change.paths)
        # Where the base has per-test results and this has none, it did not even build.
        return set() if self.on_base.runners else {self.command}

    def _is_quick_command(self) -> bool:
        config = self._runs.config
        return self.command == config.quick_test_cmd and self.command != config.test_cmd

    def _owes_report(self) -> bool:
        if self._is_quick_command():
            return False
        if self.on_base.runners or self._runs.config.junit_xml:
            return True
        return not self.on_base.command and is_sure_to_report(self.command)


def run_base(runs: RunCache, base: str, command: str, *, at_start: bool) -> Result:
    """Failures are not carried from one start to the next: the user may have installed what was missing."""

    def is_reusable(result: Result) -> bool:
        return not result.unexplained and not (at_start and result.failed)

    def tests_to_retry(result: Result) -> set[str]:
        if result.runners:
            may_be_chance = result.passed or (result.loaded_files and len(result.failed) <= _FAILURES_BY_CHANCE)
            return result.failed if may_be_chance else set()
        return {command} if result.unexplained else set()

    return runs.run(base, command, reuse=is_reusable, retry=tests_to_retry, label="" if at_start else None)
