"""The lines that `liza eval` and `liza calibrate` both print."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from liza.commands import formats
from liza.evaluation.history import Selection
from liza.model.tally import Tally
from liza.util.text import plural


class _Worded(Protocol):
    @property
    def wording(self) -> str: ...


_Reason = TypeVar("_Reason", bound=_Worded)


def table(rows: Iterable[Sequence[str]]) -> str:
    """An empty cell stays empty, where other tables show a dash."""
    return formats.table([], ([cell or " " for cell in row] for row in rows))


def total(spent: Tally) -> str:
    return f"In all: {plural(spent.turns, 'turn')}, tokens {spent.shown_tokens}, cost {spent.shown_cost}."


def left_out(counts: Mapping[_Reason, int]) -> list[str]:
    return [f"{plural(count, 'commit')}: {reason.wording}" for reason, count in counts.items()]


def first_failure(selection: Selection) -> list[str]:
    """What was printed on the newest commit whose tests did not work, if there is one."""
    lines = [f"On {item.commit:.8}: {item.detail}" for item in selection.left_out if item.detail]
    return lines[:1]
