"""The base of all plain data."""

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True):
    """Immutable, and stored as JSON without its defaults.

    A new field with a default therefore needs no migration, but a changed default does. Field names are
    stored too: to rename one, keep the old spelling with `msgspec.field(name=...)`.
    """
