"""Faults in Python."""

import os
import re
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults, Function, helper_text
from liza.languages.faults.edits import Insertions
from liza.languages.faults.nodes import named_children, start_of, text_of_field

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_COMPOUND = re.compile(r"(if|for|while|try|with|match)_statement")
_STUB_DECORATOR = re.compile(r"@(\w+\.)*overload\b")
_FILE_TIMES = count(1_000_000_000)


class PythonFaults(Faults):
    functions = ("function_definition",)
    closures = ("lambda",)
    owners = {"class_definition": "name", "assignment": "left"}
    blocks = ("block",)
    declarations = (
        *("class_definition", "decorated_definition", "global_statement", "nonlocal_statement"),
        *("import_statement", "import_from_statement", "future_import_statement"),
    )
    returns = ("return_statement", "yield")
    constants = r"^(self|True|False|0|None)$"

    comments = ("comment", "line_continuation")
    annotations = ("type",)
    strings = ("string",)
    logging = (
        r"^([\w.]*\.)?(?i:(\w*_)?(log|logger|logging)|getLogger\(.*\))"
        r"\.(debug|info|warn|warning|error|exception|critical|log|trace)\("
    )
    placeholders = r"^(pass|\.\.\.|return( None| NotImplemented)?|None|raise NotImplementedError\b[\s\S]*)$"
    exempt_names = r"(^|\.)(__repr__|__rich_repr__|__hash__|__del__|__dir__)$"
    exempt_paths = r"_pb2(_grpc)?\.py$|(^|/)(setup|noxfile|_version)\.py$|(^|/)migrations/\d"
    bindings = {
        **dict.fromkeys(("function_definition", "class_definition", "named_expression"), "name"),
        **dict.fromkeys(("default_parameter", "typed_default_parameter"), "name"),
        **dict.fromkeys(("assignment", "for_statement", "for_in_clause"), "left"),
        **dict.fromkeys(("parameters", "lambda_parameters", "as_pattern_target"), ""),
    }

    binary = ("binary_operator", "comparison_operator", "boolean_operator", "augmented_assignment")
    operators = {
        **Faults.operators,
        "and": "or",
        "or": "and",
        "is": "is not",
        "is not": "is",
        "in": "not in",
        "not in": "in",
        "//": "*",
    }
    numbers = ("integer", "float")
    booleans = {"True": "False", "False": "True"}
    conditionals = ("if_statement", "elif_clause")
    negation = "not ({})"
    effects = ("call", "await", "assignment", "augmented_assignment", "raise_statement", "delete_statement")
    no_statement = "pass"

    failed_assertion = r"^(assert\b|AssertionError|Failed: )"
    weak_assertion = (
        r"^assert(True|\d+|.*isnotNone|.*!=None|(isinstance|callable|hasattr)\(.*|[\w.]+)$"
        r"|assert(IsNotNone|IsInstance)\(|assertTrue\(True\)"
        r"""|^assert(?!.*==).*(>=?0|>=1|!=(0|""|\[\]))$|assertGreater(Equal)?\(.*,0\)$"""
    )

    def instrument(self, root: "SgNode", functions: list[Function], folder: Path) -> Insertions:
        insertions = Insertions()
        # The helper is a builtin, so the module gains no name that a test could see.
        helper = folder / "faults.py"
        helper.write_text(helper_text("faults.py", folder), encoding="utf-8")
        load = f"exec(__import__('pathlib').Path({str(helper)!r}).read_bytes(), {{}})"
        first = next(node for node in named_children(root) if not _must_come_first(node))
        insertions.at(start_of(first), f"hasattr(__import__('builtins'), '_liza_') or {load}\n")
        line_before = partial(_line_before, root.text(), start_of(root))
        for function in functions:
            _add_entry(insertions, function, line_before)
            for statement in function.statements:
                is_compound = _COMPOUND.fullmatch(statement.node.kind())
                separator = f"\n{line_before(statement.node)}" if is_compound else "; "
                insertions.at(start_of(statement.node), f"_liza_.mark({statement.mark}){separator}")
            for result in function.results:
                is_delegation = any(sibling.kind() == "from" for sibling in result.node.prev_all())
                method = "each_result" if is_delegation else "result"
                is_own_object = ", True" if result.node.text() == "self" else ""
                insertions.around(result.node, f" _liza_.{method}({result.mark}, (", f"){is_own_object})")
        return insertions

    def is_statement(self, node: "SgNode") -> bool:
        return super().is_statement(node) and node.kind() != "case_clause"

    def is_exempt(self, function: "SgNode") -> bool:
        if any(_STUB_DECORATOR.match(sibling.text()) for sibling in function.prev_all()):
            return True
        return any(condition.endswith("TYPE_CHECKING") for condition in _conditions_around(function))

    def is_conditional(self, path: str, function: Function) -> bool:
        return any(re.search(r"\b(sys|os|platform)\.", condition) for condition in _conditions_around(function.node))

    def after_write(self, file: Path) -> None:
        """Bytecode is taken for current if the size of the source and the second of its last change are the same."""
        moment = next(_FILE_TIMES)
        os.utime(file, (moment, moment))


def _add_entry(insertions: Insertions, function: Function, line_before: Callable[["SgNode"], str]) -> None:
    """With its mark switched on, the function returns at once."""
    is_switched_on = f"_liza_.enter({function.mark})"
    if function.body.kind() != "block":  # A lambda.
        insertions.around(function.body, f"({function.constant or 'None'} if {is_switched_on} else ", ")")
        return
    statements = named_children(function.body)
    first = next((node for node in statements if not _must_come_first(node)), statements[-1])
    value = "" if function.constant == "None" else function.constant  # An async generator may return no value.
    entry = f"if {is_switched_on}: return {value}"
    before = line_before(first)
    indent = before.removesuffix(before.lstrip())
    if before.strip():  # The body is on the line of its `def`.
        indent += " "
        entry = f"\n{indent}{entry}"
    insertions.at(start_of(first), f"{entry}\n{indent}")


def _line_before(text: str, offset: int, node: "SgNode") -> str:
    """What stands before the node on its line. `text` begins at `offset` in the file."""
    position = start_of(node) - offset
    return text[text.rfind("\n", 0, position) + 1 : position]


def _must_come_first(node: "SgNode") -> bool:
    is_docstring = node.kind() == "expression_statement" and named_children(node)[0].kind().endswith("string")
    return is_docstring or node.kind() == "future_import_statement"


def _conditions_around(node: "SgNode") -> list[str]:
    return [text_of_field(outer, "condition") for outer in node.ancestors()]
