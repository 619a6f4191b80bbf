"""How coverage tools say that a run fell below the project's floor. A failing test hides that from the exit code."""

import re

_MISSED = re.compile(
    r"^\W*(?:"
    r"FAIL Required test coverage of \S+ not reached"  # pytest-cov
    r"|Coverage failure: total of \S+ is less than fail-under"  # coverage.py
    r"|(?:ERROR|Jest): Coverage for \w+ \(\S+\) does not meet .*threshold"  # c8, nyc, Vitest, newer Jest
    r"|Jest: .* coverage threshold for \w+ \(\S+\) not met"
    r").*",
    re.MULTILINE,
)


def missed_in(output: str) -> str:
    """The line that says so, if any."""
    found = _MISSED.search(output)
    return found[0].strip() if found else ""
