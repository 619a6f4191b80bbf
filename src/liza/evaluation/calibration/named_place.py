"""Whether a rejection names the place of a defect, and not so much else that it would hit any defect."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from liza.languages.paths import is_source
from liza.util.record import Record

_FEWEST_ALLOWED = 3  # Lines that a rejection may name, if they are no more than half of the change.
_MOST_ALLOWED = 15
_SHORTEST_QUOTED_LINE = 8  # Characters. A shorter one, such as `else`, may be a word of the sentence.

_FILE = re.compile(r"[\w./-]*\w\.\w+")
_RANGE = r"(\d{1,7})(?:\s*(?:-|\u2013|\.\.|to|through)\s*L?(\d{1,7}))?"
_LINE_NUMBERS = re.compile(rf"(?:\.\w+:|\bL|(?i:\blines?):? )(?P<list>{_RANGE}(?:(?:,\s*|,? and ){_RANGE})*)")
_QUOTE = re.compile(r"`([^`\n]+)`")


class Line(NamedTuple):
    path: str
    number: int


class Function(Record, frozen=True):
    name: str
    lines: frozenset[Line]


class Layout(Record, frozen=True):
    """What there is to name in a planted twin: its changed files of code, and any other that shows the defect."""

    text: dict[Line, str]  # Without the empty lines.
    changed: frozenset[Line]
    functions: tuple[Function, ...]
    defect: frozenset[Line]


def is_named(objections: Sequence[str], layout: Layout) -> bool:
    """All the objections are read together, or one for each line would be sure to hit.

    Whoever names a line often names its function and file too. So those count only as far as the limit allows.
    A function may have more lines, since it is the only name that a missing statement has.
    """
    changed = len(layout.changed)
    loose_limit = min(changed // 2, _MOST_ALLOWED)
    strict_limit = min(max(changed // 3, _FEWEST_ALLOWED), loose_limit)
    named: set[Line] = set()
    for read, most_lines in ((_lines, strict_limit), (_functions, loose_limit), (_files, strict_limit)):
        for objection in objections:
            named |= read(objection, layout)
        if len(named) > most_lines:
            return False
        if named & layout.defect:
            return True
    return False


def _lines(objection: str, layout: Layout) -> set[Line]:
    return {*_numbered(objection, layout), *_quoted(objection, layout)}


def _numbered(objection: str, layout: Layout) -> Iterator[Line]:
    """A number belongs to the file that is named nearest to it, and with none named to every file."""
    files = [file for file in _FILE.finditer(objection) if is_source(file[0])]
    for numbers in _LINE_NUMBERS.finditer(objection):
        nearest = min(files, key=lambda file: _distance(file, numbers), default=None)
        ranges = [(int(first), int(last or first)) for first, last in re.findall(_RANGE, numbers["list"])]
        for line in layout.text:
            is_in_file = nearest is None or _is_name_of(nearest[0], line.path)
            if is_in_file and any(first <= line.number <= last for first, last in ranges):
                yield line


def _distance(one: re.Match[str], other: re.Match[str]) -> int:
    return max(one.start() - other.end(), other.start() - one.end())


def _is_name_of(name: str, path: str) -> bool:
    """The name may have more or fewer of the folders that the file is in."""
    return f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}")


def _quoted(objection: str, layout: Layout) -> Iterator[Line]:
    """A whole line anywhere in the text, or between backticks a piece that only one line has."""
    code = {line: " ".join(text.split()) for line, text in layout.text.items()}
    words = " ".join(objection.split())
    for line, text in code.items():
        whole = text.rstrip(":;,{ ")
        if len(whole) >= _SHORTEST_QUOTED_LINE and _contains_whole(words, whole):
            yield line
    function_names = {function.name for function in layout.functions}
    for piece in _QUOTE.findall(words):
        lines_with_it = [line for line, text in code.items() if _contains_whole(text, piece.strip())]
        if len(lines_with_it) == 1 and piece.removesuffix("()") not in function_names:
            yield lines_with_it[0]


def _contains_whole(text: str, piece: str) -> bool:
    """Whether the piece is in the text, and not as part of a longer word."""
    return piece in text and bool(re.search(rf"(?!\B\w){re.escape(piece)}(?<!\w\B)", text))


def _functions(objection: str, layout: Layout) -> set[Line]:
    named = (function for function in layout.functions if _is_written_as_code(function.name, objection))
    return {line for function in named for line in _under_review(function.lines, layout)}


def _is_written_as_code(name: str, objection: str) -> bool:
    """A name such as `read` or `page` is also a word of any general remark."""
    word = re.escape(name)
    is_snake_or_camel_case = re.search(r"_|.[A-Z]", name)
    if is_snake_or_camel_case:
        return _contains_whole(objection, name)
    return bool(re.search(rf"[`.:]{word}\b|\b{word}\(|\b(function|method) {word}\b", objection))


def _files(objection: str, layout: Layout) -> set[Line]:
    names = _FILE.findall(objection)
    lines = [line for line in layout.text if any(_is_name_of(name, line.path) for name in names)]
    return _under_review(lines, layout)


def _under_review(lines: Iterable[Line], layout: Layout) -> set[Line]:
    """To name a function or a file is to name what changed in it, or all of it if nothing did."""
    whole = set(lines)
    if whole & layout.changed:
        return whole & (layout.changed | layout.defect)
    return whole
