"""Failed tests by why they failed. One that fails to import a new name shows less than one whose assertion fails."""

import re

from liza.gates.results import Result

_MOST_GROUPS = 8
_MOST_TESTS = 200


def of(result: Result) -> dict[str, tuple[str, ...]]:
    """The largest group first, under the reason of its first test. Reasons that differ only in values are one."""
    groups: dict[str, list[str]] = {}
    for test in sorted(result.failed)[:_MOST_TESTS]:
        without_values = re.sub(r"""-?\d+(\.\d+)?|'[^']*'|"[^"]*\"""", "", result.reasons.get(test, ""))
        groups.setdefault(without_values, []).append(test)
    largest = sorted(groups.values(), key=len, reverse=True)[:_MOST_GROUPS]
    return {result.reasons.get(tests[0], ""): tuple(tests) for tests in largest}
