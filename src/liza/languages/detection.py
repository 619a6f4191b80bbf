"""Guessing a project's setup and test commands from its files."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable, Collection
from typing import Any

from liza.util.record import Record

Read = Callable[[str], str]

MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|[\w.-]*requirements[\w./-]*\.txt|(uv|poetry|Pipfile)\.lock"
    r"|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?"
    r"|go\.(mod|sum)|Cargo\.(toml|lock)|Gemfile(\.lock)?)$"
)
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_NODE_TEST = re.compile(r"(\.test\.[cm]?js$|^test/.*\.[cm]?js$)")
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
}
_AUXILIARY = {"test", "tests", "doc", "docs", "example", "examples"}  # These serve the project above them.
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_VENV = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
_UV = "uv sync -q --frozen --all-extras --all-packages && uv pip install -q --python .venv pytest"


class Commands(Record, frozen=True):
    setup: str | None = None
    test: str | None = None

    @property
    def by_folder(self) -> bool:
        return "(cd " in (self.test or "")


def detect(files: Collection[str], read: Read, *, test_given: bool = False) -> Commands:
    """With `test_given`, nothing is installed merely to have a test runner."""
    manifests = [name.split("/") for name in files if name.count("/") < 2 and MANIFEST.search(name)]
    folders = sorted({path[0] for path in manifests} - _AUXILIARY) if all(len(path) == 2 for path in manifests) else []
    # With no manifest at the top, each folder with one and with tests is a project, as `backend` and `frontend` are.
    projects = {name: found for name in folders if (found := _in_folder(name, files, read, test_given)).test}
    rest = {name for name in files if name.partition("/")[0] not in projects}
    found = _joined([_of_languages(rest, read, test_given), *projects.values()])
    # A language's own runner comes first because it reports each test.
    if not found.test and "Makefile" in files and re.search(r"^test\s*:", read("Makefile"), re.MULTILINE):
        return Commands(found.setup, "make test")
    return found


def _of_languages(files: Collection[str], read: Read, test_given: bool) -> Commands:
    return _joined([_python(files, read, test_given), _node(files, read), _go(files), _rust(files, read)])


def _in_folder(folder: str, files: Collection[str], read: Read, test_given: bool) -> Commands:
    inner = {name.removeprefix(f"{folder}/") for name in files if name.startswith(f"{folder}/")}
    found = _of_languages(inner, lambda name: read(f"{folder}/{name}"), test_given)
    setup, test = (command and f"(cd {shlex.quote(folder)} && {command})" for command in (found.setup, found.test))
    return Commands(setup, test)


def _joined(parts: Collection[Commands]) -> Commands:
    setup = " && ".join(part.setup for part in parts if part.setup)
    return Commands(setup or None, " && ".join(part.test for part in parts if part.test) or None)


def _python(files: Collection[str], read: Read, test_given: bool) -> Commands:
    project = _parsed(tomllib.loads, read("pyproject.toml")) if "pyproject.toml" in files else {}
    tests = [name for name in files if _PYTHON_TEST.search(name)]
    if "uv.lock" in files:
        return Commands(_UV, _pytest(tests))
    wanted = _python_requirements(files, project) + _poetry_requirements(files, project, read)
    if "Pipfile.lock" in files:
        wanted += _pipenv_requirements(_parsed(json.loads, read("Pipfile.lock")))
    if wanted:
        return Commands(f"{_VENV} {shlex.join([*wanted, 'pytest'])}", _pytest(tests))
    if not tests or test_given:
        return Commands()
    if command := _unittest(files, tests, read):
        return Commands(None, command)
    return Commands(f"{_VENV} pytest", _pytest(tests))


def _pytest(tests: Collection[str]) -> str | None:
    return ".venv/bin/python -m pytest" if tests else None


def _python_requirements(files: Collection[str], project: dict[str, Any]) -> list[str]:
    wanted = []
    for name in sorted(files):
        if re.fullmatch(r"((dev|tests?)[-_])?requirements([-_/](base|dev|tests?))?\.txt", name):
            wanted += ["-r", name]
    metadata = project.get("project", {})
    extras = [name for name in _TEST_GROUPS if name in metadata.get("optional-dependencies", {})]
    src_layout = metadata and any(name.startswith("src/") for name in files)
    is_package = "build-system" in project or "setup.py" in files or src_layout
    if is_package and project.get("tool", {}).get("poetry", {}).get("package-mode", True):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:  # An application that is not meant to be built.
        wanted += metadata.get("dependencies", [])
        wanted += [need for name in extras for need in metadata["optional-dependencies"][name]]
    groups = project.get("dependency-groups", {})
    return wanted + [need for name in _TEST_GROUPS for need in groups.get(name, []) if isinstance(need, str)]


def _poetry_requirements(files: Collection[str], project: dict[str, Any], read: Read) -> list[str]:
    """Those that come from the index, at their locked versions. Pip knows neither Poetry's groups nor its lock."""
    poetry = project.get("tool", {}).get("poetry", {})
    needs = poetry.get("dependencies", {}) | poetry.get("dev-dependencies", {})
    for group in _TEST_GROUPS:
        needs |= poetry.get("group", {}).get(group, {}).get("dependencies", {})
    locked = _parsed(tomllib.loads, read("poetry.lock")).get("package", []) if "poetry.lock" in files else []
    pins = {package["name"]: f"=={package['version']}" for package in locked}
    wanted = []
    for name, need in needs.items():
        if name != "python" and (isinstance(need, str) or all(key in ("version", "extras") for key in need)):
            extras = f"[{','.join(need['extras'])}]" if isinstance(need, dict) and "extras" in need else ""
            wanted.append(name + extras + pins.get(re.sub(r"[_.]", "-", name.lower()), ""))
    return wanted


