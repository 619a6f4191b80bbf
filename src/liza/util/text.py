"""Reading and showing text that agents and users wrote."""

import codecs
import re
from collections.abc import Sequence

_CONTROL = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or UTF-16 where a byte order mark says so. Nothing is guessed."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors)


def printable(text: str) -> str:
    """Without what a terminal would obey."""
    return _CONTROL.sub("", text)


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(printable(text[: width * 20]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def fenced(text: str, language: str = "text") -> str:
    """As a Markdown block, with a fence that nothing in the text can close."""
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def shortened_list(items: Sequence[str], most: int) -> list[str]:
    """The first items, and then one that counts the rest."""
    if len(items) <= most:
        return list(items)
    return [*items[:most], f"and {len(items) - most:,} more"]


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
