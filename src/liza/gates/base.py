"""The gates on the base, before any model is called: finding the commands under which its tests pass."""

from collections.abc import Iterator

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.gates import submission
from liza.gates.context import Context
from liza.gates.findings import checks_failed, no_test_passes
from liza.gates.pre_commit import gate as pre_commit
from liza.gates.results import Result, files_of
from liza.gates.suite import run_base
from liza.languages.detection import Part
from liza.languages.paths import is_test_file
from liza.model import evidence
from liza.model.evidence import Cause, Evidence, Finding, Strength
from liza.util.text import one_line

_NO_LANGUAGE_ACCEPTS_THIS = "exit 1\n)]} this is not code {[(\n"


def examine_base(context: Context) -> Evidence:
    """Try the detected commands, and in place of each that fails the next guess."""
    context = _without_rejections_of_untested(context)
    found = _try_guesses(context)
    if evidence.refuses(found.findings) and context.spec.config.rejected_guesses:
        return _try_guesses(_with_settings(context, rejected_guesses=()))  # What was rejected once may work by now.
    return found


def _without_rejections_of_untested(context: Context) -> Context:
    """A language that was left out gets another try at each start: the user may have installed what it lacked."""
    left_out = tuple(f"{part.name}:" for part in context.commands.untested)
    kept = tuple(guess for guess in context.spec.config.rejected_guesses if not guess.startswith(left_out))
    return _with_settings(context, rejected_guesses=kept)


def _try_guesses(context: Context) -> Evidence:
    rejections: list[tuple[Part, Finding]] = []
    failed_setups: dict[str | None, Finding] = {}  # Several guesses may share one, and an install is slow to fail.
    while True:
        problem, result = _try_unless_setup_failed(context, failed_setups)
        wrong = _wrong_guesses(context, problem, result)
        if not wrong:
            break
        rejections += wrong
        rejected = (*context.spec.config.rejected_guesses, *(part.id for part, _ in wrong))
        context = _with_settings(context, rejected_guesses=rejected)

    if rejections and (problem or not context.test_command or _main_language_is_untested(context)):
        problem = no_test_passes.under_any_guess([(part.id, finding) for part, finding in rejections])
    problem = problem or _failing_project_check(context)
    if problem:
        return Evidence((problem,), tuple(context.runs.checks))
    notes = (*_rejection_notes(context, rejections), *_notes(context, result))
    return Evidence(notes, tuple(context.runs.checks), rejected_guesses=context.spec.config.rejected_guesses)


def _try_unless_setup_failed(
    context: Context, failed_setups: dict[str | None, Finding]
) -> tuple[Finding | None, Result]:
    """Adds the setup command to `failed_setups` if it fails now."""
    setup = context.commands.setup
    if setup in failed_setups:
        return failed_setups[setup], Result()
    problem, result = _try_commands(context)
    if problem and problem.cause is Cause.SETUP:
        failed_setups[setup] = problem
    return problem, result


def _failing_project_check(context: Context) -> Finding | None:
    """It would refuse every task."""
    config = context.spec.config
    failure = next(submission.project_checks(context), None) if config.require_passing_base else None
    remedy = "make it pass, or take it out of `checks`. If a task is to mend it, set require_passing_base to false."
    return failure and replace(failure, remedy=remedy)


def _main_language_is_untested(context: Context) -> bool:
    """A run can go on without the tests of a few bindings or scripts, but not without those of most of the code."""
    commands, paths = context.commands, context.checkouts.files(context.spec.base)

    def size(part: Part) -> int:
        return sum(map(part.covers, paths))

    largest_tested = max((size(part) for part in commands.parts if part.test), default=0)
    return any(size(part) >= largest_tested for part in commands.untested if part.test)


def _with_settings(context: Context, **settings: object) -> Context:
    spec = replace(context.spec, config=replace(context.spec.config, **settings))
    return Context(context.checkouts, spec, context.stop)


