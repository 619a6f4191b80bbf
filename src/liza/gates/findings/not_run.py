"""`tests-skipped` and `tests-not-run`: the tests that a pass says nothing about."""

from collections import Counter
from collections.abc import Callable, Collection

from liza.gates.results import Result, format_list
from liza.model.evidence import Finding, Strength

_REASONS_SHOWN = 6


def skipped(result: Result, install_hint: Callable[[str], str | None]) -> Finding | None:
    """Grouped by reason, the commonest first."""
    counts = Counter(result.reasons.get(test, "") for test in sorted(result.having("skipped")))
    if not counts:
        return None
    commonest = counts.most_common(_REASONS_SHOWN)
    groups = [f"{count} skipped: {reason.rstrip('.') or 'no reason given'}" for reason, count in commonest]
    others = counts.total() - sum(count for _, count in commonest)
    if others:
        groups.append(f"{others} skipped for other reasons")
    hints = dict.fromkeys(filter(None, (install_hint(reason) for reason, _ in commonest if reason)))
    remedy = f"to run them, add this to the end of post_worktree_cmd: {' && '.join(hints)}" if hints else ""
    return Finding("tests-skipped", Strength.NOTE, "; ".join(groups) + ".", remedy)


def none_passed(result: Result) -> Finding | None:
    is_whole_suite = bool(result.runners) and result.only is None
    if not is_whole_suite or result.passed or not result.tests:
        return None
    return Finding("tests-not-run", Strength.NOTE, f"No test passes under `{result.command}`, so none checks the code.")


def languages(untested: Collection[str]) -> Finding | None:
    if not untested:
        return None
    detail = f"No detected command could run these tests, so they are left out: {format_list(untested)}."
    return Finding(
        "tests-not-run", Strength.NOTE, detail, "name commands in the settings test_cmd and post_worktree_cmd."
    )
