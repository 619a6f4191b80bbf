"""A project's own scripts for testing: a task in `pyproject.toml`, a Makefile target, `runtests.py` or `manage.py`."""

import re

from liza.languages.python import commands
from liza.languages.python.metadata import Metadata
from liza.languages.python.recipe import ROOT, Recipe
from liza.util.tables import strings, table

_TASK_TABLES = (("pdm", "scripts"), ("poe", "tasks"), ("taskipy", "tasks"), ("rye", "scripts"))
_RUNNER_SCRIPT = re.compile(r"(tests?/)?run_?tests\.py")
_MAKE_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_DEEPEST = 5


def task(metadata: Metadata) -> Recipe | None:
    for keys in _TASK_TABLES:
        tasks = metadata.tool(*keys)
        declared = tasks.get("test") or tasks.get("tests")
        command = table(declared).get("cmd") or table(declared).get("shell") or declared
        variables = table(declared, "env")
        found = Recipe("task", variables={name: value for name, value in variables.items() if isinstance(value, str)})
        if isinstance(command, str):
            found.add_script(re.sub(r"\{args:?([^}]*)\}", r"\1", command))
        elif strings(command):
            found.add_command(strings(command))
        if found.tests:
            return found
    return None


def makefile(metadata: Metadata) -> Recipe | None:
    text = metadata.project.text("Makefile").replace("\\\n", " ")
    for target in ("test", "tests"):
        prerequisites, script = _rule(text, target)
        if not script:  # As in `test: lint unit`.
            script = "\n".join(_rule(text, name)[1] for name in prerequisites)
        script = _with_make_variables(script, text)
        found = Recipe("make")
        found.add_script(script)
        found.tests = [words for words in found.tests if commands.runner_of(words) and "$(" not in " ".join(words)]
        if not found.tests:
            continue
        steps = commands.in_script(script)
        only_tests = not prerequisites and len(steps) == len(found.tests)
        # Otherwise make would also lint, install again, use another environment, or lose Liza's probe.
        if only_tests and not re.search(r"\brun\b|PYTHONPATH|/bin/|python3\.|python2", script + _exports(text)):
            return Recipe("make", needs=found.needs, tests=[["make", target]], runs=found.tests)
        return found
    return None


def runner_script(metadata: Metadata) -> Recipe | None:
    scripts = sorted(filter(_RUNNER_SCRIPT.fullmatch, metadata.project.near_top), key=len)
    return Recipe("runtests", tests=[["python", scripts[0]]]) if scripts else None


def django(metadata: Metadata) -> Recipe | None:
    project = metadata.project
    scripts = sorted(path for path in project.near_top if re.fullmatch(r"([\w-]+/)?manage\.py", path))
    scripts = [path for path in scripts if "django" in project.text(path) and not re.match(r"example|demo|docs", path)]
    pytest_settings = metadata.tool("pytest") or "tool:pytest" in metadata.setup_cfg
    uses_pytest = pytest_settings or project.ending_in("pytest.ini", "conftest.py")
    if not scripts or uses_pytest:
        return None
    folder = min(scripts, key=len).rpartition("/")[0]
    return Recipe("django", tests=[["python", "manage.py", "test"]], folder=folder)


def _rule(text: str, target: str) -> tuple[list[str], str]:
    """Its prerequisites and its commands."""
    rule = re.search(rf"^{re.escape(target)}\s*:(?!=)([^#\n]*).*((?:\n+\t.*)*)", text, re.MULTILINE)
    if not rule:
        return [], ""
    return rule[1].split(), "\n".join(line.lstrip("\t@-+ ") for line in rule[2].strip("\n").splitlines())


def _exports(text: str) -> str:
    return "\n".join(re.findall(r"^export .*", text, re.MULTILINE))


def _with_make_variables(script: str, text: str) -> str:
    values = {"CURDIR": ROOT, "PWD": ROOT, "MAKE": "make"}
    values |= dict(re.findall(r"^(?:export +)?(\w+) *[:?]?= *([^#\n]*)", text, re.MULTILINE))
    for _ in range(_DEEPEST):
        script = _MAKE_VARIABLE.sub(lambda found: values.get(found[1], ""), script)
    return script.replace("$$", "$")
