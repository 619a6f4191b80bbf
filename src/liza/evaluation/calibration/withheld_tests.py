"""Taking some tests out of a change, as if its author had not thought of them."""

import re
from collections.abc import Collection, Iterable, Iterator

from liza.gates.file_change import FileChange
from liza.languages.faults.edits import Edit
from liza.languages.parsing.outline import Definition

_COMMENTS_ABOVE = re.compile(r"(?:\n[ \t]*)*(?:\n[ \t]*(?:#|//).*)*\n?[ \t]*\Z")


def edits(files: Iterable[FileChange], tests: Collection[str]) -> dict[str, list[Edit]] | None:
    """A new test is removed, and an altered one is put back as it was. None if the change did not write one of them.

    `tests` are as a runner names them. One may be inherited, so it is looked for in every file.
    """
    found: dict[str, list[Edit]] = {}
    not_found = set(tests)
    for file in files:
        for definition, earlier in _written_tests(file):
            matching = {test for test in tests if _is_named_in(definition.name, test)}
            if matching:
                found.setdefault(file.path, []).append(_undone(file.after or "", definition, earlier))
                not_found -= matching
    return None if not_found else found


def count_written(files: Iterable[FileChange]) -> int:
    """How many tests the change added or altered."""
    return sum(1 for file in files for _ in _written_tests(file))


def applied(text: str, changes: Iterable[Edit]) -> str:
    for edit in sorted(changes, key=lambda edit: edit.start, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def _written_tests(file: FileChange) -> Iterator[tuple[Definition, str | None]]:
    """The new and altered tests, each with its earlier text. Tests of different classes may share a name."""
    before, after = file.outlines
    old = {_text(file.before, test): test for test in before if test.is_test}
    new = [(_text(file.after, test), test) for test in after if test.is_test]
    kept = {text for text, _ in new}
    for text, test in new:
        if text and text not in old:
            replaced = (was for was, other in old.items() if other.name == test.name and was not in kept)
            yield test, next(replaced, None)


def _text(source: str | None, test: Definition) -> str:
    """Empty if the file could not be parsed."""
    start, end = test.span
    return (source or "")[start:end]


def _is_named_in(name: str, test: str) -> bool:
    """A runner adds classes and groups before a test's name, and its parameters after it."""
    without_file = test.partition("::")[2]
    return bool(re.search(rf"(?<!\w){re.escape(name)}($|[\[/(]| [\[(])", without_file))


def _undone(source: str, test: Definition, earlier: str | None) -> Edit:
    start, end = test.span
    if earlier is not None:
        return Edit(start, end, earlier)
    above = _COMMENTS_ABOVE.search(source, 0, start)
    assert above  # The pattern matches an empty text too.
    if source.startswith(";", end):
        end += 1
    return Edit(above.start(), end, "")
