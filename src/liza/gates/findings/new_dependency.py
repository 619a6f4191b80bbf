"""`new-dependency`: a manifest names a package that it did not name before."""

import re

from liza.gates.change import Change
from liza.gates.results import format_list
from liza.languages.dependencies import Reader
from liza.languages.registry import LANGUAGES
from liza.model.evidence import Finding, Strength
from liza.model.places import places_of_files


def find(change: Change) -> Finding | None:
    new: dict[str, str] = {}  # Each as it is shown, with its manifest.
    for path in change.paths:
        read = _reader_of(path)
        if read is None or change.is_gone(path):
            continue
        before, after = (_names(read, text) for text in change.versions(path))
        new |= {f"{name} ({path})": path for name in after - before}
    if not new:
        return None
    return Finding("new-dependency", Strength.NOTE, f"It adds {format_list(new)}", places=places_of_files(new.values()))


def _reader_of(path: str) -> Reader | None:
    for language in LANGUAGES:
        for name, read in language.dependency_readers.items():
            if re.search(rf"(^|/)({name})$", path):
                return read
    return None


def _names(read: Reader, text: str) -> set[str]:
    try:
        return set(read(text.removeprefix("\ufeff")))
    except (ValueError, RecursionError):
        return set()  # Setup reports a manifest that cannot be read.
