"""One version of a file of the product: its functions, with their statements and results."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from liza.languages.faults.base import (
    Faults,
    Function,
    Returned,
    Statement,
    descendants,
    named_children,
    parent_kind,
    start_of,
    text_of_field,
)
from liza.languages.parsing.syntax import Syntax

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Tokens = tuple[str, ...]

_PUNCTUATION = {",", ";"}  # A formatter adds and removes these.
# These take a whole expression, so parentheses around it change no precedence.
_TAKES_WHOLE_EXPRESSION = re.compile(
    r".*(_statement|_clause|_declaration|_declarator|assignment|assignment_expression|return_expression)"
    r"|argument_list|arguments|keyword_argument|pair|arrow_function"
)
_QUOTES = re.compile(r"""\\?['"`]""")


class Source:
    def __init__(self, path: str, text: str, syntax: Syntax, faults: Faults) -> None:
        from ast_grep_py import SgRoot  # Only here, since loading it would slow every command down.

        self.path, self.text, self.faults = path, text, faults
        self._inline_test_marks = syntax.inline_test_marks
        self.root = SgRoot(text, syntax.grammars[path[path.rfind(".") :]]).root()

    @cached_property
    def functions(self) -> list["SgNode"]:
        """Those that are judged by themselves. Any other closure is part of the function around it."""
        kinds = (*self.faults.functions, *self.faults.closures)
        found = self.root.find_all(any=[{"kind": kind} for kind in kinds])
        return [node for node in found if node.field("body") and self._is_function(node) and not self._is_test(node)]

    @cached_property
    def top_level(self) -> list["SgNode"]:
        """The statements outside all functions and classes."""
        others = (*self.faults.functions, *self.faults.owners, *self.faults.declarations)
        return [node for node in named_children(self.root) if node.kind() not in others and not self._is_test(node)]

    def _is_function(self, node: "SgNode") -> bool:
        faults = self.faults
        if node.kind() in faults.functions or parent_kind(node) in faults.naming_parents:
            return True
        return not any(outer.kind() in (*faults.functions, *faults.closures) for outer in node.ancestors())

    def _is_test(self, node: "SgNode") -> bool:
        for item in (node, *node.ancestors()):
            previous = item.prev()
            while previous and previous.kind() in ("attribute_item", *self.faults.comments):
                if re.search(self._inline_test_marks, previous.text().replace(" ", "")):
                    return True
                previous = previous.prev()
        return False

    def name_of(self, function: "SgNode") -> str:
        """With those of the classes and functions around it."""
        names = []
        for node in (function, *function.ancestors()):
            kind, parent = node.kind(), node.parent()
            if kind in self.faults.owners:
                names.append(text_of_field(node, self.faults.owners[kind]))
            elif kind in self.faults.closures and parent and parent.kind() in self.faults.naming_parents:
                names.append(text_of_field(parent, self.faults.naming_parents[parent.kind()]))
            elif kind in (*self.faults.functions, *self.faults.closures):
                names.append(text_of_field(node, "name"))
        name = ".".join(filter(None, reversed(names)))
        return " ".join(name.split()) or "(anonymous)"

    def read(self, node: "SgNode", marks: Iterator[int]) -> Function:
        body = node.field("body")
        assert body
        function = Function(node, body, self.name_of(node), next(marks))
        function.statements = [Statement(item, next(marks)) for item in self.statements(node)]
        by_place = {(start_of(item.node), item.node.kind()): item for item in function.statements}
        for value in self.faults.results(function, self._returned_values(body)):
            holders = (by_place.get((start_of(outer), outer.kind())) for outer in (value, *value.ancestors()))
            function.results.append(Returned(value, next(marks), next(filter(None, holders), None)))
        texts = {result.node.text() for result in function.results}
        if len(texts) == 1 and len(function.statements) > 1 and re.search(self.faults.constants, min(texts)):
            function.constant = min(texts)
        elif function.results and self._is_comparator(function):
            function.constant = "0"
        return function

    def _is_comparator(self, function: Function) -> bool:
        if re.search(self.faults.comparators, function.name):
            return True
        parts = (part for result in function.results for part in self.own_nodes(result.node, into_statements=False))
        return bool(re.search(self.faults.possible_comparators, function.name)) and any(p.text() == "-" for p in parts)

    def _returned_values(self, body: "SgNode") -> Iterator["SgNode"]:
        faults = self.faults
        if body.kind() not in faults.blocks:
            yield body
        for node in descendants(body, not_into=(*faults.functions, *faults.closures)):
            if node.is_named() and node.kind() in faults.returns:
                yield from named_children(node)[:1]

    def statements(self, function: "SgNode") -> list["SgNode"]:
        """At any depth, without those of the functions in it."""
        faults = self.faults
        body = function.field("body")
        found = []
        waiting = [body] if body else []
        while waiting:
            node = waiting.pop()
            if self._is_left_out(node) or node.kind() in faults.declarations:
                continue
            if node is not body and faults.is_statement(node):
                found.append(node)
            waiting += named_children(node)[::-1]
        return found

    def _is_left_out(self, node: "SgNode") -> bool:
        return self.is_noise(node) or self._starts_function(node)

    def _starts_function(self, node: "SgNode") -> bool:
        kind = node.kind()
        return kind in self.faults.functions or (kind in self.faults.closures and self._is_function(node))

    def is_noise(self, node: "SgNode") -> bool:
        """A comment, a type annotation, a docstring or a line of logging."""
        faults, kind = self.faults, node.kind()
        if kind in faults.comments or kind in faults.annotations:
            return True
        if kind != "expression_statement":
            return False
        is_docstring = all(child.kind() in faults.strings for child in named_children(node))
        return is_docstring or bool(re.search(faults.logging, node.text()))

    def own_nodes(self, node: "SgNode", *, into_statements: bool) -> Iterator["SgNode"]:
        """It and what it holds, without noise and other functions."""
        waiting = [node]
        while waiting:
            inner = waiting.pop()
            if inner is not node:
                if self._is_left_out(inner):
                    continue
                if not into_statements and self.faults.is_statement(inner):
                    continue
            yield inner
            if inner.kind() not in self.faults.strings:
                waiting += inner.children()[::-1]

    def tokens(self, node: "SgNode", *, into_statements: bool = True) -> Tokens:
        """Equal for two nodes that differ only in noise, layout and quotes."""
        tokens = []
        for inner in self.own_nodes(node, into_statements=into_statements):
            kind = inner.kind()
            if kind in self.faults.strings:
                tokens += ['"', *filter(None, re.split(r"(?<=\{)(\w+)", _QUOTES.sub("", inner.text()))), '"']
            elif kind in self.faults.blocks and into_statements and not self._has_optional_braces(inner):
                # Where layout alone says which statements a block has.
                tokens.append(f"({sum(not self._is_left_out(child) for child in named_children(inner))})")
            elif inner.is_leaf() and not self._is_layout(inner):
                tokens.append(inner.text())
        return tuple(tokens)

    def _is_layout(self, leaf: "SgNode") -> bool:
        if leaf.text() in _PUNCTUATION:
            return True
        parent = leaf.parent()
        if parent and leaf.text() in ("{", "}"):
            return self._has_optional_braces(parent)
        if parent and leaf.text() in ("(", ")"):
            return _has_optional_parentheses(parent)
        following = leaf.next()
        return leaf.text() in (":", "->") and bool(following and following.kind() in self.faults.annotations)

    def _has_optional_braces(self, node: "SgNode") -> bool:
        is_in_place = node.kind() in self.faults.blocks and parent_kind(node) in self.faults.optional_braces
        return is_in_place and len(named_children(node)) == 1

    def names_bound_in(self, node: "SgNode") -> set[str]:
        """Those of its functions, classes, parameters and variables."""
        places: list[SgNode | None] = []
        for inner in (node, *descendants(node)):
            field = self.faults.bindings.get(inner.kind())
            if field is not None:
                places.append(inner.field(field) if field else inner)
        return {word for place in places if place for word in re.findall(r"\w+", place.text())}

    def is_exempt(self, function: "SgNode") -> bool:
        """A stub, or what no test is expected to look at."""
        faults = self.faults
        if re.search(faults.exempt_names, self.name_of(function)) or faults.is_exempt(function):
            return True
        body = function.field("body")
        assert body
        is_block = body.kind() in faults.blocks
        return self._are_placeholders(self.statements(function) if is_block else [body])

    def _are_placeholders(self, statements: Iterable["SgNode"]) -> bool:
        return all(re.search(self.faults.placeholders, statement.text()) for statement in statements)


def _has_optional_parentheses(node: "SgNode") -> bool:
    if node.kind() == "formal_parameters":
        return True
    return node.kind() == "parenthesized_expression" and bool(_TAKES_WHOLE_EXPRESSION.fullmatch(parent_kind(node)))
