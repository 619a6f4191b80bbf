"""Writing YAML. Every command renders `state.yaml`, and a YAML library takes longer over that than all the rest."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

_BARE = re.compile(r"[A-Za-z_][\w./-]*( [\w./(),-]+)*", re.ASCII)
_KEYWORDS = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def dump(value: Any, indent: str = "") -> str:
    """Block YAML for what JSON can hold."""
    return "".join(f"{line}\n" for line in _lines(value, indent))


def _lines(value: Any, indent: str) -> Iterator[str]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            if item and isinstance(item, dict | list):
                yield f"{indent}{_scalar(key)}:"
                yield from _lines(item, f"{indent}  ")
            else:
                yield f"{indent}{_scalar(key)}: {_scalar(item)}"
    elif value and isinstance(value, list):
        for item in value:
            lines = _lines(item, f"{indent}  ")
            yield f"{indent}- {next(lines).lstrip(' ')}"
            yield from lines
    else:
        yield indent + _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, str) and len(value) < 400 and _BARE.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(value).decode())
