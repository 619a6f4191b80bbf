"""The gates on a submission."""

from collections.abc import Iterator

from liza.checkouts import role_hooks
from liza.gates import assertions, comparison, runner_changes, secrets, text_checks
from liza.gates.change import Change
from liza.gates.context import Context
from liza.gates.findings import checks_failed, guardrails, new_dependency, next_command, old_tests, red_test
from liza.gates.pre_commit import gate as pre_commit
from liza.gates.results import Result, format_list
from liza.gates.run_cache import RunCache
from liza.gates.run_plan import SubmissionRuns
from liza.languages.detection import Part
from liza.languages.paths import is_manifest, is_source
from liza.model import evidence
from liza.model.evidence import Cause, Check, Finding, Strength
from liza.model.places import places_of_files


def findings(context: Context) -> Iterator[Finding]:
    faults = list(_faults_that_need_no_run(context))
    yield from faults
    if evidence.refuses(faults):
        return
    if not context.only_plans:
        yield from _tests(context)
        yield from project_checks(context)
    yield from _validation(context)
    yield from pre_commit.on_change(context.runs, context.change, context.spec.wording)
    yield from hooks(context)
    yield from text_checks.suspicious_code(context.change)
    yield from filter(None, [new_dependency.find(context.change)])
    yield from text_checks.outside_checkpoint(context.change, context.spec.announced)


def _faults_that_need_no_run(context: Context) -> Iterator[Finding]:
    spec, change = context.spec, context.change
    yield from text_checks.broken_references(change, spec.references)
    yield from text_checks.conflict_markers(change)
    yield from filter(None, [guardrails.protected(spec, change.paths), guardrails.instructions(spec, change)])
    if spec.commit != spec.base:
        yield from secrets.committed(change, spec.config.allowed_secrets, spec.wording)
    if spec.writes_code and not change.paths:
        strength = Strength.ANSWER if spec.may_need_no_change else Strength.REFUSE
        yield Finding("empty-change", strength, "No file changed.", f"{spec.wording.add_work}.")


def _tests(context: Context) -> Iterator[Finding]:
    spec, change = context.spec, context.change
    test_commands = " ; ".join(filter(None, [context.test_command, spec.config.quick_test_cmd]))
    base = context.checkouts.project(spec.base)
    settings = runner_changes.changed_files(
        change, base, test_commands, " ; ".join([*spec.validation, *spec.config.checks])
    )
    changed_settings = [path for path in settings if not _is_first_setting(context, path)]
    if changed_settings:
        detail = f"What decides how tests run has changed: {format_list(changed_settings)}"
        yield Finding(
            "runner-changed", Strength.ANSWER, detail, "put it back.", places=places_of_files(changed_settings)
        )
    yield from _newly_detected_commands(context)

    code = [path for path in change.code if path not in settings and (spec.writes_code or is_source(path))]
    for part in context.new_parts:
        own_code = [path for path in code if _belongs_to(part, path)]
        code = [path for path in code if path not in own_code]
        yield from _run_first_tests(context, part, own_code)
    if context.test_command:
        yield from _run_suite(context, context.test_command, code, whole=bool(changed_settings) or spec.thorough)
        return
    context.try_setup()
    yield from _old_tests(context, Result(), set(), old_tests.Broken())
    if code:
        yield red_test.untested(code)


def _is_first_setting(context: Context, path: str) -> bool:
    """The first test settings of a project without tests loosen nothing, nor do those of a new folder's project."""
    if not context.change.is_new(path):
        return False
    in_folders = [part for part in context.new_parts if part.folder]
    is_of_new_part = any(_belongs_to(part, path) and (part.covers(path) or is_manifest(path)) for part in in_folders)
    return is_of_new_part or not context.base_commands.test


def _newly_detected_commands(context: Context) -> Iterator[Finding]:
    before, now = context.base_commands, context.commands
    detected = [new for old, new in ((before.setup, now.setup), (before.test, now.test)) if new and not old]
    detected += [part.test for part in context.new_parts if part.test]
    if detected:
        detail = f"The base has no such command, so it was detected from this change: {' ; '.join(detected)}"
        yield Finding("commands-detected", Strength.NOTE, detail)


def _belongs_to(part: Part, path: str) -> bool:
    is_inside = not part.folder or path.startswith(f"{part.folder}/")
    is_its_other_file = not is_source(path) and (bool(part.folder) or is_manifest(path))
    return part.covers(path) or (is_inside and is_its_other_file)


