"""The base of all plain data."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")


class Record(Struct, frozen=True, omit_defaults=True):
    """Immutable, and stored as JSON without its defaults.

    A new field with a default therefore needs no migration, but a changed default does. Field names are
    stored too: to rename one, keep the old spelling with `msgspec.field(name=...)`.
    """


def load_cached(path: Path, kind: type[T]) -> T | None:
    """None if the file is missing, unreadable, damaged or of another version: what it held can be computed again."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None
