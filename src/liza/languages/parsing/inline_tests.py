"""Tests that live in the product's own files: telling the two apart, and putting one version's into another."""

import re
from collections.abc import Iterator
from dataclasses import replace

from liza.languages.parsing.syntax import Node, Syntax, Tree

Place = tuple[str, ...]  # The headings of the items around something, from the outside in.


def only_tests(tree: Tree) -> Tree:
    items = [item for _, holder in _holders(tree.root, tree.syntax) for item in _tests_in(holder, tree.syntax)]
    return replace(tree, root=replace(tree.root, children=items))


def only_product(tree: Tree) -> Tree:
    return replace(tree, root=_without_tests(tree.root, tree.syntax))


def graft(*, product: Tree, tests: Tree) -> str:
    """The source of `product`, with the tests of the other version in place of its own.

    A test inside an item that `product` lacks is left out, since it has nowhere to go.
    """
    syntax = product.syntax
    arriving: dict[Place, str] = {}
    for place, holder in _holders(tests.root, syntax):
        for item in _tests_in(holder, syntax):
            arriving[place] = arriving.get(place, "") + f"\n{tests.source[item.start : item.end]}\n"

    edits = []
    for place, holder in _holders(product.root, syntax):
        own = _tests_in(holder, syntax)
        edits += [(_start_with_comments(product, holder, item), item.end, "") for item in own]
        end = holder.children[-1].start if place else holder.end  # Before the closing brace, if there is one.
        edits.append((end, end, arriving.pop(place, "")))

    source = product.source
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def _start_with_comments(tree: Tree, holder: Node, item: Node) -> int:
    """A doc comment that is left behind with nothing to describe does not compile."""
    ends = [other.end for other in holder.children if other.start < other.end <= item.start]
    previous_end = max(ends, default=0)
    line_end = tree.source.find("\n", previous_end, item.start)
    return line_end + 1 if line_end >= 0 else item.start


def _holders(node: Node, syntax: Syntax, place: Place = ()) -> Iterator[tuple[Place, Node]]:
    """The file, and the body of each of the product's items that may have tests in it."""
    yield place, node
    for item in node.children:
        if item.kind in syntax.inline_test_holders and not _is_test(item, syntax):
            *heading, body = item.children
            if body.kind in syntax.blocks:
                name = " ".join(part.text for part in heading if part.kind in (*syntax.names, "type_identifier"))
                yield from _holders(body, syntax, (*place, name))


def _tests_in(holder: Node, syntax: Syntax) -> list[Node]:
    return [item for item in holder.children if _is_test(item, syntax)]


def _is_test(item: Node, syntax: Syntax) -> bool:
    marks = [child for child in item.children if child.kind in syntax.marks]
    return any(re.search(syntax.inline_test_marks, mark.compact) for mark in marks)


def _without_tests(holder: Node, syntax: Syntax) -> Node:
    kept = []
    for item in holder.children:
        if _is_test(item, syntax):
            continue
        if item.kind in syntax.inline_test_holders:
            *heading, body = item.children
            item = replace(item, children=[*heading, _without_tests(body, syntax)])
        kept.append(item)
    return replace(holder, children=kept)