def _pipenv_requirements(lock: dict[str, Any]) -> list[str]:
    locked = lock.get("develop", {}) | lock.get("default", {})
    return [
        f"{name}{need['version']}" + (f"; {need['markers']}" if "markers" in need else "")
        for name, need in locked.items()
        if "version" in need
    ]


def _unittest(files: Collection[str], tests: Collection[str], read: Read) -> str | None:
    """The standard library's runner, where it would find every test. It needs no install."""
    folders = {name.rpartition("/")[0] for name in tests}
    if len(folders) > 1 or len(tests) > 50 or any(name.endswith(("conftest.py", "pytest.ini")) for name in files):
        return None
    for name in tests:
        source = read(name)
        if name.endswith("_test.py") or "unittest" not in source or re.search(r"pytest|^def test", source, re.M):
            return None
    folder = folders.pop()
    importable = not folder or f"{folder}/__init__.py" in files
    return "python3 -m unittest discover" + ("" if importable else f" -s {shlex.quote(folder)}")


def _node(files: Collection[str], read: Read) -> Commands:
    built_in = "node --test" if any(_NODE_TEST.search(name) for name in files) else None
    if "package.json" not in files:
        return Commands(None, built_in)
    package = _parsed(json.loads, read("package.json"))
    unlocked = "npm install --no-package-lock --no-audit --no-fund"
    install = next((command for lock, command in _NODE_MANAGERS.items() if lock in files), unlocked)
    needs_install = any(package.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    script = str((package.get("scripts") or {}).get("test", ""))
    manager = install.split()[0]
    scripted = f"{manager} {'run ' if manager == 'bun' else ''}test"
    return Commands(
        install if needs_install else None, scripted if script and "no test specified" not in script else built_in
    )


def _go(files: Collection[str]) -> Commands:
    return Commands("go mod download", "go test ./...") if "go.mod" in files else Commands()


def _rust(files: Collection[str], read: Read) -> Commands:
    if "Cargo.toml" not in files:
        return Commands()
    workspace = _parsed(tomllib.loads, read("Cargo.toml")).get("workspace", {})
    members = " --workspace" if workspace and "default-members" not in workspace else ""
    # What setup makes is kept between checks, and with `target` so are the compiled dependencies.
    return Commands("cargo fetch && mkdir -p target", f"cargo test --no-fail-fast{members}")


def _parsed(loads: Callable[[str], Any], text: str) -> dict[str, Any]:
    try:
        value = loads(text)
    except ValueError:
        return {}  # The project's own tools will say what is wrong with it.
    return value if isinstance(value, dict) else {}
