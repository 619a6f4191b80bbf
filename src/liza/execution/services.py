"""Giving a command the servers that the project's tests need."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from liza.model.config import Service

_RUNNER = str(Path(__file__).with_name("service_runner.py"))


def around(argv: Sequence[str], services: Mapping[str, Service], folder: Path, *, required: bool) -> Sequence[str]:
    """The command, with the services started before it and ended after it. They keep their files in `folder`.

    It is one command, so that the services share its sandbox, and its loopback where that is private.
    """
    if not services:
        return argv
    described = {name: msgspec.structs.asdict(service) for name, service in services.items()}
    request = {"services": described, "folder": str(folder), "required": required}
    return [sys.executable, "-IS", _RUNNER, msgspec.json.encode(request).decode(), *argv]
