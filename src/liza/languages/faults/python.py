"""Faults in Python."""

import os
import re
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults, Function, Insertions, helper, named_children, start_of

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
        source, offset = root.text(), start_of(root)
        insertions = Insertions()
        # The helper is a builtin, so the module gains no name that a test could see.
        (folder / "faults.py").write_text(helper("faults.py", folder), encoding="utf-8")
        load = f"exec(__import__('pathlib').Path({str(folder / 'faults.py')!r}).read_bytes(), {{}})"
        first = next(node for node in named_children(root) if not _must_come_first(node))
        insertions.at(start_of(first), f"hasattr(__import__('builtins'), '_liza_') or {load}\n")

        def line_before(node: "SgNode") -> str:
            position = start_of(node) - offset
            return source[source.rfind("\n", 0, position) + 1 : position]

        for function in functions:
            if function.body.kind() != "block":
                insertions.around(
                    function.body, f"({function.constant or None} if _liza_.enter({function.mark}) else ", ")"
                )
            else:
                statements = named_children(function.body)
                first = next((node for node in statements if not _must_come_first(node)), statements[-1])
                entry = f"if _liza_.enter({function.mark}): return {function.constant.replace('None', '')}"
                before = line_before(first)
                if before.strip():  # The body is on the line of its `def`.
                    before = before[: len(before) - len(before.lstrip())] + " "
                    entry = f"\n{before}{entry}"
                insertions.at(start_of(first), f"{entry}\n{before}")
            for statement in function.statements:
                is_compound = _COMPOUND.fullmatch(statement.node.kind())
                separator = f"\n{line_before(statement.node)}" if is_compound else "; "
                insertions.at(start_of(statement.node), f"_liza_.mark({statement.mark}){separator}")
            for result in function.results:
                is_delegation = any(sibling.kind() == "from" for sibling in result.node.prev_all())
                method = "each_result" if is_delegation else "result"
                insertions.around(result.node, f" _liza_.{method}({result.mark}, (", f"){_own_object(result.node)})")
        return insertions

    def is_statement(self, node: "SgNode") -> bool:
        return super().is_statement(node) and node.kind() != "case_clause"

    def is_exempt(self, function: "SgNode") -> bool:
        if any(_STUB_DECORATOR.match(sibling.text()) for sibling in function.prev_all()):
            return True
        conditions = (outer.field("condition") for outer in function.ancestors())
        return any(condition and condition.text().endswith("TYPE_CHECKING") for condition in conditions)

    def is_conditional(self, path: str, function: Function) -> bool:
        conditions = (outer.field("condition") for outer in function.node.ancestors())
        return any(condition and re.search(r"\b(sys|os|platform)\.", condition.text()) for condition in conditions)

    def after_write(self, file: Path) -> None:
        """Bytecode is taken for current if the size of the source and the second of its last change are the same."""
        moment = next(_FILE_TIMES)
        os.utime(file, (moment, moment))


def _must_come_first(node: "SgNode") -> bool:
    is_docstring = node.kind() == "expression_statement" and named_children(node)[0].kind().endswith("string")
    return is_docstring or node.kind() == "future_import_statement"


def _own_object(result: "SgNode") -> str:
    return ", True" if result.text() == "self" else ""