def _run_first_tests(context: Context, part: Part, code: list[str]) -> Iterator[Finding]:
    cache, suite = context.new_suite(part)
    runs = SubmissionRuns(cache, context.change, suite, whole=True, touched_only=False)
    found = suite.findings(runs.result)
    yield from found
    if evidence.refuses(found) or not code:
        return
    no_red_test = runs.red_test_finding(code)
    if no_red_test:
        yield no_red_test
    yield from _proof(cache, context.change, runs.result, code)


def _run_suite(context: Context, command: str, code: list[str], *, whole: bool) -> Iterator[Finding]:
    found: list[Finding] = []
    quick_command = context.spec.config.quick_test_cmd
    quick_stands_in = quick_command not in (None, command) and not context.spec.thorough
    if quick_command and quick_stands_in:
        quick = context.suite(quick_command)
        found += quick.findings(quick.run())
    suite = context.suite(command)
    runs = SubmissionRuns(context.runs, context.change, suite, whole=whole, touched_only=quick_stands_in)
    if runs.result.command:
        found += suite.findings(runs.result)
    yield from found
    if evidence.refuses(found):
        return
    yield from _old_tests(context, suite.on_base, runs.lost_tests(), runs.broken_old_tests())
    left_out = [path for path in code if any(part.covers(path) for part in context.untested)]
    if left_out:
        yield red_test.untested(left_out)
    code = [path for path in code if path not in left_out]
    no_red_test = runs.red_test_finding(code) if code else None
    if no_red_test:
        yield no_red_test
    yield from _proof(context.runs, context.change, runs.result, code)
    yield from context.tests_not_run(runs.result)
    if context.replaces_test_command():
        yield from _next_command(context, runs.result, suite.on_base)


def _proof(runs: RunCache, change: Change, suite: Result, code: list[str]) -> Iterator[Finding]:
    if runs.config.proof != "off" and code:
        from liza.gates.proof import gate  # Slow to load, and a run begins long before it has code to try.

        yield from gate.findings(runs, change, suite, code)


def _next_command(context: Context, usual: Result, base: Result) -> Iterator[Finding]:
    """No later check could notice tests that it leaves out, since their base would lack them too."""
    _, suite = context.new_suite(context.next_commands)
    finding = next_command.find(usual, suite.run(), base.failed)
    if finding:
        yield finding


def _old_tests(context: Context, base: Result, lost: set[str], broken: old_tests.Broken) -> Iterator[Finding]:
    """What the runs showed of the base's tests, together with what their text shows."""
    removed_by_text, weakened = assertions.weakened_tests(context.change, base.loaded_files)
    removed = lost | removed_by_text
    found = (old_tests.removed(removed, broken), old_tests.changed(broken, weakened, removed))
    yield from filter(None, found)


def _validation(context: Context) -> Iterator[Finding]:
    for command in dict.fromkeys(context.spec.validation):
        if command == context.test_command:
            continue
        result = context.runs.run(
            context.spec.commit, command, reuse=lambda result: result.ok, retry=lambda result: result.failed
        )
        if not result.ok and not _fails_only_as_the_base_does(context, result):
            yield checks_failed.of_command(result, result.failed, Cause.VALIDATION)


def project_checks(context: Context) -> Iterator[Finding]:
    """The commands of `checks`. Each must exit with 0, whatever it does on the base."""
    for command in dict.fromkeys(filter(None, context.spec.config.checks)):
        result = context.runs.run(
            context.spec.commit, command, reuse=lambda result: result.ok, retry=lambda result: result.failed
        )
        if not result.ok:
            yield checks_failed.of_command(result, result.failed, Cause.VALIDATION)


def _fails_only_as_the_base_does(context: Context, result: Result) -> bool:
    if not context.test_command or not result.failed:
        return False
    base = context.suite(context.test_command).on_base
    return comparison.only_repeats_the_suite(base, result, context.change.paths)


def hooks(context: Context) -> Iterator[Finding]:
    """The role's `after` hooks."""
    spec = context.spec
    if not spec.hooks.commands:
        return
    with context.runs.checkout(spec.commit) as checkout:
        runs = list(spec.hooks.runs(checkout))
    context.runs.checks += [Check(run.command, run.code, run.duration, "A hook.", run.tail) for run in runs]
    if not runs[-1].ok:
        yield evidence.checks_failed(Cause.HOOK, role_hooks.failure(runs[-1], "after"), "make it pass.")
