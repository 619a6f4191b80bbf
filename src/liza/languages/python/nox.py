"""The nox session that runs the tests, read without running the noxfile."""

import ast
import re
from collections.abc import Iterator

from liza.languages.python.metadata import Metadata, assignments, flat_list, literal, parse_python
from liza.languages.python.recipe import Recipe
from liza.util.tables import strings, table

_SESSIONS = ("tests", "test", "unit", "unit_tests", "unittests", "pytest", "run_tests")
_DEEPEST_CALL = 3


def recipe(metadata: Metadata) -> Recipe | None:
    module = parse_python(metadata.project.text("noxfile.py"))
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    sessions = [
        name for name, node in functions.items() if "session" in " ".join(map(ast.unparse, node.decorator_list))
    ]
    named_for_tests = [name for name in sessions if re.match(r"tests?_|cov", name)]
    for name in [*(name for name in _SESSIONS if name in sessions), *named_for_tests]:
        found = Recipe("nox", lists_all_needs=True)
        _read(functions[name], functions, assignments(module), found, 0)
        found.lists_all_needs = found.lists_all_needs and bool(found.needs)
        if found.tests:
            return found
    return None


def _read(
    function: ast.FunctionDef,
    functions: dict[str, ast.FunctionDef],
    outer_names: dict[str, ast.expr],
    found: Recipe,
    depth: int,
) -> None:
    names = outer_names | assignments(function)
    for call in _calls(function.body):
        match call.func:
            case ast.Name(id=helper) if helper in functions and depth < _DEEPEST_CALL:
                _read(functions[helper], functions, outer_names, found, depth + 1)
            case ast.Attribute(attr="install"):
                _add_install(call, names, found)
            case ast.Attribute(attr="run" | "run_install" | "run_always"):
                _add_run(call, names, found)
            case ast.Attribute(attr="chdir" | "cd") if not found.tests:
                found.folder = "".join(strings(flat_list(call.args, names)))


def _add_install(call: ast.Call, names: dict[str, ast.expr], found: Recipe) -> None:
    arguments = flat_list(call.args, names)
    groups = _groups(call, names)
    found.needs.add_arguments(_known(arguments))
    found.needs.groups += groups
    if None in arguments and not groups:
        found.lists_all_needs = False


def _add_run(call: ast.Call, names: dict[str, ast.expr], found: Recipe) -> None:
    words = _known(flat_list([argument for argument in call.args if not _is_posargs(argument)], names))
    if not words:
        return
    if words[0] in ("uv", "poetry", "pdm"):
        found.lists_all_needs = False
    known_tests = len(found.tests)
    found.add_command(words)
    for keyword in call.keywords:
        if keyword.arg == "env" and len(found.tests) > known_tests:
            variables = table(literal(keyword.value, names))
            found.variables |= {name: value for name, value in variables.items() if isinstance(value, str)}


def _calls(statements: list[ast.stmt]) -> Iterator[ast.Call]:
    """Those made when nox is given no arguments: of an `if`, only the `else` is taken."""
    for statement in statements:
        match statement:
            case ast.Expr(value=ast.Call() as call):
                yield call
            case ast.If(test=ast.UnaryOp(op=ast.Not()), body=body) | ast.If(orelse=body):
                yield from _calls(body)
            case ast.With(body=body) | ast.Try(body=body):
                yield from _calls(body)


def _is_posargs(argument: ast.expr) -> bool:
    return ast.unparse(argument).endswith(".posargs")


def _known(arguments: list[object]) -> list[str]:
    """Without those that only running the noxfile would tell, nor the options whose values they are."""
    words: list[str] = []
    previous = None
    for argument in arguments:
        if isinstance(argument, str):
            words.append(argument)
        elif isinstance(previous, str) and previous.startswith("-") and "=" not in previous:
            words.pop()
        previous = argument
    return words


def _groups(call: ast.Call, names: dict[str, ast.expr]) -> list[str]:
    """Those named in `nox.project.dependency_groups(pyproject, "test")`."""
    mentioned = [names.get(node.id, node) for node in ast.walk(call) if isinstance(node, ast.Name)]
    found = []
    for node in (node for tree in (call, *mentioned) for node in ast.walk(tree)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("dependency_groups"):
            found += strings(flat_list(node.args[1:], names))
    return found
