"""Finding the requirements in the text of a spec."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Literal, NamedTuple

from liza.model.requirements import Requirement, comparable
from liza.util.text import one_line

_LONGEST_TEXT = 1000
_LISTS_REQUIREMENTS = re.compile(r"\b(requirements?|acceptance|success criteria|must[ -]haves?)\b", re.IGNORECASE)
_LISTS_OTHER_THINGS = re.compile(
    r"\b(non-?(goals?|requirements?)|out[ -]of[ -]scope|not in scope)\b"
    r"|^[\W\d]*(open questions|future|background|assumptions|risks|references|glossary)\b",
    re.IGNORECASE,
)
_USUAL_ID = r"(?:R|REQ|FR|NFR|AC|BR|SR)(?:-[A-Z]+)*[-_]?\d+(?:[.-]\d+)*[a-z]?"
_ANY_ID = r"[A-Z]{1,10}(?:-[A-Z]+)*[-_]?\d+(?:[.-]\d+)*[a-z]?"
_STARTS_WITH_ID = re.compile(
    rf"[*_`\[(]*(?P<id>{_ANY_ID})(?![A-Za-z0-9])(?P<mark>[*_`\]).:]*(?:\s+[-:\u2013\u2014](?=\s))?)"
)
_CHECKBOX = re.compile(r"^\[[ xX]\]\s+")
_LABEL = re.compile(r"[^.\n]{1,80}:[*_]*|\*\*[^\n]{1,80}\*\*")  # A line that stands for a heading.
_LABEL_LEVEL = 7  # Below every real heading.


class _Block(NamedTuple):
    kind: Literal["heading", "item", "subitem", "line"]
    text: str
    level: int = 0  # Of a heading.


class _Heading(NamedTuple):
    level: int
    lists: Literal["requirements", "other things", "unknown"]


class _Candidate(NamedTuple):
    id: str  # Empty where the spec gives none.
    text: str
    section: int
    is_item: bool
    is_in_list: bool  # Under a heading about requirements.


def find(spec: str) -> tuple[Requirement, ...]:
    """The spec's own ids are kept. With none, the items of its requirement and acceptance lists are R1, R2, ..."""
    if not _LISTS_REQUIREMENTS.search(spec) and not re.search(rf"(?<![A-Za-z]){_USUAL_ID}", spec):
        return ()
    candidates = _with_distinct_ids(list(_candidates(spec)))
    taken = {comparable(candidate.id) for candidate in candidates if candidate.id}
    free_ids = (f"R{number}" for number in count(1) if comparable(f"R{number}") not in taken)
    # Beside the spec's own ids, only an item that was left without one in the same list gets a number.
    lists_with_ids = {candidate.section for candidate in candidates if candidate.id and candidate.is_item}
    found: dict[str, Requirement] = {}
    for candidate in candidates:
        if candidate.id or not taken or candidate.section in lists_with_ids:
            name = candidate.id or next(free_ids)
            found.setdefault(comparable(name), Requirement(name, one_line(candidate.text, _LONGEST_TEXT)))
    return tuple(found.values())


def _with_distinct_ids(candidates: list[_Candidate]) -> list[_Candidate]:
    """Each story may number its criteria from `AC-1`. The second one is then `AC-1-2`, so that it is not lost."""
    taken = {comparable(candidate.id) for candidate in candidates}
    listed_texts: dict[str, set[str]] = {}
    distinct = []
    for candidate in candidates:
        name = candidate.id
        if name and candidate.is_item and candidate.is_in_list:
            texts = listed_texts.setdefault(comparable(name), set())
            if texts and candidate.text not in texts:
                spare_ids = (f"{candidate.id}-{number}" for number in count(2))
                name = next(spare for spare in spare_ids if comparable(spare) not in taken)
                taken.add(comparable(name))
            texts.add(candidate.text)
        distinct.append(candidate._replace(id=name))
    return distinct


def _candidates(spec: str) -> Iterator[_Candidate]:
    above: list[_Heading] = []
    section = 0
    for block in _blocks(spec):
        is_label = block.kind == "line" and bool(_LABEL.fullmatch(block.text))
        is_heading = block.kind == "heading" or is_label
        level = block.level or _LABEL_LEVEL
        if is_heading:
            above = [heading for heading in above if heading.level < level]
            section += 1
        known = [heading.lists for heading in above if heading.lists != "unknown"]
        is_excluded = "other things" in known
        is_in_list = bool(known) and not is_excluded
        name, text = _split_id(block.text, any_prefix=is_in_list)
        is_item = block.kind == "item"
        if text and not is_excluded and (name or (is_item and is_in_list)):
            yield _Candidate(name, text, section, is_item, is_in_list)
        if is_heading:
            above.append(_Heading(level, "unknown" if name else _subject(block)))


def _subject(heading: _Block) -> Literal["requirements", "other things", "unknown"]:
    is_title_of_document = heading.level == 1 and len(heading.text.split()) > 2
    if is_title_of_document:
        return "unknown"
    if _LISTS_OTHER_THINGS.search(heading.text):
        return "other things"
    return "requirements" if _LISTS_REQUIREMENTS.search(heading.text) else "unknown"


def _split_id(text: str, *, any_prefix: bool) -> tuple[str, str]:
    """The id at the start, if any, and the rest. `UTF-8 is read` has none: an unusual id must be set apart."""
    found = _STARTS_WITH_ID.match(text)
    if not found:
        return "", text
    is_usual = bool(re.fullmatch(_USUAL_ID, found["id"]))
    is_set_apart = bool(found["mark"].strip("`"))
    rest = text[found.end() :].strip()
    begins_a_sentence = rest[:1].isupper()
    is_id = (is_usual and (is_set_apart or begins_a_sentence or any_prefix)) or (any_prefix and is_set_apart)
    if not is_id:
        return "", text
    return found["id"], rest.replace("**", "")


def _blocks(spec: str) -> Iterator[_Block]:
    """A table's row counts as an item if it begins with an id. Code and quotations are left out."""
    from markdown_it import MarkdownIt  # Slow to load, and most goals never need it.

    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    inside: list[str] = []
    cells: list[str] = []
    previous = ""
    for token in parser.parse(spec):
        if token.nesting == 1:
            inside.append(token.tag)
        elif token.nesting == -1:
            inside.pop()
        if token.type == "tr_close":
            if cells and _STARTS_WITH_ID.fullmatch(cells[0]):
                yield _Block("item", f"{cells[0]}: {'; '.join(filter(None, cells[1:]))}")
            cells = []
        elif token.type == "inline" and "td" in inside:
            cells.append(token.content)
        elif token.type == "inline" and not {"blockquote", "th"} & set(inside):
            yield from _text_blocks(token.content, inside, opens_item=previous == "list_item_open")
        if token.type != "paragraph_open":
            previous = token.type


def _text_blocks(text: str, inside: list[str], *, opens_item: bool) -> Iterator[_Block]:
    if re.fullmatch(r"h\d", inside[-1]):
        yield _Block("heading", text, int(inside[-1][1]))
    elif opens_item:
        yield _Block("item" if inside.count("li") == 1 else "subitem", _CHECKBOX.sub("", text))
    elif "li" not in inside:
        # Within a paragraph, each line that begins with an id or is a label begins a block.
        for part in re.split(rf"\n(?=[*_\[(]*{_ANY_ID}|(?:{_LABEL.pattern})$)", text, flags=re.MULTILINE):
            yield _Block("line", part.strip())
