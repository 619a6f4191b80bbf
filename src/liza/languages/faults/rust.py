"""Faults in Rust. The compiler chooses how to alter a result, by the traits in the helper."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from liza.languages.faults.base import NEVER, Faults, Function, helper_text
from liza.languages.faults.edits import Insertions
from liza.languages.faults.nodes import end_of, parent_kind, start_of, text_of_field
from liza.languages.faults.rust_types import attributes_of, implementations

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_UNIT_RESULT = re.compile(r"(\w+::)*Result(<\s*\(\)\s*(,[\s\S]*)?>)?")


class RustFaults(Faults):
    functions = ("function_item",)
    closures = ("closure_expression",)
    owners = {"impl_item": "type", "trait_item": "name", "mod_item": "name"}
    blocks = ("block",)
    declarations = (
        *("use_declaration", "struct_item", "enum_item", "impl_item", "type_item", "macro_definition", "label"),
        *("attribute_item", "inner_attribute_item", "empty_statement", "const_block", "array_type"),
    )
    returns = ("return_expression",)
    comparators = possible_comparators = NEVER  # They give an `Ordering`.

    comments = ("line_comment", "block_comment")
    strings = ("string_literal", "raw_string_literal", "char_literal")
    optional_braces = ("match_arm", "closure_expression")
    logging = r"^((log|tracing)::)?(trace|debug|info|warn|error|dbg|debug_assert\w*)!"
    placeholders = r"^(todo|unimplemented|unreachable)!"
    exempt_paths = r"(^|/)(build\.rs$|fuzz/)"
    bindings = {
        **dict.fromkeys(("function_item", "struct_item", "enum_item", "const_item", "field_declaration"), "name"),
        **dict.fromkeys(("parameter", "let_declaration", "for_expression", "let_condition"), "pattern"),
        "closure_parameters": "",
        "enum_variant": "name",
    }

    binary = ("binary_expression", "compound_assignment_expr")
    numbers = ("integer_literal", "float_literal")
    conditionals = ("if_expression",)
    effects = ("call_expression", "assignment_expression", "compound_assignment_expr", "try_expression")

    failed_assertion = r"assert|did not panic"
    weak_assertion = r"^assert!\((true|.*\.is_(ok|some)\(\)|[^&]*>=?0|![^&]*\.is_empty\(\))\)$"

    def instrument(self, root: "SgNode", functions: list[Function], folder: Path) -> Insertions:
        insertions = Insertions()
        for function in functions:
            self._instrument_function(function, insertions)
        own_types = "\n".join(implementations(root))
        insertions.at(end_of(root), "\n" + helper_text("faults.rs.txt", folder).replace("// OWN TYPES", own_types))
        return insertions

    def _instrument_function(self, function: Function, insertions: Insertions) -> None:
        depth = sum(outer.kind() == "mod_item" for outer in function.node.ancestors())
        module = ("super::" * depth or "self::") + "liza_faults"
        insertions.at(start_of(function.node), "#[allow(unused, unreachable_code)] ")
        const = _const_keyword(function)
        if const:  # The helper cannot run in the compiler.
            insertions.around(const, "/* ", " */")
        early_result = "Ok(())" if function.node.field("return_type") else ""
        entry = f"{module}::mark({function.mark}); "
        if self.can_be_emptied(function):
            entry = f"if {module}::enter({function.mark}) {{ return {early_result}; }} "
        insertions.at(start_of(function.body) + 1, entry)
        declared = " ".join(text_of_field(function.node, "return_type").split())
        typed = "" if re.search(r"\bimpl\b", declared) else f": {declared}"
        opening = f"{{ let mut liza_result{typed} = {{ "
        # The body's own value is outside the statements' marks, and a returned value is inside them.
        for result in function.results:
            if not result.statement:
                insertions.at(start_of(function.body) + 1, opening)
                insertions.closing_at(end_of(function.body) - 1, _closing(module, result.mark))
        for statement in function.statements:
            mark = f"{module}::mark({statement.mark}); "
            if parent_kind(statement.node) == "match_arm":
                insertions.around(statement.node, "{ " + mark, " }")
            else:
                insertions.at(start_of(statement.node), mark)
        for result in function.results:
            if result.statement:
                insertions.around(result.node, opening, _closing(module, result.mark))

    def results(self, function: Function, found: Iterable["SgNode"]) -> list["SgNode"]:
        if self.can_be_emptied(function) or text_of_field(function.node, "return_type") == "!":
            return []
        return [function.body, *(value for value in found if not _is_in_async_block(value))]

    def can_be_emptied(self, function: Function) -> bool:
        declared = text_of_field(function.node, "return_type")
        return not declared or bool(_UNIT_RESULT.fullmatch(declared))

    def is_statement(self, node: "SgNode") -> bool:
        previous = node.prev()
        if previous and previous.kind() == "attribute_item":
            return False  # The attribute would go to the mark.
        if previous and previous.kind() == "=>" and parent_kind(node) == "match_arm":
            return node.kind() != "block"
        return super().is_statement(node) and not node.kind().endswith(("_item", "comment"))

    def is_effect(self, statement: "SgNode") -> bool:
        return statement.text().endswith(";") and super().is_effect(statement)

    def is_exempt(self, function: "SgNode") -> bool:
        return any(text_of_field(outer, "trait").endswith("Debug") for outer in function.ancestors())

    def obstacle(self, function: Function) -> str:
        return "" if function.node.kind() == "function_item" else "it may be run by the compiler"

    def may_break_callers(self, function: Function) -> bool:
        return _const_keyword(function) is not None

    def is_conditional(self, path: str, function: Function) -> bool:
        return any("cfg(" in attributes_of(item) for item in (function.node, *function.node.ancestors()))


def _const_keyword(function: Function) -> "SgNode | None":
    modifiers = (node for node in function.node.children() if node.kind() == "function_modifiers")
    return next((word for node in modifiers for word in node.children() if word.text() == "const"), None)


def _closing(module: str, mark: int) -> str:
    # A method call takes the first trait that fits with the fewest references added: `Known`, or else `Unknown`.
    alter = f"use {module}::{{Known, Unknown}}; {module}::Value(&mut liza_result).alter()"
    return f" }}; if {module}::enter({mark}) {{ {module}::note({mark}, {{ {alter} }}); }} liza_result }}"


def _is_in_async_block(node: "SgNode") -> bool:
    return any(outer.kind() == "async_block" for outer in node.ancestors())
