"""Times are seconds since the epoch in code, and text only where people read them."""

import re
import time

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"


def stamp(moment: float) -> str:
    """RFC 3339, in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03}Z"


def local(moment: float) -> str:
    return time.strftime("%a %d %b %H:%M:%S", time.localtime(moment))


def span(seconds: float) -> str:
    """The two largest units, as in `2h 5m`."""
    left = max(0, int(seconds))
    parts: list[str] = []
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}")
    return " ".join(parts[:2]) or "0s"


def parse_span(text: str) -> int | None:
    """Seconds in `90`, `30m` or `1h 30m`; None for anything else."""
    text = text.strip().lower()
    if text.isascii() and text.isdigit():
        return int(text)
    if not re.fullmatch(f"(?:{_AMOUNT})+", text):
        return None
    return round(sum(float(count) * _UNITS[unit[0]] for count, unit in re.findall(_AMOUNT, text)))
