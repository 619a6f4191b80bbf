"""Ordinary mutants of the changed lines: conditions, bounds, operators, constants, and statements left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults
from liza.languages.faults.changed import ChangedFile, ChangedFunction
from liza.languages.faults.edits import Edit
from liza.languages.faults.nodes import end_of, line_of, named_children, parent_kind, start_of
from liza.languages.faults.source import Source

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_PLAIN_NUMBER = re.compile(r"(0|[1-9][\d_]*)((?:\.\d+)?(?:_?[iuf]\d+|_?[iu]size)?)")
_ARITHMETIC = re.compile(r"([-+*/%]|//)=?")


@dataclass(frozen=True, eq=False)
class Mutant:
    source: Source
    line: int
    edit: Edit
    function: ChangedFunction | None = None  # None outside functions.
    mark: int | None = None  # That which a test passes on its way to the edit.
    removes_statement: bool = False

    @property
    def text(self) -> str:
        """The whole file with this one fault."""
        return self.source.text[: self.edit.start] + self.edit.text + self.source.text[self.edit.end :]

    @property
    def is_arithmetic(self) -> bool:
        """Whether it swaps an operator such as `+` or `*=`."""
        return bool(_ARITHMETIC.fullmatch(self.source.text[self.edit.start : self.edit.end]))

    @property
    def altered_line(self) -> str:
        return self.text.split("\n")[self.line - 1].strip()

    @property
    def original_line(self) -> str:
        return self.source.line(self.line)


def of_file(file: ChangedFile) -> list[Mutant]:
    source = file.source
    mutants = [mutant for function in file.functions for mutant in _of_function(function)]
    for statement in file.top_level:
        for node, text in _replacements(source, statement):
            if node.kind() in source.faults.numbers or parent_kind(node) in source.faults.binary:
                mutants.append(Mutant(source, line_of(node), _edit(node, text)))
    return mutants


def _of_function(changed: ChangedFunction) -> Iterator[Mutant]:
    source, function = changed.source, changed.function
    faults = source.faults
    places = [(statement.node, statement.mark) for statement in changed.statements]
    if function.body.kind() not in faults.blocks:
        places.append((function.body, function.mark))
    for place, mark in places:
        for node, text in _replacements(source, place):
            yield Mutant(source, line_of(node), _edit(node, text), changed, mark)
    for statement in changed.statements:
        node = statement.node
        if faults.is_effect(node):
            edit = _edit(node, faults.no_statement)
            yield Mutant(source, line_of(node), edit, changed, statement.mark, removes_statement=True)


def _edit(node: "SgNode", text: str) -> Edit:
    """The lines after it keep their numbers."""
    lost_lines = node.text().count("\n") - text.count("\n")
    return Edit(start_of(node), end_of(node), text + "\n" * lost_lines)


def _replacements(source: Source, statement: "SgNode") -> Iterator[tuple["SgNode", str]]:
    faults = source.faults
    for node in source.own_nodes(statement, into_statements=False):
        kind = node.kind()
        if kind in faults.operators and parent_kind(node) in faults.binary:
            yield node, faults.operators[kind]
        elif kind in faults.numbers:
            number = _PLAIN_NUMBER.fullmatch(node.text())
            if number:
                whole_part, rest = number.groups()
                yield node, f"{int(whole_part.replace('_', '')) + 1}{rest}"
        elif node.is_leaf() and node.text() in faults.booleans:
            yield node, faults.booleans[node.text()]
        elif kind in faults.conditionals:
            yield from _negated(faults, node.field("condition"))


def _negated(faults: Faults, condition: "SgNode | None") -> Iterator[tuple["SgNode", str]]:
    if condition and condition.kind() == "parenthesized_expression":
        condition = named_children(condition)[0]
    if condition is None or condition.kind().startswith("let_"):
        return
    is_negated_by_its_operator = any(part.kind().startswith(("==", "!=", "is")) for part in condition.children())
    if not is_negated_by_its_operator:
        yield condition, faults.negation.format(condition.text())
