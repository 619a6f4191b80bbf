"""The one way into the gates."""

import asyncio
import threading
from collections.abc import Iterator

from msgspec.structs import replace

from liza.checkouts import role_hooks
from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.execution.masking import Mask
from liza.gates import assertions, pre_commit, runner_changes, secrets, text_checks
from liza.gates.change import Change
from liza.gates.results import Result, file_of, files_of, format_list
from liza.gates.run_cache import RunCache
from liza.gates.spec import CheckSpec
from liza.gates.suite import SubmissionTests, Suite, failure_finding
from liza.languages.paths import is_prose, is_source
from liza.model.evidence import Check, Evidence, Finding, Strength


def examine(checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None = None) -> Evidence:
    """Judge a commit. This blocks, and raises `Interrupted` once `stop` is set."""
    gates = _Gates(checkouts, spec, stop)
    occasions = {"base": gates.base, "submit": gates.submission, "merge": gates.merge, "hooks": gates.hooks}
    findings = []
    try:
        for finding in occasions[spec.occasion]():
            findings.append(finding)
    except SetupFailed as failure:
        findings.append(Finding("checks-failed", Strength.REFUSE, failure.message, failure.remedy))
    mask = Mask(checkouts.repo.root)
    masked = tuple(
        replace(finding, detail=mask(finding.detail), tests=tuple(map(mask, finding.tests))) for finding in findings
    )
    return Evidence(masked, tuple(gates.runs.checks), gates.change.paths)


async def examine_in_thread(checkouts: CheckoutManager, spec: CheckSpec) -> Evidence:
    """Cancelling this call ends the gates."""
    stop = threading.Event()
    try:
        return await asyncio.to_thread(examine, checkouts, spec, stop)
    finally:
        stop.set()


