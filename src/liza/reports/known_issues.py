"""The known issues in words, for `liza status`, the closing lines, the report and the pull request."""

from liza.board.board import Board
from liza.model.anomaly import DEFERRED, Discovery
from liza.operations.health import known_issues
from liza.util.text import one_line

_SHOWN = 15
_HINT = "`{liza} fix-issue ID` makes a task of one; `{liza} set-discovery-disposition ID dismissed` removes it."
_SOURCES = {
    "discovery": "noticed by",
    "caveat": "a caveat of",
    "reservation": "a reservation of",
    "scan": "found by",
}


def lines(board: Board) -> list[str]:
    """One for each, the worst first. They hold agents' words, so show them as plain text."""
    return [describe(found) for found in known_issues.listed(board)]


def section(board: Board) -> list[str]:
    """For a terminal, after a blank line."""
    issues = lines(board)
    if not issues:
        return []
    shown = [f"- {line}" for line in issues[:_SHOWN]]
    if len(issues) > _SHOWN:
        shown.append(f"- and {len(issues) - _SHOWN:,} more: {board.paths.liza} get discovered")
    return ["", "Known issues:", *shown, _HINT.format(liza=board.paths.liza)]


def describe(found: Discovery) -> str:
    origin = f"{_SOURCES[found.source]} {found.by}"
    if found.during:
        origin += f" in {found.during}"
    line = f"{found.id} [{found.severity}] {one_line(found.description, 400)} ({origin})"
    if found.commands:
        line += f" To see it: {one_line(' && '.join(found.commands), 300)}"
    if found.converted_to_task not in (None, DEFERRED):
        line += f" Its task is {found.converted_to_task}."
    return line
