"""One version of a file of the product: its functions, with their statements and results."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults, Function, Returned, Statement
from liza.languages.faults.nodes import descendants, named_children, parent_kind, preceding, start_of, text_of_field
from liza.languages.parsing.syntax import Syntax

if TYPE_CHECKING:
    from ast_grep_py import SgNode


class Source:
    def __init__(self, path: str, text: str, syntax: Syntax, faults: Faults) -> None:
        from ast_grep_py import SgRoot  # Only here, since loading it would slow every command down.

        self.path = path
        self.text = text
        self.faults = faults
        self._inline_test_marks = syntax.inline_test_marks
        suffix = path[path.rfind(".") :]
        self.root = SgRoot(text, syntax.grammars[suffix]).root()

    def line(self, number: int) -> str:
        """Without its indentation. The first is number 1."""
        return self.text.split("\n")[number - 1].strip()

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
            for mark in preceding(item, ("attribute_item", *self.faults.comments)):
                if re.search(self._inline_test_marks, mark.text().replace(" ", "")):
                    return True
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

    def read_function(self, node: "SgNode", marks: Iterator[int]) -> Function:
        """It, each of its statements and each of its results takes a number from `marks`."""
        body = node.field("body")
        assert body
        function = Function(node, body, self.name_of(node), next(marks))
        function.statements = [Statement(item, next(marks)) for item in self.statements(node)]
        by_place = {(start_of(item.node), item.node.kind()): item for item in function.statements}
        for value in self.faults.results(function, self._returned_values(body)):
            holders = (by_place.get((start_of(outer), outer.kind())) for outer in (value, *value.ancestors()))
            nearest_statement = next(filter(None, holders), None)
            function.results.append(Returned(value, next(marks), nearest_statement))
        function.constant = self._constant_for(function)
        return function

    def _constant_for(self, function: Function) -> str:
        """What its decisive fault returns at once. Empty if that fault is a wrong result."""
        texts = {result.node.text() for result in function.results}
        if len(texts) == 1 and len(function.statements) > 1:
            [only_result] = texts
            if re.search(self.faults.constants, only_result):
                return only_result
        return "0" if function.results and self._is_comparator(function) else ""

    def _is_comparator(self, function: Function) -> bool:
        if re.search(self.faults.comparators, function.name):
            return True
        if not re.search(self.faults.possible_comparators, function.name):
            return False
        parts = (part for result in function.results for part in self.own_nodes(result.node, into_statements=False))
        return any(part.text() == "-" for part in parts)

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
            if self.is_left_out(node) or node.kind() in faults.declarations:
                continue
            if node is not body and faults.is_statement(node):
                found.append(node)
            waiting += named_children(node)[::-1]
        return found

    def is_left_out(self, node: "SgNode") -> bool:
        """Whether it is no part of the work of the function around it."""
        return self.is_noise(node) or self._starts_function(node)

    def _starts_function(self, node: "SgNode") -> bool:
        kind = node.kind()
        return kind in self.faults.functions or (kind in self.faults.closures and self._is_function(node))

    def is_noise(self, node: "SgNode") -> bool:
        """Whether it is a comment, a type annotation, a docstring or a line of logging."""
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
                if self.is_left_out(inner):
                    continue
                if not into_statements and self.faults.is_statement(inner):
                    continue
            yield inner
            if inner.kind() not in self.faults.strings:
                waiting += inner.children()[::-1]

    def names_bound_in(self, node: "SgNode") -> set[str]:
        """Those of its functions, classes, parameters and variables."""
        places: list[SgNode | None] = []
        for inner in (node, *descendants(node)):
            field = self.faults.bindings.get(inner.kind())
            if field is not None:
                places.append(inner.field(field) if field else inner)
        return {word for place in places if place for word in re.findall(r"\w+", place.text())}

    def is_exempt(self, function: "SgNode") -> bool:
        """Whether it is a stub, or what no test is expected to look at."""
        faults = self.faults
        if re.search(faults.exempt_names, self.name_of(function)) or faults.is_exempt(function):
            return True
        body = function.field("body")
        assert body
        statements = self.statements(function) if body.kind() in faults.blocks else [body]
        return all(re.search(faults.placeholders, statement.text()) for statement in statements)