def _try_commands(context: Context, part: Part | None = None) -> tuple[Finding | None, Result]:
    """What is wrong with the commands in force, if anything, and their run. `part` is what they stand for."""
    base, command = context.spec.base, context.test_command
    test_files = _test_files(context, part)
    result = Result()
    try:
        if command:
            result = run_base(context.runs, base, command, at_start=True)
        else:
            with context.runs.checkout(base):  # A filter or a submodule may keep it from being checked out at all.
                pass
    except SetupFailed as failure:
        return checks_failed.of_setup(failure.message, context.spec.wording), result
    if result.unexplained:
        return checks_failed.of_command(result), result
    if not context.spec.config.require_passing_base:
        return None, result
    problem = no_test_passes.find(result, test_files)
    is_detected = part is not None or not context.spec.config.test_cmd
    may_be_a_wrong_guess = is_detected and test_files and not result.runners
    if not problem and may_be_a_wrong_guess and _ignores(context, test_files):
        problem = no_test_passes.ignores_test_files(result, test_files)
    return problem, result


def _test_files(context: Context, part: Part | None) -> list[str]:
    paths = filter(is_test_file, context.checkouts.files(context.spec.base))
    return [path for path in paths if part is None or part.covers(path)]


def _ignores(context: Context, test_files: list[str]) -> bool:
    """With only an exit code to go by: whether the command still passes when every test file is spoilt."""
    repo, base = context.checkouts.repo, context.spec.base
    tree = repo.tree_with_texts(base, dict.fromkeys(test_files, _NO_LANGUAGE_ACCEPTS_THIS))
    spoilt = repo.commit(tree, [base], "The base with its tests spoilt, to see that they are run")
    try:
        return context.runs.run(spoilt, context.test_command or "", reuse=lambda result: True, label=None).ok
    except SetupFailed:
        return False  # It builds the tests, so they are not ignored.


def _wrong_guesses(context: Context, problem: Finding | None, result: Result) -> list[tuple[Part, Finding]]:
    """The detected parts that do not work, each with its problem."""
    config, parts = context.spec.config, context.commands.parts
    if problem and problem.cause is Cause.TIMEOUT:
        return []  # The suite may only be slow, and every other guess would take as long.
    if problem and problem.cause is Cause.SETUP and config.post_worktree_cmd:
        return []
    suspects = [part for part in parts if part.test]
    if problem and problem.cause is Cause.SETUP:
        suspects = [part for part in parts if part.setup and part.id not in config.rejected_guesses] or suspects
    if len(suspects) <= 1:
        return [(part, problem) for part in suspects if problem]
    # One language's passes must not speak for another's, so each without a pass of its own is tried alone.
    passed_files = files_of(result.passed)
    unproven = [part for part in suspects if not any(map(part.covers, passed_files))]
    if problem and not unproven:
        unproven = suspects
    attempts = ((part, _try_alone(context, part)) for part in unproven)
    return [(part, found) for part, found in attempts if found]


def _try_alone(context: Context, part: Part) -> Finding | None:
    setup = context.spec.config.post_worktree_cmd or part.setup or "true"
    alone = _with_settings(
        context,
        post_worktree_cmd=setup,
        test_cmd=part.test or "true",
        require_passing_base=context.spec.config.require_passing_base and bool(part.test),
    )
    return _try_commands(alone, part)[0]


def _rejection_notes(context: Context, rejections: list[tuple[Part, Finding]]) -> Iterator[Finding]:
    if not rejections:
        return
    commands = context.commands
    part, first = rejections[0]
    detail = (
        f"The tests are run with `{commands.test}`, after the setup `{commands.setup or 'none'}`."
        f" The first guess, {part.id}, did not work: {one_line(first.detail, 300)}"
    )
    yield Finding("commands-detected", Strength.NOTE, detail)


def _notes(context: Context, result: Result) -> Iterator[Finding]:
    if context.test_command:
        yield from context.suite(context.test_command).findings(result)
    yield from context.tests_not_run(result)
    yield from pre_commit.on_base(context.runs, context.spec.base, context.spec.wording)
