"""Printing values."""

from collections.abc import Iterable, Sequence

import msgspec

from liza.util import yaml_text
from liza.views import shapes


def table(header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> str:
    if header:
        rows = [header, *rows]
    cells = [["-" if cell in (None, "") else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


def as_yaml(value: object) -> str:
    return yaml_text.dump(shapes.to_builtins(value))


def as_value(value: object) -> str:
    """Text bare, for a shell script; the rest as YAML."""
    return value if isinstance(value, str) else as_yaml(value)
