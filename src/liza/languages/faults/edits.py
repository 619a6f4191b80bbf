"""Changes to the text of a source file."""

from typing import TYPE_CHECKING, NamedTuple

from liza.languages.faults.nodes import end_of, start_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class _Change(NamedTuple):
    start: int
    rank: int  # Among those that start at the same position. Closing text comes first, and the innermost of it.
    end: int
    text: str


class Insertions:
    """Text to put into a source. Add what is outside before what is inside it."""

    def __init__(self) -> None:
        self._changes: list[_Change] = []

    def at(self, position: int, text: str) -> None:
        self._changes.append(_Change(position, self._next_rank(), position, text))

    def closing_at(self, position: int, text: str) -> None:
        self._changes.append(_Change(position, -self._next_rank(), position, text))

    def around(self, node: "SgNode", before: str, after: str) -> None:
        self.at(start_of(node), before)
        self.closing_at(end_of(node), after)

    def applied(self, source: str, edit: Edit | None = None) -> str:
        """The source with the insertions, and with `edit`, which drops those inside what it replaces."""
        changes = self._changes
        if edit:
            changes = [change for change in changes if not edit.start < change.start < edit.end]
            changes.append(_Change(edit.start, self._next_rank(), edit.end, edit.text))
        parts = []
        position = 0
        for change in sorted(changes):
            parts += [source[position : change.start], change.text]
            position = change.end
        return "".join(parts) + source[position:]

    def _next_rank(self) -> int:
        return len(self._changes) + 1
