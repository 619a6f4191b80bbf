"""The table of requirements: each with its task, its tests and their result on the integration branch."""

from collections.abc import Callable, Sequence

from liza.board.board import Board
from liza.model.requirements import PASSED, Row
from liza.operations.goal import requirements
from liza.util.text import one_line, shortened_list

HEADINGS = ("Requirement", "Task", "Test", "Result")
NONE_FOUND = (
    "This goal has no table of requirements. When a goal begins, its spec is read for ids such as FR-1,"
    " and for lists under a heading such as Requirements or Acceptance criteria."
)
_LISTED = 3


def table(board: Board) -> list[Row]:
    """Empty for a goal whose spec lists no requirements."""
    return requirements.rows(board)


def cells(row: Row, width: int = 200) -> tuple[str, str, str, str]:
    """One line of plain text under each of `HEADINGS`."""
    result = row.result
    if row.accepted_by:
        accepted = f"accepted by {', '.join(row.accepted_by)}: {one_line(row.reason, width)}"
        result = f"{result}; {accepted}"
    return f"{row.id} {one_line(row.text, width)}", _listed(row.tasks), _listed(row.tests), result


def summary(rows: Sequence[Row]) -> str:
    passing = sum(row.result == PASSED for row in rows)
    unsettled = sum(not row.is_settled for row in rows)
    excused = len(rows) - passing - unsettled
    counts = f"{passing} of {len(rows)} with passing tests, {excused} with an accepted reason, {unsettled} open"
    return f"Requirements: {counts}."


def as_markdown(rows: Sequence[Row], escape: Callable[[str], str] = lambda text: text.replace("|", "\\|")) -> str:
    lines = [HEADINGS, ("---",) * len(HEADINGS), *(tuple(map(escape, cells(row))) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(one_line(name, 200) for name in shortened_list(names, _LISTED)) or "-"
