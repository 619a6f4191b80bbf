"""Reading the reports that a CLI leaves in files. Its agent can write those too, so anything may be there."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from liza.agents.providers.base import json_line

_LONGEST = 16 << 20  # Characters of one document or line. More is not JSON once it is cut.


def json_document(path: Path) -> Any:
    with suppress(OSError):
        if path.is_file():  # Reading a pipe would never end.
            with path.open(encoding="utf-8", errors="replace") as file:
                return json_line(file.read(_LONGEST))
    return None


def json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                for line in iter(lambda: file.readline(_LONGEST), ""):
                    record = json_line(line)
                    if isinstance(record, dict):
                        yield record
