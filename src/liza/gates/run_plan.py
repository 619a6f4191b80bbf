"""Which runs of the suite a submission needs, and making them. Suites can take ten minutes, so as few as will tell.

1. The new tests on the new code: do they pass?
2. The base's tests on the new code: was one edited to hide a failure?
3. The new tests on the base's code: does one fail without the change?
"""

from collections.abc import Collection

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.gates import comparison
from liza.gates.change import Change
from liza.gates.findings import old_tests, red_test
from liza.gates.results import Result, file_of, files_of
from liza.gates.run_cache import RunCache
from liza.gates.suite import Suite
from liza.languages.paths import is_test_file
from liza.model.evidence import Finding
from liza.util.record import Record
from liza.util.times import span

_NOT_RUN = Result(only=())
_QUICK_SUITE = 60  # Seconds. A whole run of a longer one is too dear a way to see a test fail.


class TouchedTests(Record, frozen=True):
    """The test code of a change, by what it means for the runs."""

    edited: frozenset[str]  # Files that had results on the base, deleted ones too.
    written: frozenset[str]  # Files with tests, edited or new, that exist now.
    affects_all: bool  # A helper or a data file changed, which any test may use.


def touched_tests(change: Change, base: Result, *, reported_now: Collection[str] = ()) -> TouchedTests:
    """Only a run can tell a new `test/sum.js` from a helper: `reported_now` are the files that it had results for."""
    edited = files_of(base.tests).intersection(change.tests)
    # An old file with no results may be a helper. A run in halves shows what it props up, except a red test.
    halves_would_show = _needs_halves(change, base) and not base.failed
    named_as_tests = {
        path for path in change.tests if is_test_file(path) and (halves_would_show or change.is_new(path))
    }
    newly_reported = {path for path in change.tests if path in reported_now and change.is_new(path)}
    with_tests = edited | named_as_tests | newly_reported | set(change.inline_tests)
    written = {path for path in with_tests if not change.is_gone(path)}
    support = set(change.tests) - edited - written
    old_support_changed = not all(change.is_new(path) for path in support)
    only_support_is_new = bool(support) and not written
    return TouchedTests(frozenset(edited), frozenset(written), old_support_changed or only_support_is_new)


def _needs_halves(change: Change, base: Result) -> bool:
    """Where test files share a process, a new one could patch the code that the base's tests see."""
    return bool(change.tests and base.passed and base.shares_process)