class _Gates:
    def __init__(self, checkouts: CheckoutManager, spec: CheckSpec, stop: threading.Event | None) -> None:
        self.checkouts, self.spec = checkouts, spec
        self.change = Change(checkouts.repo, spec.base, spec.commit)
        self.commands, self.of_base = (
            checkouts.commands(spec.config, spec.base, end) for end in (spec.commit, spec.base)
        )
        self.test = self.commands.test or spec.config.quick_test_cmd
        self.runs = RunCache(checkouts, spec.config, self._setup, stop)
        self.only_plans = not spec.writes_code and all(map(self._is_plan, self.change.paths))

    def _is_plan(self, path: str) -> bool:
        """A text file that is there already may be data that the code reads."""
        return is_prose(path) and (self.change.is_new(path) or not path.endswith(".txt"))

    def _setup(self, commit: str) -> str | None:
        return (self.of_base if commit == self.spec.base else self.commands).setup

    def _suite(self, command: str) -> Suite:
        on_base = command in (self.of_base.test, self.spec.config.quick_test_cmd)
        return Suite(self.runs, self.change, command, on_base=on_base)

    def base(self) -> Iterator[Finding]:
        yield from self._base_tests()
        yield from pre_commit.on_base(self.runs, self.spec.base)

    def _base_tests(self) -> Iterator[Finding]:
        if not self.test:
            self._set_up(even_if_bare=True)  # A filter or a submodule may keep it from being checked out at all.
            return
        suite = self._suite(self.test)
        result = suite.baseline(at_start=True)
        yield from [failure_finding(result)] if result.unexplained else suite.verdict(result)

    def merge(self) -> Iterator[Finding]:
        if not self.test:
            if not self.only_plans:
                self._set_up()
        elif self.only_plans:
            self.runs.carry_over(self.spec.base, self.spec.commit, self.test)
        else:
            suite = self._suite(self.test)
            result = suite.run(merging=True)
            yield from (verdict := list(suite.verdict(result)))
            lost = [test for test in suite.lost(result) if file_of(test) not in self.spec.accepted_losses]
            if lost and not _refuses(verdict):
                detail = f"These ran before the merge and no longer do, which no reviewer accepted: {format_list(lost)}"
                yield Finding("checks-failed", Strength.REFUSE, detail, "make them run, or submit again and explain.")

    def _set_up(self, *, even_if_bare: bool = False) -> None:
        if self.commands.setup or even_if_bare:
            with self.runs.checkout(self.spec.commit):
                pass

    def submission(self) -> Iterator[Finding]:
        spec, change = self.spec, self.change
        faults = [*text_checks.broken_references(change, spec.references), *text_checks.conflict_markers(change)]
        if spec.commit != spec.base:
            faults += secrets.committed(change, spec.config.allowed_secrets)
        if spec.writes_code and not change.paths:
            faults.append(Finding("empty-change", Strength.REFUSE, "No file changed.", "commit your work."))
        yield from faults
        if faults:
            return
        if not self.only_plans:
            yield from self._tests()
        yield from self._other_checks()
        yield from pre_commit.on_change(self.runs, change)
        yield from self.hooks()
        yield from text_checks.suspicious_code(change)
        yield from text_checks.outside_checkpoint(change, spec.announced)

    def _tests(self) -> Iterator[Finding]:
        spec, change, test, quick = self.spec, self.change, self.test, self.spec.config.quick_test_cmd
        settings = runner_changes.changed_files(
            change, self.checkouts.project(spec.base), f"{test or ''} ; {quick or ''}", " ; ".join(spec.validation)
        )
        code = [path for path in change.code if path not in settings and (spec.writes_code or is_source(path))]
        if runner := [path for path in settings if self.of_base.test or not change.is_new(path)]:
            detail = f"What decides how tests run has changed: {format_list(runner)}"
            yield Finding("runner-changed", Strength.ANSWER, detail, "put it back.")
        if found := [
            new
            for old, new in ((self.of_base.setup, self.commands.setup), (self.of_base.test, self.commands.test))
            if new and not old
        ]:
            detail = f"The base has no such command, so it was detected from this change: {' ; '.join(found)}"
            yield Finding("commands-detected", Strength.NOTE, detail)
        if not test:
            self._set_up()
            yield from self._lost_tests(Result(), set(), set())
            if code:
                detail = f"Code changed, and the project has no test command: {format_list(code)}"
                yield Finding("untested", Strength.ANSWER, detail, "add tests that the language's usual runner finds.")
            return
        verdict: list[Finding] = []
        hurried = bool(quick and quick != test and not spec.thorough)
        if quick and hurried:
            first = self._suite(quick)
            verdict += first.verdict(first.run())
        suite = self._suite(test)
        tests = SubmissionTests(self.runs, change, suite, whole=bool(runner) or spec.thorough, touched_only=hurried)
        verdict += suite.verdict(tests.after) if tests.after.command else ()
        yield from verdict
        if not _refuses(verdict):
            yield from self._lost_tests(suite.before, tests.removed(), tests.broken_old_tests())
            if code and not tests.was_red():
                detail = f"Code changed, and no test fails on the base and passes now: {format_list(code)}"
                yield Finding("no-red-test", Strength.ANSWER, detail, "add a test that fails without your change.")

    def _lost_tests(self, before: Result, removed: set[str], broken_old_tests: set[str]) -> Iterator[Finding]:
        loaded = files_of(test for test in before.tests if test != file_of(test))
        unseen, weakened = assertions.weakened_tests(self.change, loaded)
        removed |= unseen
        if gone := {f"{test} (it fails on the new code)" if test in broken_old_tests else test for test in removed}:
            detail = f"These tests of the base are gone, skipped or no longer collected: {format_list(gone)}"
            remedy, files = "restore them, and make them pass.", tuple(sorted(files_of(removed)))
            yield Finding("tests-removed", Strength.ANSWER, detail, remedy, lost_from=files)
        parts = {
            "As the base wrote them, these fail on the new code": broken_old_tests - removed,
            "These lost or changed an assertion": weakened - broken_old_tests - removed,
        }
        if detail := ". ".join(f"{what}: {format_list(tests)}" for what, tests in parts.items() if tests):
            yield Finding("tests-changed", Strength.ANSWER, detail, "keep what the tests promised.")

    def _other_checks(self) -> Iterator[Finding]:
        spec = self.spec
        commands = [command for command in spec.validation if command != self.test]
        for command in dict.fromkeys(commands):
            result = self.runs.run(spec.commit, command, reuse=_passed, retry=lambda result: result.failed)
            if not _passed(result) and not (self.test and self._suite(self.test).excuses(result)):
                yield failure_finding(result, result.failed)

    def hooks(self) -> Iterator[Finding]:
        spec = self.spec
        if not spec.hooks.commands:
            return
        with self.runs.checkout(spec.commit) as checkout:
            runs = list(spec.hooks.runs(checkout))
        self.runs.checks += [Check(run.command, run.code, run.duration, "A hook.", run.tail) for run in runs]
        if not runs[-1].ok:
            yield Finding("checks-failed", Strength.REFUSE, role_hooks.failure(runs[-1], "after"), "make it pass.")


def _refuses(findings: list[Finding]) -> bool:
    return any(finding.strength is Strength.REFUSE for finding in findings)


def _passed(result: Result) -> bool:
    return result.code == 0 and not result.timed_out and not result.failed
