"""Python."""

import re
import shlex
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from liza.languages.base import Guess, Language, prepend_path
from liza.languages.project import Project

_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_VENV = "python3 -m venv .venv && .venv/bin/python -m pip install -q"
_UV = "uv sync -q --frozen --all-extras --all-packages && uv pip install -q --python .venv pytest"


class Python(Language):
    name = "python"
    source_suffixes = (".py",)
    manifests = re.compile(
        r"(^|/)(pyproject\.toml|setup\.(py|cfg)|[\w.-]*requirements[\w./-]*\.txt|(uv|poetry|Pipfile)\.lock)$"
    )
    test_files = re.compile(r"(^|/)tests?\.py$")
    test_support = re.compile(r"(^|/)conftest\.py$")
    settings_files = re.compile(
        r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|(pytest|unittest)\.py"
        r"|\.coveragerc|pyproject\.toml|setup\.cfg)$|^(pytest|unittest)/|(^|/)\.venv/"
    )
    interpreters = (r"python[\d.]*",)
    tool_files = ("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", "/.venv")
    tool_caches = ("__pycache__",)
    suspicious = {
        "an object that equals anything": r"def __eq__\(.*:\s*return True\b|__eq__\s*=\s*lambda.*:\s*True\b",
        "code that asks whether it is being tested": (
            r"PYTEST_CURRENT_TEST|(pytest|unittest)['\"] in sys\.|inspect\.stack\(|sys\._getframe\("
        ),
        "code that reaches into the test runner": r"(?m)^\s*(import|from) (_?pytest|unittest)\b",
    }

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        files, pyproject = project.files, project.toml("pyproject.toml")
        tests = [name for name in files if _TEST.search(name)]
        if "uv.lock" in files:
            return [Guess("uv", _UV, _pytest(tests))]
        wanted = _python_requirements(files, pyproject)
        wanted += _poetry_requirements(files, pyproject, project.toml("poetry.lock"))
        wanted += _pipenv_requirements(project.json("Pipfile.lock"))
        if wanted:
            return [Guess("pytest", f"{_VENV} {shlex.join([*wanted, 'pytest'])}", _pytest(tests))]
        if not tests or test_given:
            return []
        with_pytest = Guess("pytest", f"{_VENV} pytest", _pytest(tests))
        command = _unittest(files, tests, project.text)
        return [Guess("unittest", None, command), with_pytest] if command else [with_pytest]

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        if (folder / ".venv/bin").is_dir():
            env["VIRTUAL_ENV"] = str(folder / ".venv")
            prepend_path(env, folder / ".venv/bin")

    def download_caches(self, home: Path) -> list[Path]:
        return [home / ".local/share/uv"]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if path.endswith("setup.cfg"):
            return re.findall(r"^\[(?:tool:pytest|coverage:\w+)\][^\[]*", text, re.MULTILINE)
        if not path.endswith("pyproject.toml"):
            return text
        try:
            data = tomllib.loads(text)
            plugins = data.get("project", {}).get("entry-points", {}).get("pytest11")
            return [plugins, *map(data.get("tool", {}).get, ("pytest", "coverage", "tox"))]
        except (ValueError, AttributeError):
            return text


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


def _poetry_requirements(files: Collection[str], project: dict[str, Any], lock: dict[str, Any]) -> list[str]:
    """Those that come from the index, at their locked versions. Pip knows neither Poetry's groups nor its lock."""
    poetry = project.get("tool", {}).get("poetry", {})
    needs = poetry.get("dependencies", {}) | poetry.get("dev-dependencies", {})
    for group in _TEST_GROUPS:
        needs |= poetry.get("group", {}).get(group, {}).get("dependencies", {})
    locked = lock.get("package", [])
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


def _unittest(files: Collection[str], tests: Collection[str], read: Callable[[str], str]) -> str | None:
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
