"""Parsing a file in order to find its functions."""

from liza.languages.faults.source import Source
from liza.languages.registry import language_of, syntax_of


def parse(path: str, text: str) -> Source | None:
    """None in a language whose functions Liza cannot tell apart."""
    language = language_of(path)
    syntax = syntax_of(path)
    if language is None or language.faults is None or syntax is None:
        return None
    return Source(path, text.removeprefix("\ufeff"), syntax, language.faults)
