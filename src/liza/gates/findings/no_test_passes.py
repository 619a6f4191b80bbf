"""`checks-failed` on the base: it has tests, and none of them passes, so a pass would prove nothing."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from liza.gates.results import Result, files_of, format_list
from liza.languages.runners.registry import is_sure_to_report
from liza.model.evidence import Cause, Finding, checks_failed
from liza.model.places import places_of_files
from liza.util.text import one_line

_REMEDY = (
    "set test_cmd to the command that runs them, or post_worktree_cmd to one that installs what they lack."
    " If they are meant to fail for now, set require_passing_base to false."
)
_FILES_SHOWN = 3


def find(result: Result, test_files: Sequence[str]) -> Finding | None:
    if result.passed or not (test_files or result.tests):
        return None
    if not result.command:
        return _finding(
            f"The project has tests ({_some(test_files)}), and no command was found that runs them.", test_files
        )
    if result.tests:
        return _finding(
            f"No test passes under `{result.command}`. {_first_error(result)}", files_of(result.failed or result.tests)
        )
    owes_report = is_sure_to_report(result.command) and not result.options_refused
    if result.runners or result.no_tests or owes_report:
        return _finding(f"`{result.command}` runs none of the tests ({_some(test_files)}).\n{result.tail}", test_files)
    return None  # Only its exit code speaks, and that is 0.


def ignores_test_files(result: Result, test_files: Sequence[str]) -> Finding:
    return _finding(
        f"`{result.command}` passes whatever the test files hold ({_some(test_files)}), so it runs none.", test_files
    )


def under_any_guess(problems: Sequence[tuple[str, Finding]]) -> Finding:
    """The first guess is the project's own way to test, so its error is the one to mend."""
    (_, first), *later = problems
    errors = {first.detail}
    others = ""
    for name, problem in later:
        if problem.detail not in errors:
            errors.add(problem.detail)
            others += f"\nAlso tried {name}: {one_line(problem.detail, 200)}"
    remedy = first.remedy if first.cause is Cause.SETUP else _REMEDY
    return replace(first, detail=first.detail + others, remedy=remedy)


def _first_error(result: Result) -> str:
    test = min(result.failed or result.tests)
    outcome = "fails" if result.failed else "is skipped"
    reason = result.reasons.get(test)
    said = f"{test} {outcome}: {reason}" if reason else f"{test} {outcome}."
    return f"{said}\n{result.tail}"


def _some(paths: Sequence[str]) -> str:
    more = ", …" if len(paths) > _FILES_SHOWN else ""
    return format_list(sorted(paths)[:_FILES_SHOWN]) + more


def _finding(detail: str, test_files: Iterable[str]) -> Finding:
    return checks_failed(Cause.NO_TEST_PASSES, detail.strip(), _REMEDY, places=places_of_files(test_files))
