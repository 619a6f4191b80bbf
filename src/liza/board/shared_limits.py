"""Providers' usage limits, kept in the home folder: a limit is the account's, so every goal has to wait for it."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from liza.model.turn import Outage, Outcome
from liza.util import files


def _folder() -> Path:
    return Path.home() / ".liza" / "limits"


def _file(name: str) -> Path:
    import hashlib  # Slow to load, and few commands meet a limit.

    return _folder() / f"{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:16]}.json"


def publish(outage: Outage) -> None:
    """A worker has a login of its own, and a failed login or a broken network may be one terminal's trouble."""
    if outage.cause is Outcome.LIMITED and not outage.where:
        with suppress(OSError):  # The others then learn of it by themselves.
            files.replace(_file(outage.name), msgspec.json.encode(outage).decode())


def lift(name: str) -> None:
    with suppress(OSError):
        _file(name).unlink()


def read() -> dict[str, Outage]:
    """By provider. Some may be over."""
    limits = {}
    folder = _folder()
    with suppress(OSError):
        for name in os.listdir(folder):
            with suppress(OSError, msgspec.DecodeError):
                outage = msgspec.json.decode((folder / name).read_bytes(), type=Outage)
                limits[outage.name] = outage
    return limits
