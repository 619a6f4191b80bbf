"""What the project's tests say of a change, with as few runs as will tell."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.gates.assertions import is_rewritten
from liza.gates.change import Change
from liza.gates.results import Result, file_of, files_of, format_list
from liza.gates.run_cache import RunCache
from liza.languages.paths import is_test_code, is_test_file
from liza.languages.runners.registry import is_sure_to_report
from liza.model.evidence import Finding, Strength


def failure_finding(result: Result, tests: Collection[str] = ()) -> Finding:
    which = f" Failing: {format_list(tests)}" if tests else ""
    detail = f"`{result.command}` {result.ending}.{which}\n{result.tail}".strip()
    slow = "end what hangs; if it is only slow, a human can raise check_timeout."
    remedy = slow if result.timed_out else "make it pass."
    return Finding("checks-failed", Strength.REFUSE, detail, remedy, tests=tuple(sorted(tests)[:10]))


class Suite:
    """One test command, on a change and on its base."""

    def __init__(self, runs: RunCache, change: Change, command: str, *, on_base: bool = True) -> None:
        self._runs, self._change, self._command, self._on_base = runs, change, command, on_base

    @cached_property
    def before(self) -> Result:
        """Normally stored already, by the merge that made the base."""
        try:
            return self.baseline() if self._on_base else Result()
        except SetupFailed:
            return Result()  # The change may be what repairs it.

    def baseline(self, *, at_start: bool = False) -> Result:
        """Failures are not carried from one start to the next: the user may have installed what was missing."""
        return self._runs.run(
            self._change.base,
            self._command,
            reuse=lambda result: not result.unexplained and not (at_start and result.failed),
            retry=lambda result: result.failed,
            label="" if at_start else None,
        )

    def run(self, only: Collection[str] | None = None, *, merging: bool = False) -> Result:
        runs, base = self._runs, self._change.base
        result = runs.run(
            self._change.commit,
            self._command,
            only=only,
            reuse=lambda result: not self._fault(result),
            retry=lambda result: (
                runs.unconfirmed_failures(base, self._blamed(result)) if merging else self._blamed(result)
            ),
        )
        if merging and (blamed := self._blamed(result)):
            runs.record_confirmed_failures(base, blamed)
        return result

    def verdict(self, result: Result) -> Iterator[Finding]:
        if fault := self._fault(result):
            yield fault
        elif result.failed:
            hidden = " What the command runs after them did not run." * (result.cut_short or "&&" in result.command)
            detail = f"These fail on the base, so they are held against no task: {format_list(result.failed)}."
            yield Finding("already-failing", Strength.NOTE, detail + hidden)
        if flaky := result.having("flaky"):
            yield Finding("flaky", Strength.NOTE, f"These failed, and passed when run again: {format_list(flaky)}")

    def excuses(self, result: Result) -> bool:
        """Whether another command only runs this suite again, and fails where the base does."""
        if not result.failed or result.timed_out or re.search(r"[;&|]", result.command):
            return False
        asked_for = any(file.rpartition("/")[2] in result.command for file in files_of(result.failed))
        is_suite = self.before.passed and self.before.passed <= result.passed
        return bool(is_suite and not asked_for and not self._blamed(result))

    def _blamed(self, result: Result) -> set[str]:
        """The failures that the base does not share."""
        shared = self.before.failed if result.failed else set()
        unloaded = shared - set(self._change.paths)
        return {test for test in result.failed - shared if file_of(test) not in unloaded or test in self.before.tests}

    def _fault(self, result: Result) -> Finding | None:
        if (blamed := self._blamed(result)) or result.unexplained:
            return failure_finding(result, blamed)
        if result.code and not result.runners and self.before.command and not self.before.code:
            return failure_finding(result)  # It found no tests, where the base had some.
        silent = self._left_early(result)
        if silent or (not result.runners and self._owes_report()):
            tests = f"the tests in {format_list(silent)}" if silent else "its tests"
            detail = f"`{result.command}` exited with 0 and wrote no report of {tests}.\n{result.tail}".strip()
            remedy = "let the test runner run to its end; for a new runner, a human must set test_cmd or junit_xml."
            return Finding("checks-failed", Strength.REFUSE, detail, remedy)
        return None

    def _left_early(self, result: Result) -> set[str]:
        silent = set(result.exited_early) - set(self._change.paths)
        return silent and silent & files_of(self.before.passed)

    def _owes_report(self) -> bool:
        if self._command == self._runs.config.quick_test_cmd != self._runs.config.test_cmd:
            return False  # Finding out would cost a run on the base, and the merge runs the suite.
        if self.before.runners or self._runs.config.junit_xml:
            return True
        return not self.before.command and is_sure_to_report(self._command)

    def lost(self, after: Result, files: Collection[str] | None = None) -> set[str]:
        """The tests that passed on the base, or failed in a file that has changed, and now neither pass nor fail."""
        red = {test for test in self.before.failed if "::" in test and file_of(test) in self._change.tests}
        gone = (self.before.passed | red) - after.passed - after.failed - self.renamed_cases(after)
        unloaded = after.failed
        return {test for test in gone if file_of(test) not in unloaded and (files is None or file_of(test) in files)}

    def renamed_cases(self, after: Result) -> set[str]:
        """The old and new names of cases that are named after a time or a random value."""
        old, new = self.before.passed - after.tests.keys(), after.passed - self.before.tests.keys()
        was, now = Counter(map(_shape, old)), Counter(map(_shape, new))
        alike = {test for test in old | new if was[_shape(test)] == now[_shape(test)]}
        edited = {file for file in files_of(alike) if file in self._change.paths and is_rewritten(self._change, file)}
        return {test for test in alike if file_of(test) not in edited}


def _shape(test: str) -> str:
    file, _, name = test.partition("::")
    return f"{file}::{re.sub(r'[0-9a-fA-F]+', '#', name)}"


class SubmissionTests:
    """A submission's tests: do they pass, is any lost or weakened, and did one fail without the change?"""

    def __init__(self, runs: RunCache, change: Change, suite: Suite, *, whole: bool, touched_only: bool) -> None:
        self._runs, self._change, self._suite, self._before = runs, change, suite, suite.before
        known = files_of(self._before.tests)
        self._edited = {path for path in change.tests if path in known}
        # An old file with no results may be a helper. The run in halves shows what it props up, except a red test.
        watched = self._in_halves and not self._before.failed
        added = {path for path in change.tests if is_test_file(path) and (watched or change.is_new(path))}
        self._written = {path for path in added | self._edited if not change.is_gone(path)}
        self._whole, self._touched_only = whole or self._shared, touched_only
        self._old = Result()  # The base's tests on the new code, if `_run` had need of them.
        self.after = self._run()
        # Only the run can tell a new `test/sum.js` from a helper.
        self._written |= set(filter(change.is_new, files_of(self.after.tests) & set(change.tests)))

    @property
    def _in_halves(self) -> bool:
        return bool(self._change.tests and self._before.passed and self._before.shares_process)

    @property
    def _shared(self) -> bool:
        """Whether a helper or a data file changed, which any test may use."""
        support = set(self._change.tests) - self._edited - self._written
        return not all(map(self._change.is_new, support)) or bool(support and not self._written)

    def _run(self) -> Result:
        before, suite = self._before, self._suite
        if self._touched_only:
            return suite.run(self._written) if self._written and before.can_narrow else Result(only=())
        if not self._in_halves:
            return suite.run()
        # In two halves, so that the candidate's test code cannot prop up the base's tests.
        self._old = old = self._run_old_tests(None)
        doubtful = files_of((old.failed - before.failed) | (before.passed - old.passed)) - self._edited
        only = self._written | doubtful
        if self._whole or not only or not old.runners or old.unexplained or files_of(old.tests) <= only | self._edited:
            return suite.run()
        new = suite.run(only)
        if new.only is None or not new.runners or new.timed_out:
            return new
        if new.code and not new.failed:  # A floor on coverage, say, or a chain that stopped.
            return suite.run()
        kept = {test: outcome for test, outcome in old.tests.items() if file_of(test) not in only | self._edited}
        return replace(new, tests=kept | new.tests, only=None)

    def _run_old_tests(self, only: Collection[str] | None) -> Result:
        return self._runs.run(
            self._change.with_base_tests(),
            self._before.command,
            only=only,
            reuse=lambda result: not result.unexplained,
            retry=lambda result: result.failed - self._before.failed,
            label="The base's tests on the new code",
        )

    def removed(self) -> set[str]:
        return self._suite.lost(self.after, self._edited if self._touched_only else None)

    def broken_old_tests(self) -> set[str]:
        """The base's tests that fail on the new code as the base wrote them."""
        change, before = self._change, self._before
        if not change.tests or not before.command:
            return set()
        rewritten = {path for path in change.tests if is_rewritten(change, path)}
        old = self._old if self._old.command else self._old_tests_concerned(rewritten)
        broken_old_tests = set(filter(old.breaks, before.passed - self._suite.renamed_cases(old)))
        # One that was red already must have turned green through the code, not through its own text.
        green = (self.after.passed | files_of(self.after.passed)) - self.after.failed
        broken_old_tests |= {test for test in old.failed & green if self._shared or file_of(test) in self._edited}
        if old.unexplained and not before.unexplained:  # Only the exit code speaks for files that no runner reports.
            broken_old_tests |= {path for path in rewritten - self._edited if is_test_file(path) or not before.runners}
        return broken_old_tests

    def _old_tests_concerned(self, rewritten: Collection[str]) -> Result:
        if not self._change.code:
            return self._before
        # Where it takes the whole suite, a mere addition to a file is not worth it.
        narrows = self._before.can_narrow
        if (self._shared if narrows else rewritten) and not self._touched_only:
            return self._run_old_tests(None)
        return self._run_old_tests(self._edited) if narrows and self._edited else Result(only=())

    def was_red(self) -> bool:
        """Whether a test that passes now fails without the change's code."""
        change, before, after = self._change, self._before, self.after
        if not after.runners:
            return any(not change.is_gone(path) for path in change.tests)
        passing, failing = after.passed, before.failed
        if passing & failing or files_of(passing) & failing:
            return True
        fresh = passing - before.tests.keys() - self._suite.renamed_cases(after)
        # A test inside a source file cannot be taken to the base without its code, nor one that a build made.
        test_code = set(filter(is_test_code, files_of(fresh) & self._runs.checkouts.files(change.commit).keys()))
        if files_of(fresh) - test_code or (fresh and not change.tests):
            return True
        written = files_of(passing) & set(change.tests)
        unreported = {path for path in change.tests if is_test_file(path) and not change.is_gone(path)}
        unreported -= files_of(after.tests)
        if not (written or unreported or self._shared):
            return False
        if not after.can_narrow:
            return bool(fresh or written)
        try:
            red = self._runs.run(
                change.with_base_code(),
                after.command,
                only=written | unreported if written or not self._shared else None,
                reuse=lambda result: True,
                label="The new tests on the base's code, where one should fail",
            )
        except SetupFailed:
            return True  # There is nothing to install yet.
        if red.unexplained and (red.runners or unreported):
            return bool(unreported)
        return any(map(red.breaks, passing - self._suite.renamed_cases(after)))
