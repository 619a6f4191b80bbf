"""Whether a command prints variables that `source` has loaded from a file."""

import os
import re
from collections.abc import Sequence

_DECLARES = ("export", "declare", "typeset")
_DEFINITION = re.compile(r"^[ \t]*(?:export[ \t]+)?(\w+)=", re.MULTILINE)
# `${#KEY}` and `${KEY:+set}` tell that there is a value, and do not show it.
_EXPANSION = re.compile(r"\$(\w+)|\$\{(\w+)\b(?!:?\+)")
_LARGEST_READ = 1 << 20


def prints_from(file: str, words: Sequence[str]) -> bool:
    name, *args = words or [""]
    if _prints_all(name, args):
        return True
    printed = _printed_by_name(name, args)
    return bool(printed) and not printed.isdisjoint(_defined_in(file))


def _prints_all(name: str, args: list[str]) -> bool:
    if name in ("env", "set"):
        return not args
    only_options = all(word.startswith("-") for word in args)
    lists_functions = "-f" in args or "-F" in args
    return name in ("printenv", *_DECLARES) and only_options and not lists_functions


def _printed_by_name(name: str, args: list[str]) -> set[str]:
    if name == "printenv" or (name in _DECLARES and "-p" in args):
        return set(args)
    if name in ("echo", "printf"):
        return {bare or in_braces for bare, in_braces in _EXPANSION.findall(" ".join(args))}
    return set()


def _defined_in(file: str) -> list[str]:
    """Only the names are kept."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return []
    with open(file, encoding="utf-8", errors="replace") as opened:
        return _DEFINITION.findall(opened.read(_LARGEST_READ))
