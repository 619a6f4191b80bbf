"""The one expected failure."""

from collections.abc import Iterable, Mapping


class Refusal(Exception):
    """A request that cannot be met. An agent reads most of these, so each says what to do next."""

    def __init__(
        self, message: str, *, remedy: str, code: str = "validation", details: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(f"{message}\n  next: {remedy}")
        self.message = message
        self.remedy = remedy
        self.code = code
        self.details = dict(details or {})


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known spelling, or nothing."""
    import difflib

    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""


def unknown(kind: str, name: str, known: Iterable[str], *, remedy: str = "") -> Refusal:
    names = list(known)
    return Refusal(
        f"There is no {kind} '{name}'.{suggestion(name, names)}",
        remedy=remedy or f"use one of: {', '.join(names)}.",
        code="not_found",
    )
