"""Reading other programs' settings, in which any value may be missing or of the wrong type."""

import configparser
from typing import Any


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table that these keys lead to, or an empty one."""
    if not isinstance(value, dict):
        return {}
    if not keys:
        return value
    return table(value.get(keys[0]), *keys[1:])


def items(value: object) -> list[Any]:
    """A list as it is, and one value as a list of one."""
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


def strings(value: object) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}  # The program that owns it will say what is wrong with it.
    return {name: dict(parser[name]) for name in parser.sections()}
