"""Reading the commands of a CMake file, without running them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<comment> \#\[(?P<comment_level>=*)\[ .*? \](?P=comment_level)\] | \#[^\n]* )
    | \[(?P<level>=*)\[ (?P<bracketed>.*?) \](?P=level)\]
    | " (?P<quoted> (?:\\.|[^"\\])* ) "
    | (?P<parenthesis> [()] )
    | (?P<word> (?:\\.|[^\s()\#"\\])+ )
    """,
    re.VERBOSE | re.DOTALL,
)


class Command(NamedTuple):
    name: str  # In lower case.
    arguments: tuple[str, ...]


def commands(text: str) -> Iterator[Command]:
    name = ""
    arguments: list[str] = []
    depth = 0
    for token in _TOKEN.finditer(text):
        if token["comment"]:
            continue
        if token["parenthesis"] == "(":
            depth += 1
        elif token["parenthesis"] == ")":
            if depth == 1:
                yield Command(name, tuple(arguments))
                arguments = []
            depth = max(depth - 1, 0)
        elif depth == 0:
            name = token[0].lower()
        elif token["bracketed"] is not None:
            arguments.append(token["bracketed"])
        else:
            arguments.append(re.sub(r"\\(\W)", r"\1", token["word"] or token["quoted"]))
