"""Which of a change's files decide how tests run."""

import json
import posixpath
import re
import tomllib
from typing import Any

from liza.gates.assertions import is_rewritten
from liza.gates.change import Change, is_test_file

_RUNNER = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|(pytest|unittest)\.py"
    r"|\.coveragerc|(jest|vitest|playwright|karma)\.(config|conf|setup|workspace)\.\w+|\.mocharc\.\w+|\.npmrc|\.rspec"
    r"|phpunit\.xml(\.dist)?|\.cargo/config(\.toml)?|nextest\.toml|\.pre-commit-config\.yaml|\.gitlab-ci\.yml"
    r"|\.travis\.yml|Jenkinsfile|azure-pipelines\.yml)$"
    r"|^(\.github/(workflows|actions)|\.circleci|\.ci|\.husky|pytest|unittest)/|(^|/)(node_modules|\.venv)/"
)
_RECIPES = {"justfile": "just", "Justfile": "just", "Taskfile.yml": "task", "Rakefile": "rake"}
_STARTED = re.compile(r"(?:[;&|(\t\n'\"]|\b(?:sh|bash|python[\d.]*|node|ruby|--require|--import))[ =]*(?=([\w./-]+))")
_CHECKER = re.compile(r"(^|[/_.-])(tests?|checks?|verify|validate|lint|smoke|ci|scripts?|tools)([/_.-]|$)")


def changed_files(change: Change, test: str, validation: str) -> list[str]:
    """`test` and `validation` are the commands that judge the change."""
    if not change.code and not change.tests:
        return []

    def on_base(path: str) -> str:
        return change.repo.read(change.base, path) or ""

    def expanded(commands: str) -> str:
        for name, tool in (("package.json", r"\b(npm|pnpm|yarn|bun)\b"), ("Makefile", r"\bmake\b")):
            if re.search(tool, commands):
                commands += f" {_settings(name, on_base(name))}"
        return commands

    scripts = _started(test := expanded(test))
    others = "\n".join([expanded(validation), *(on_base(path) for path in scripts if path.endswith(".sh"))])
    # These often start the product itself, which a task is free to change.
    reached = set(filter(_CHECKER.search, _started(others)))
    tools = set(re.findall(r"\w+", f"{test} {others}"))

    def decides(path: str) -> bool:
        name = path.rpartition("/")[2]
        if _RUNNER.search(path) or _RECIPES.get(name) in tools:
            return True
        if name in ("pyproject.toml", "setup.cfg", "package.json", "Cargo.toml") or (
            name == "Makefile" and "make" in tools
        ):
            before, after = (_settings(name, text) for text in change.versions(path))
            return bool(before != after)
        if name.startswith("vite.config."):
            return any(re.search(r"\btest\s*:", text) for text in change.versions(path))
        is_script = path in scripts or (path in reached and is_rewritten(change, path))
        return is_script and (path.endswith(".sh") or not is_test_file(path))

    return list(filter(decides, change.paths))


def _started(commands: str) -> set[str]:
    """What commands execute, as against what they are pointed at."""
    folders = ["", *re.findall(r"\bcd +([\w./-]+)", commands)]
    names = _STARTED.findall(f";{commands}")
    return {posixpath.normpath(posixpath.join(folder, name)) for folder in folders for name in names}


def _settings(name: str, text: str) -> Any:
    """The part of a file of many purposes that concerns tests."""
    if name == "setup.cfg":
        return re.findall(r"^\[(?:tool:pytest|coverage:\w+)\][^\[]*", text, re.MULTILINE)
    if name == "Makefile":
        rules = re.findall(r"^[\w .-]*(?:test|check)[\w .-]*:.*(?:\n\t.*)*", text, re.MULTILINE)
        used = re.findall(r"\$[({](\w+)", "".join(rules))
        lines = (line for line in text.splitlines() if re.split(r"\s*[:?+]?=", line)[0] in ("SHELL", *used))
        return "\n".join([*(rule for rule in rules if not rule.startswith(".PHONY")), *lines])
    try:
        data = json.loads(text or "{}") if name == "package.json" else tomllib.loads(text)
        if name == "package.json":
            scripts = data.get("scripts", {})
            called = " ".join(script for key, script in scripts.items() if "test" in key).split()
            chosen = {key: script for key, script in scripts.items() if "test" in key or key in called}
            return [chosen, *map(data.get, ("jest", "mocha", "ava", "c8", "nyc"))]
        if name == "Cargo.toml":
            switches = map(data.get("lib", {}).get, ("test", "doctest", "harness"))
            return [data.get("test"), data.get("package", {}).get("autotests"), *switches]
        plugins = data.get("project", {}).get("entry-points", {}).get("pytest11")
        return [plugins, *map(data.get("tool", {}).get, ("pytest", "coverage", "tox"))]
    except (ValueError, AttributeError, TypeError):
        return text
