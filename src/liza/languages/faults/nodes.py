"""Small questions about a node of the parser's tree."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def start_of(node: "SgNode") -> int:
    return node.range().start.index


def end_of(node: "SgNode") -> int:
    return node.range().end.index


def line_of(node: "SgNode") -> int:
    return node.range().start.line + 1


def last_line_of(node: "SgNode") -> int:
    return node.range().end.line + 1


def text_of_field(node: "SgNode", name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def parent_kind(node: "SgNode") -> str:
    parent = node.parent()
    return parent.kind() if parent else ""


def named_children(node: "SgNode") -> list["SgNode"]:
    return [child for child in node.children() if child.is_named() and not child.kind().endswith("comment")]


def preceding(node: "SgNode", kinds: Iterable[str]) -> Iterator["SgNode"]:
    """The siblings of these kinds that stand directly before it, the nearest first."""
    wanted = set(kinds)
    previous = node.prev()
    while previous and previous.kind() in wanted:
        yield previous
        previous = previous.prev()


def descendants(node: "SgNode", *, not_into: Iterable[str] = ()) -> Iterator["SgNode"]:
    """In the order of the text. A node of a kind in `not_into` is left out with all that it holds."""
    closed = set(not_into)
    waiting = node.children()[::-1]
    while waiting:
        child = waiting.pop()
        if child.kind() not in closed:
            yield child
            waiting += child.children()[::-1]
