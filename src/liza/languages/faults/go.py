"""Faults in Go. A deferred call alters the results, which get names for that."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from liza.languages.faults.base import Faults, Function, helper_text
from liza.languages.faults.edits import Insertions
from liza.languages.faults.nodes import end_of, named_children, start_of, text_of_field

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_IMPORTS = ("os", "reflect", "strconv", "strings", "sync", "unsafe", "io/ioutil")
_PLATFORM_FILE = re.compile(r"_(windows|darwin|linux|\w*bsd|plan9|solaris|js|wasm|arm|arm64|amd64|386)\.go$")


class GoFaults(Faults):
    functions = ("function_declaration", "method_declaration")
    closures = ("func_literal",)
    owners = {"var_spec": "name"}
    blocks = ("block", "statement_list")
    declarations = ("type_declaration", "import_declaration", "package_clause", "empty_statement")
    returns = ("return_statement",)

    strings = ("interpreted_string_literal", "raw_string_literal")
    logging = r"^([\w.]*\.)?(s?log|logger|Logger|klog|logrus)\.(Print|Debug|Info|Warn|Error|Trace)\w*\("
    placeholders = r'^(return( nil)?|panic\("(?i:not implemented|unimplemented|todo).*)$'
    exempt_names = r"^(GoString|_)$"
    exempt_paths = r"\.pb(\.gw)?\.go$|(^|/)_examples?/"
    bindings = {
        **dict.fromkeys(("function_declaration", "method_declaration", "type_spec", "var_spec", "const_spec"), "name"),
        "short_var_declaration": "left",
        "range_clause": "left",
        "parameter_list": "",
        "field_declaration": "name",
    }

    binary = ("binary_expression", "assignment_statement")
    numbers = ("int_literal", "float_literal")
    conditionals = ("if_statement",)
    effects = ("call_expression", "assignment_statement", "inc_statement", "dec_statement")

    failed_assertion = r"^(?!panic: |fatal error: |it did not (finish|end))"
    weak_assertion = r"""^if[^|]*([!=]=nil|[=<]=(0|""))$|\.(NotNil|NotEmpty|NoError|IsType)\("""

    def instrument(self, root: "SgNode", functions: list[Function], folder: Path) -> Insertions:
        # Each file has a helper of its own, since any other file of the package may be left out of the build.
        prefix = f"liza{functions[0].mark}"
        insertions = Insertions()
        package = next(node for node in root.children() if node.kind() == "package_clause")
        imports = "; ".join(f'{prefix}_{path.rpartition("/")[2]} "{path}"' for path in _IMPORTS)
        insertions.at(end_of(package), f"; import ({imports})")
        for function in functions:
            names = _name_results(function.node, insertions)
            entry = f"if {prefix}Enter({function.mark}) {{ return }}; "
            if function.results:
                pointers = ", ".join(f"&{name}" for name in names)
                entry += f"lizaResult := 0; defer {prefix}Results(&lizaResult, {pointers}); "
            insertions.at(start_of(function.body) + 1, entry)
            for statement in function.statements:
                insertions.at(start_of(statement.node), f"{prefix}Mark({statement.mark}); ")
            for result in function.results:
                insertions.at(start_of(result.node), f"lizaResult = {result.mark}; ")
        insertions.at(end_of(root), "\n" + helper_text("faults.go.txt", folder).replace("LIZA", prefix))
        return insertions

    def results(self, function: Function, found: Iterable["SgNode"]) -> list["SgNode"]:
        """The statements themselves, since one may name no value."""
        if not function.node.field("result"):
            return []
        return [item.node for item in function.statements if _returns_from(item.node, function.node)]

    def obstacle(self, function: Function) -> str:
        results = text_of_field(function.node, "result")
        only_blank_names = "_ " in results and not _result_names(function.node)
        return "its results have no names that could be used" if only_blank_names else ""

    def is_conditional(self, path: str, function: Function) -> bool:
        source = function.node.get_root().root().text()
        return bool(_PLATFORM_FILE.search(path) or re.search(r"(?m)^//(go:build| \+build) ", source))


def _returns_from(statement: "SgNode", function: "SgNode") -> bool:
    if statement.kind() != "return_statement":
        return False
    nearest = next(outer for outer in statement.ancestors() if outer.kind() in (function.kind(), "func_literal"))
    return start_of(nearest) == start_of(function)


def _result_names(function: "SgNode") -> list[str]:
    results = function.field("result")
    declared = named_children(results) if results and results.kind() == "parameter_list" else []
    names = [name.text() for declaration in declared for name in declaration.field_children("name")]
    return [name for name in names if name != "_"]


def _name_results(function: "SgNode", insertions: Insertions) -> list[str]:
    """The names of its results. If they have none, they are given some."""
    results = function.field("result")
    if results is None or _result_names(function):
        return _result_names(function)
    if results.kind() != "parameter_list":
        insertions.around(results, "(liza0 ", ")")
        return ["liza0"]
    names: list[str] = []
    for declaration in named_children(results):
        names.append(f"liza{len(names)}")
        insertions.at(start_of(declaration), f"{names[-1]} ")
    return names
