"""Faults in JavaScript and TypeScript."""

from pathlib import Path
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults, Function, helper_text
from liza.languages.faults.edits import Insertions
from liza.languages.faults.nodes import end_of, named_children, parent_kind, start_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_LISTS_OF_STATEMENTS = ("statement_block", "switch_case", "switch_default")
_TAKE_ONE_STATEMENT = ("if_statement", "else_clause", "for_statement", "for_in_statement", "while_statement")
_NOT_CHECKED = "// @ts-nocheck\n/* eslint-disable */\n"


class JavaScriptFaults(Faults):
    functions = ("function_declaration", "generator_function_declaration", "method_definition")
    closures = ("arrow_function", "function_expression", "generator_function")
    naming_parents = {
        "variable_declarator": "name",
        "assignment_expression": "left",
        "pair": "key",
        "field_definition": "property",
        "public_field_definition": "name",
    }
    owners = dict.fromkeys(("class_declaration", "abstract_class_declaration", "class"), "name")
    blocks = ("statement_block",)
    declarations = (
        *("class_declaration", "import_statement", "empty_statement"),
        *("type_alias_declaration", "interface_declaration", "enum_declaration"),
    )
    returns = ("return_statement", "yield_expression")
    constants = r"^(this|true|false|0|undefined)$"

    annotations = ("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation")
    strings = ("string", "template_string", "regex")
    optional_braces = _TAKE_ONE_STATEMENT
    logging = r"^(console\.(debug|info|trace)|([\w.#]*\.)?[_#]?(log|logger)\.(debug|info|warn|error|trace|log)|debug)\("
    placeholders = r"^(return( undefined| null)?;?|undefined|null|throw .*(?i:(not |un)implemented|abstract).*)$"
    exempt_names = r"inspect(\.custom)?['\")]*\]$"
    exempt_paths = r"\.min\.js$|\.d\.[cm]?ts$|\.config\.\w+$|_pb\.[jt]s$|\.stories\.\w+$"
    bindings = {
        **dict.fromkeys(("function_declaration", "class_declaration", "method_definition"), "name"),
        "variable_declarator": "name",
        "assignment_expression": "left",
        "for_in_statement": "left",
        "formal_parameters": "",
        "arrow_function": "parameter",
        "catch_clause": "parameter",
    }

    binary = ("binary_expression", "augmented_assignment_expression")
    operators = Faults.operators | {"===": "!==", "!==": "===", "??": "&&"}
    numbers = ("number",)
    conditionals = ("if_statement", "ternary_expression")
    effects = (
        *("call_expression", "await_expression", "throw_statement"),
        *("assignment_expression", "augmented_assignment_expression"),
    )
    no_statement = ";"

    # Not "Unexpected token" or "Expected ',' in JSON", which are crashes.
    failed_assertion = r"(?i)^(?!.*\bJSON\b).*(assert|\bexpect|should|equal|snapshot|==|falsy)"
    weak_assertion = (
        r"\.(toBeDefined|toBeTruthy|toBeInstanceOf|toBeTypeOf)\(|\.not\.toBe(Null|Undefined)\(|typeof|instanceof"
        r"|^(assert(\.ok)?|t\.(ok|true|truthy))\((true|\w+|.*!==?(null|undefined))\)$|^expect\(true\)"
        r"|\.toBeGreaterThan(OrEqual)?\(0\)|^(assert(\.ok)?|t\.(ok|true|truthy))\((?!.*==).*>=?0\)$"
    )

    def instrument(self, root: "SgNode", functions: list[Function], folder: Path) -> Insertions:
        insertions = Insertions()
        first = root.children()[0]
        if first.kind() == "hash_bang_line":
            insertions.at(end_of(first), f"\n{_NOT_CHECKED}")
        elif first.text().startswith("/**"):
            # A runner may read the comment at the top, which must then stay first.
            insertions.at(end_of(first), _NOT_CHECKED)
        else:
            insertions.at(0, _NOT_CHECKED)
        for function in functions:
            entry = f"_liza_().enter({function.mark})"
            if function.body.kind() == "statement_block":
                insertions.at(_start_of_work(function.body), f";if ({entry}) return {function.constant};")
            else:
                insertions.around(function.body, f"({entry} ? {function.constant or 'undefined'} : ", ")")
            for statement in function.statements:
                mark = f"_liza_().mark({statement.mark});"
                if parent_kind(statement.node) in _TAKE_ONE_STATEMENT:
                    insertions.around(statement.node, "{" + mark, "}")
                else:
                    insertions.at(start_of(statement.node), mark)
            for result in function.results:
                is_own_object = ", true" if result.node.text() == "this" else ""
                insertions.around(result.node, f" _liza_().result({result.mark}, (", f"){is_own_object})")
        insertions.at(end_of(root), "\n" + helper_text("faults.js", folder))
        return insertions

    def is_statement(self, node: "SgNode") -> bool:
        is_in_place = parent_kind(node) in (*_LISTS_OF_STATEMENTS, *_TAKE_ONE_STATEMENT)
        if not is_in_place or not node.kind().endswith(("_statement", "_declaration")):
            return False
        return not _is_in_loop_header(node) and not node.text().startswith("super(")


def _is_in_loop_header(node: "SgNode") -> bool:
    """As `let i = 0;` is in `for (let i = 0; ...)`."""
    parent = node.parent()
    if not parent or parent.kind() != "for_statement":
        return False
    body = parent.field("body")
    return not body or start_of(body) != start_of(node)


def _start_of_work(body: "SgNode") -> int:
    """After "use strict", and after the call without which a constructor has no object."""
    position = start_of(body) + 1
    for statement in named_children(body):
        if statement.text().startswith(("super(", '"use ', "'use ")):
            position = end_of(statement)
    return position
