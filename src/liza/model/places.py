"""The files and lines that a finding is about."""

import re
from collections.abc import Container, Iterable

from liza.util.record import Record

_MOST_PLACES = 10
_MENTION = re.compile(r"([^\s:,;()`'\"]+)(?:::([^,\n]+)|:(\d{1,9}))?")


class Place(Record, frozen=True):
    path: str
    line: int | None = None
    test: str = ""  # Its name within the file, by which the line can be found.

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


def places_of_files(paths: Iterable[str]) -> tuple[Place, ...]:
    return tuple(Place(path) for path in sorted(paths))


def places_of_tests(tests: Iterable[str]) -> tuple[Place, ...]:
    parts = (test.partition("::") for test in sorted(tests))
    return tuple(Place(path, test=name) for path, _, name in parts)


def places_mentioned_in(*texts: str) -> tuple[Place, ...]:
    """Each word that may be a path, in what a tool or a model wrote. `first_in_project` drops the others."""
    mentions = _MENTION.findall("\n".join(texts))
    return tuple(
        Place(word.removeprefix("./").rstrip("."), int(line or 0) or None, test) for word, test, line in mentions
    )


def first_in_project(places: Iterable[Place], files: Container[str]) -> tuple[Place, ...]:
    found = dict.fromkeys(place for place in places if place.path in files)
    return tuple(found)[:_MOST_PLACES]
