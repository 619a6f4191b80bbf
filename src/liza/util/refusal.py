"""The one expected failure."""

from collections.abc import Callable, Iterable, Mapping

# Code that does not know its goal gives a function, which is told how that goal's commands begin: `GoalPaths.liza`.
Remedy = str | Callable[[str], str]


class Refusal(Exception):
    """A request that cannot be met. An agent reads most of these, so each says what to do next."""

    complaint = ""  # If another program failed: its own words, without ours around them.

    def __init__(
        self, message: str, *, remedy: Remedy, code: str = "validation", details: Mapping[str, object] | None = None
    ) -> None:
        self.message = message
        self._remedy = remedy
        self.remedy = self.remedy_for("liza")
        self.code = code
        self.details = dict(details or {})
        super().__init__(f"{message}\n  next: {self.remedy}")

    def remedy_for(self, liza: str) -> str:
        return self._remedy(liza) if callable(self._remedy) else self._remedy


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known spelling, or nothing."""
    import difflib

    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def unknown(kind: str, name: str, known: Iterable[str], *, remedy: Remedy = "") -> Refusal:
    names = list(known)
    return Refusal(
        f"There is no {kind} '{name}'.{suggestion(name, names)}",
        remedy=remedy or f"use one of: {', '.join(names)}.",
        code="not_found",
    )
