"""Putting other people's words into a forge's Markdown, where they must stay words."""

import re

from liza.util.text import printable

_MARKUP = re.compile(
    r"(?P<inert>\\.|(?<!`)(`+)(?!`).*?(?<!`)\2(?!`))"  # An escape, or a span of code.
    r"|(?P<mention>(?<![\w/`])@\w[\w/-]*)"
    r"|<|(?<=\])\(|^/",
    re.MULTILINE,
)


def as_text(text: str) -> str:
    """Otherwise `<!--` would hide what follows, `@property` would notify a stranger, and GitLab would obey `/merge`."""
    return _MARKUP.sub(_disarmed, printable(text))


def _disarmed(found: re.Match[str]) -> str:
    if found["inert"]:
        return found[0]
    if found["mention"]:
        return f"`{found[0]}`"
    return f"\\{found[0]}"
