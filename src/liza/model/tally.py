"""Sums over turns that keep what is unknown apart from what is zero."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from liza.model.turn import Outcome, Turn, Usage
from liza.util.record import Record

Purpose = Literal["first_pass", "rework", "abandoned"]
UNKNOWN = "unknown"


class Entry(Record, frozen=True):
    """A turn, with what the ledger needs to know beside it."""

    turn: Turn
    ended: float  # For a turn that still runs, now.
    phase: str = ""
    purpose: Purpose = "first_pass"

    @property
    def seconds(self) -> float:
        """The agent's own, without the setup of its checkout."""
        if self.turn.in_setup:
            return 0
        setup_seconds = self.turn.result.setup_seconds if self.turn.result else 0
        return max(0, self.ended - self.turn.started - setup_seconds)

    @property
    def model(self) -> str:
        return (self.turn.result and self.turn.result.model) or self.turn.model or UNKNOWN

    @property
    def launched(self) -> bool:
        return not (self.turn.result and self.turn.result.outcome is Outcome.UNPREPARED)


class Tally(Struct, frozen=True):
    """An amount is None if no turn reported it, and a lower bound if only some did."""

    turns: int
    seconds: float
    tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cost_usd: float | None
    turns_without_tokens: int
    turns_without_cost: int

    @property
    def shown_tokens(self) -> str:
        if self.tokens is None:
            return UNKNOWN
        return f"{self.tokens:,}+" if self.turns_without_tokens else f"{self.tokens:,}"

    @property
    def shown_cost(self) -> str:
        if self.cost_usd is None:
            return UNKNOWN
        return f"{dollars(self.cost_usd)}+" if self.turns_without_cost else dollars(self.cost_usd)

    @property
    def measure(self) -> str:
        """The most telling amount that every turn reported. Shares of any other would mislead."""
        if self.turns_without_tokens:
            return "seconds"
        return "tokens" if self.turns_without_cost else "cost_usd"


def tally(entries: Iterable[Entry]) -> Tally:
    entries = list(entries)
    launched = [entry.turn.result for entry in entries if entry.launched]
    reports = [result.usage for result in launched if result and result.usage]
    priced = [usage.cost_usd for usage in reports if usage.cost_usd is not None]
    if priced:  # A turn that met a limit at once used nothing, and leaves no gap in the sum.
        priced += [0 for usage in reports if usage == Usage()]
    total = sum(reports, Usage())

    def known(amount: int) -> int | None:
        return amount if reports or not launched else None

    return Tally(
        turns=len(entries),
        seconds=round(sum(entry.seconds for entry in entries), 3),
        tokens=known(total.tokens),
        input_tokens=known(total.input_tokens),
        output_tokens=known(total.output_tokens),
        cache_read_tokens=known(total.cache_read_tokens),
        cache_write_tokens=known(total.cache_write_tokens),
        cost_usd=round(sum(priced), 8) if priced or not launched else None,
        turns_without_tokens=len(launched) - len(reports),
        turns_without_cost=len(launched) - len(priced),
    )


def share(part: float | None, whole: float | None) -> float | None:
    return round(part / whole, 4) if part is not None and whole else None


def merge_spans(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """The same stretches of time, in order and without overlap."""
    result: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(result[-1][1], end)
        else:
            result.append((start, end))
    return result


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def percent(fraction: float | None) -> str:
    return UNKNOWN if fraction is None else f"{fraction:.0%}"
