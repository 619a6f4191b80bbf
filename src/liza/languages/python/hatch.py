"""The hatch environment that runs the tests, read without running hatch."""

import re
from typing import Any

from liza.languages.python import commands
from liza.languages.python.metadata import Metadata, package_name
from liza.languages.python.recipe import ROOT, Recipe
from liza.util.tables import strings, table

_BUILT_IN = "hatch-test"  # The environment of `hatch test`.
_BUILT_IN_PACKAGES = ["pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"]
_ENVIRONMENTS = (_BUILT_IN, "test", "tests", "testing", "default", "dev")
_SCRIPTS = ("test", "tests", "run", "unit", "no-cov", "cov", "test-cov")
_FIELD = re.compile(r"(?<!\$)\{((?:[^{}]|\$\{\w+\})*)\}")
_DEEPEST = 5


def recipe(metadata: Metadata) -> Recipe | None:
    environments = metadata.tool("hatch", "envs") | table(metadata.project.toml("hatch.toml"), "envs")
    recipes = [
        _read(name, _inherited(environments, name, 0), metadata) for name in _ENVIRONMENTS if name in environments
    ]
    with_tests = [found for found in recipes if found.tests]
    with_pytest = [found for found in recipes if "pytest" in map(package_name, found.needs.packages)]
    return next(iter(with_tests + with_pytest), None)


def _inherited(environments: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    own = table(environments, name)
    template = str(own.get("template", name if name == _BUILT_IN else "default"))
    if template == name or own.get("detached") or depth > _DEEPEST:
        return own
    parent = _inherited(environments, template, depth + 1)
    return parent | own | {"scripts": table(parent, "scripts") | table(own, "scripts")}


def _read(name: str, environment: dict[str, Any], metadata: Metadata) -> Recipe:
    found = Recipe("hatch")
    found.variables = {key: _filled(str(value)) for key, value in table(environment, "env-vars").items()}
    packages = environment.get("dependencies", _BUILT_IN_PACKAGES if name == _BUILT_IN else [])
    for line in [*strings(packages), *strings(environment.get("extra-dependencies"))]:
        found.needs.add_line(_filled(line))
    found.needs.extras += strings(environment.get("features"))
    found.needs.groups += strings(environment.get("dependency-groups"))
    # What a matrix or an override adds is not read.
    found.lists_all_needs = bool(found.needs) and "overrides" not in environment
    scripts = table(environment, "scripts")
    arguments = []
    if name == _BUILT_IN:
        has_folder = any(path.startswith("tests/") for path in metadata.project.files)
        default = environment.get("default-args", ["tests"] if has_folder else [])
        arguments = [*strings(environment.get("extra-args")), *strings(default)]
        scripts = {"run": "pytest"} | scripts
    for script in _SCRIPTS:
        if script in scripts and not found.tests:
            for words in _expanded([script, *arguments], scripts, 0):
                found.add_command(words)
    return found


def _expanded(words: list[str], scripts: dict[str, Any], depth: int) -> list[list[str]]:
    """The commands that one stands for, since a script may begin with the name of another."""
    name, *arguments = words
    if name not in scripts or depth > _DEEPEST:
        return [words]
    others = {other: script for other, script in scripts.items() if other != name}
    lines = [_filled(line.lstrip("- ")) for line in strings(scripts[name])]
    called = commands.in_script("\n".join(lines))
    return [found for command in called for found in _expanded([*command, *arguments], others, depth + 1)]


def _filled(text: str) -> str:
    """With each field, such as `{args:tests}`, at its default."""

    def value(field: re.Match[str]) -> str:
        kind, _, rest = field[1].partition(":")
        if kind == "root":
            return ROOT
        if kind in ("env", "matrix"):
            return rest.partition(":")[2]
        return {"args": rest, "/": "/", ";": ":"}.get(kind, "")

    for _ in range(_DEEPEST):
        text = _FIELD.sub(value, text)
    return text