class SubmissionRuns:
    def __init__(self, runs: RunCache, change: Change, suite: Suite, *, whole: bool, touched_only: bool) -> None:
        """`whole` asks for one undivided run. With `touched_only`, a quick command has stood in for the suite."""
        self._runs = runs
        self._change = change
        self._suite = suite
        self._base = suite.on_base
        self._touched_only = touched_only
        self._touched = touched_tests(change, self._base)
        self._old_tests: Result | None = None
        self.result = self._run_new_tests(whole=whole or self._touched.affects_all)
        self._touched = touched_tests(change, self._base, reported_now=files_of(self.result.tests))

    # 1. The new tests on the new code

    def _run_new_tests(self, *, whole: bool) -> Result:
        if self._touched_only:
            can_run_some = self._touched.written and self._base.can_narrow
            return self._suite.run(self._touched.written) if can_run_some else _NOT_RUN
        if not _needs_halves(self._change, self._base):
            return self._suite.run()
        self._old_tests = self._run_old_tests(only=None)
        return self._suite.run() if whole else self._run_second_half(self._old_tests)

    def _run_second_half(self, first: Result) -> Result:
        """The files that the base's tests on the new code left open, joined with the results of the rest."""
        base, touched = self._base, self._touched
        differing = (first.failed - base.failed) | (base.passed - first.passed)
        differing |= comparison.got_worse(base, first)
        to_run = touched.written | (files_of(differing) - touched.edited)
        superseded = to_run | touched.edited
        first_half_is_usable = bool(first.runners) and not first.unexplained
        saves_a_file = bool(files_of(first.tests) - superseded)
        if not (to_run and first_half_is_usable and saves_a_file):
            return self._suite.run()
        second = self._suite.run(to_run)
        if second.only is None or not second.runners or second.timed_out:
            return second
        if second.code != 0 and not second.failed:  # A floor on coverage, say, or a chain that stopped.
            return self._suite.run()
        kept = {test: outcome for test, outcome in first.tests.items() if file_of(test) not in superseded}
        return replace(second, tests=kept | second.tests, reasons=first.reasons | second.reasons, only=None)

    def lost_tests(self) -> set[str]:
        lost = self._suite.lost_tests(self.result)
        if not self._touched_only:
            return lost
        was_looked_at = self._touched.edited if self._base.can_narrow else frozenset()
        return {test for test in lost if file_of(test) in was_looked_at}

    # 2. The base's tests on the new code

    def broken_old_tests(self) -> old_tests.Broken:
        change = self._change
        if not (change.tests or change.inline_tests) or not self._base.command:
            return old_tests.Broken()
        old = self._old_tests or self._run_old_tests_concerned()
        props = files_of(old.tests) if self._touched.affects_all else self._touched.edited | set(change.inline_tests)
        rewritten = self._suite.rewritten.intersection([*change.tests, *change.inline_tests])
        return old_tests.broken(self._base, old, self.result, rewritten=rewritten, props=props)

    def _run_old_tests_concerned(self) -> Result:
        if not self._change.code:
            return self._base
        rewritten_tests = self._suite.rewritten.intersection([*self._change.tests, *self._change.inline_tests])
        if not self._base.can_narrow:
            # It takes the whole suite, and a mere addition to a file is not worth that.
            is_needed = rewritten_tests and not self._touched_only
            return self._run_old_tests(only=None) if is_needed else _NOT_RUN
        if self._touched.affects_all and not self._touched_only:
            return self._run_old_tests(only=None)
        concerned = self._touched.edited | (files_of(self._base.tests) & set(self._change.inline_tests))
        return self._run_old_tests(only=concerned) if concerned else _NOT_RUN

    def _run_old_tests(self, *, only: Collection[str] | None) -> Result:
        return self._runs.run(
            self._change.with_base_tests(),
            self._base.command,
            only=only,
            reuse=lambda result: not result.unexplained,
            retry=lambda result: result.failed - self._base.failed,
            label="The base's tests on the new code",
        )

    # 3. The new tests on the base's code

    def red_test_finding(self, code: Collection[str]) -> Finding | None:
        """None if a test that passes now was seen to fail without the change's code."""
        change, result = self._change, self.result
        if comparison.turned_green(self._base, result):
            return None
        passing = result.passed - comparison.renamed_cases(self._base, result, self._suite.rewritten)
        new = passing - self._base.tests.keys()
        test_files = self._changed_test_files()
        # A test that lives inside the code, as a doctest does, cannot be taken to the base without it.
        inside_code = files_of(new).intersection(change.code) - test_files
        # Tests that are compiled or generated are reported under other paths than those that changed.
        elsewhere = files_of(new) - inside_code - test_files
        reported = files_of(passing) & test_files
        unreported = test_files - files_of(result.tests)
        if result.runners:
            unreported = set(filter(is_test_file, unreported))
        has_indirect_tests = bool(test_files) and (self._touched.affects_all or bool(elsewhere))

        if reported or unreported or has_indirect_tests:
            can_narrow = result.can_narrow and bool(reported) and not elsewhere
            excuse = None if can_narrow else self._why_not_run_whole_suite()
            if excuse:
                return red_test.presumed(excuse)
            steady = passing - self._runs.known_flaky()
            expected = {test for test in steady if file_of(test) not in inside_code}
            if self._fails_without_code(reported | unreported if can_narrow else None, expected, unreported):
                return None
        if inside_code:
            return red_test.presumed("the new tests are inside the code that they test")
        return red_test.missing(code)

    def _changed_test_files(self) -> set[str]:
        """Those that can be taken to the base's code. Inline tests need a file there to be grafted onto."""
        change = self._change
        separate = [path for path in change.tests if not change.is_cosmetic(path)]
        inline = [path for path in change.inline_tests if not change.is_new(path)]
        return {path for path in (*separate, *inline) if not change.is_gone(path)}

    def _why_not_run_whole_suite(self) -> str | None:
        if self._touched_only:
            return "that takes the whole suite, for which quick_test_cmd stands in"
        if self.result.duration > _QUICK_SUITE:
            return f"that takes another run of the whole suite ({span(self.result.duration)})"
        return None

    def _fails_without_code(self, only: set[str] | None, tests: set[str], unreported: set[str]) -> bool:
        try:
            result = self._runs.run(
                self._change.with_base_code(),
                self._suite.command,
                only=only,
                reuse=lambda result: True,
                label="The new tests on the base's code, where one should fail",
            )
        except SetupFailed:
            return True  # There is nothing to install yet.
        return red_test.seen_failing(result, tests, has_unreported_tests=bool(unreported))
