"""`guard_allow` and `guard_deny`. They are read from the person's own settings, and never from a repository."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from liza.util.text import decode

FILE = "~/.liza/config.toml"


class Unreadable(Exception):
    pass


class Lists(NamedTuple):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


def load() -> Lists:
    try:
        with open(os.path.expanduser(FILE), "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError, PermissionError):  # A turn's sandbox may hide it.
        return Lists()
    text = decode(data, errors="replace")
    if not re.search(r"guard.?(allow|deny)", text, re.IGNORECASE):
        return Lists()
    import tomllib  # Slow to load, and most people have no lists.

    try:
        settings = tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except ValueError as error:
        raise Unreadable(f"{FILE} has the guard's lists, and is not valid TOML: {error}") from None
    by_plain_name = {re.sub(r"[\W_]", "", key.lower()): value for key, value in settings.items()}
    return Lists(_patterns(by_plain_name.get("guardallow", [])), _patterns(by_plain_name.get("guarddeny", [])))


def _patterns(value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list):
        raise Unreadable(f"guard_allow and guard_deny in {FILE} must be lists of text")
    patterns = (" ".join(str(item).split()) for item in items)
    return tuple(filter(None, patterns))


def matching_command(patterns: Iterable[str], words: Sequence[str]) -> str | None:
    """The first pattern that is the command, or its first words."""
    line = " ".join(words)
    for pattern in patterns:
        is_file_pattern = pattern.startswith("*") and " " not in pattern  # `*.pem` must not match `rm -r .git a.pem`.
        if words and not is_file_pattern and (fnmatchcase(line, pattern) or fnmatchcase(line, f"{pattern} *")):
            return pattern
    return None


def matching_file(patterns: Iterable[str], path: str) -> str | None:
    """The first pattern that is this absolute path, or its end. One that ends in `/` covers a whole folder."""
    for pattern in patterns:
        wanted = os.path.expanduser(pattern).removeprefix("./")
        if not wanted.startswith("/"):
            wanted = f"*/{wanted}"
        is_in_folder = wanted.endswith("/") and fnmatchcase(f"{path}/", f"{wanted}*")
        if is_in_folder or fnmatchcase(path, wanted):
            return pattern
    return None
