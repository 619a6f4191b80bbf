"""The parts of a call, and its text without what only describes it."""

import re
from collections.abc import Collection, Iterator

from liza.languages.parsing.syntax import STRING, Node, Syntax, Tree

Item = list[Node]  # An argument or a row: what stands between two commas.
_LONGEST_CALLEE = 300


def callee(node: Node, syntax: Syntax) -> str:
    """`expect(a).toBe(1)` gives `expect().toBe`."""
    if not syntax.arguments:
        return node.text
    return "".join(_callee_tokens(node, syntax)).removesuffix("()")[-_LONGEST_CALLEE:]


def _callee_tokens(node: Node, syntax: Syntax) -> Iterator[str]:
    if node.kind in syntax.arguments:
        yield "()"
    elif node.kind in syntax.lists:
        yield "[]"
    elif node.kind not in (*syntax.closures, STRING):
        yield node.token
        for child in node.children:
            yield from _callee_tokens(child, syntax)


def arguments(call: Node, syntax: Syntax) -> list[Item]:
    for child in call.children:
        if child.kind in syntax.arguments:
            return items(child)
    return []


def items(node: Node) -> list[Item]:
    """The arguments in a list of them, or the elements of a collection."""
    inside = node.children
    is_bracketed = inside and not inside[0].kind and inside[-1].token in (")", "]", "}")
    if is_bracketed:
        inside = inside[1:-1]
    has_separators = any(not child.kind for child in inside)
    if not has_separators and len({child.kind for child in inside}) == 1:
        return [[child] for child in inside]
    found: list[Item] = [[]]
    for child in inside:
        if child.token == ",":
            found.append([])
        else:
            found[-1].append(child)
    return [item for item in found if item]


class CodeNormalizer:
    """Writes code down so that it reads the same after a failure message or a label is reworded."""

    def __init__(self, tree: Tree) -> None:
        self._syntax = tree.syntax
        self._message_comes_first = bool(re.search(tree.syntax.message_comes_first, tree.source))

    def of_assertion(self, node: Node, *, leave_out: Collection[Node] = ()) -> str:
        if node in leave_out:
            return "..."
        if not node.children:
            return node.token
        if node.kind in self._syntax.assert_statements:
            return f"assert {self.of_assertion(node.children[1])}"
        parts = []
        for child in node.children:
            if child.kind in self._syntax.arguments:
                compared = self._compared(callee(node, self._syntax), items(child))
                written = [" ".join(self.of_assertion(part, leave_out=leave_out) for part in item) for item in compared]
                parts.append(f"({', '.join(written)})")
            else:
                parts.append(self.of_assertion(child, leave_out=leave_out))
        return " ".join(parts)

    def of_row(self, row: Item) -> str:
        """Its own label is left out. One that is nested deeper may be the data under test."""
        *start, last = row
        holders = (*self._syntax.lists, *self._syntax.arguments)
        if last.kind in self._syntax.calls:
            *name, last = last.children
            start += name
        if last.kind not in holders:
            return " ".join(part.text for part in row)
        fields = [item for item in items(last) if not self._is_label(item)] or items(last)
        written = [" ".join(part.text for part in item) for item in (start, *fields)]
        return ", ".join(written)

    def _compared(self, name: str, given: list[Item]) -> list[Item]:
        counts = [count for pattern, count in self._syntax.compared_arguments.items() if re.search(pattern, name)]
        is_ours = counts or re.search(self._syntax.assertions, name) or re.search(self._syntax.skips, name)
        if is_ours and not re.search(r"assert_\w*(call|await)", name):  # Those take the arguments of another call.
            given = [item for item in given if not self._is_label(item, separators=("=",))]
        if not counts or len(given) <= counts[0] or not given:
            return given
        if self._message_comes_first and _has_string(given[0]):
            return given[1:]
        if _has_string(given[counts[0]]):
            return given[: counts[0]]
        return given

    def _is_label(self, item: Item, separators: Collection[str] = ("=", ":")) -> bool:
        tokens = [token for part in item for token in part.tokens]
        is_named = len(tokens) > 2 and tokens[1] in separators
        return is_named and bool(re.fullmatch(self._syntax.labels, tokens[0])) and _has_string(item)


def _has_string(item: Item) -> bool:
    return any(node.kind == STRING for part in item for node in part.walk())
