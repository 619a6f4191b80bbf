"""Reading where a planted twin's changes, functions and defect are."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from liza.evaluation import parsing
from liza.evaluation.calibration.cases import Case, Defect
from liza.evaluation.calibration.named_place import Function, Layout, Line
from liza.gates.change import Change
from liza.languages.paths import is_source


def read(case: Case, defect: Defect) -> Layout:
    change = Change(case.source, case.base, case.commit)
    text: dict[Line, str] = {}
    changed: set[Line] = set()
    at_fault: set[Line] = set()
    functions: list[Function] = []
    for path in filter(is_source, change.paths):
        before, after = change.versions(path)
        lines = {Line(path, number): line for number, line in enumerate(after.split("\n"), 1) if line.strip()}
        at_fault |= {line for line in lines if any(piece in lines[line] for piece in defect.also_at)}
        if path in change.code:
            sound = case.source.read(defect.sound, path) or ""
            at_fault |= set(_differing(sound, lines, around_gaps=True))
            changed |= set(_differing(before, lines, around_gaps=False))
        elif at_fault.isdisjoint(lines):
            continue
        text |= lines
        functions += _functions(path, after, list(lines))
    return Layout(text, frozenset(changed), tuple(functions), frozenset(at_fault))


def _differing(other: str, lines: dict[Line, str], *, around_gaps: bool) -> Iterator[Line]:
    """The lines that another version lacks. With `around_gaps`, also the two between which it has more."""
    places = list(lines)
    other_lines = [line for line in other.split("\n") if line.strip()]
    matcher = SequenceMatcher(None, other_lines, list(lines.values()), autojunk=False)
    for difference, _, _, start, end in matcher.get_opcodes():
        if difference in ("insert", "replace"):
            yield from places[start:end]
        elif difference == "delete" and around_gaps:
            yield from places[max(start - 1, 0) : start + 1]


def _functions(path: str, text: str, lines: Sequence[Line]) -> Iterator[Function]:
    source = parsing.parse(path, text)
    if source is None:
        return
    for node in source.functions:
        span = node.range()
        inside = frozenset(line for line in lines if span.start.line < line.number <= span.end.line + 1)
        name_without_class = source.name_of(node).rpartition(".")[2]
        yield Function(name_without_class, inside)
