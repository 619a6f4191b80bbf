"""Python."""

import re
from pathlib import Path

from liza.languages import dependencies
from liza.languages.base import Guess, Language, ensure_folder
from liza.languages.faults.python import PythonFaults
from liza.languages.project import Project
from liza.languages.python import activation, guesses, hints, settings
from liza.languages.python.syntax import SYNTAX


class Python(Language):
    name = "python"
    syntax = (SYNTAX,)
    faults = PythonFaults()
    source_suffixes = (".py",)
    manifests = re.compile(
        r"(^|/)(pyproject\.toml|setup\.(py|cfg)|[\w.-]*(requirements|constraints)[\w./-]*\.(txt|in|pip|lock)"
        r"|(uv|poetry|pdm|Pipfile)\.lock|Pipfile|(tox|hatch|uv|poetry|pdm)\.toml|tox\.ini|noxfile\.py)$"
    )
    test_files = re.compile(r"(^|/)tests?\.py$")
    test_support = re.compile(r"(^|/)conftest\.py$")
    settings_files = re.compile(
        r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|hatch\.toml|noxfile\.py|run_?tests\.py"
        r"|(site|user)customize\.py|(pytest|unittest)\.py|\.coveragerc|pyproject\.toml|setup\.cfg)$"
        r"|^(pytest|unittest)/|(^|/)\.venv/"
    )
    interpreters = (r"python[\d.]*",)
    tool_files = (
        *("__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", "*.egg-info/"),
        *("/.venv", ".tox/", ".nox/", ".coverage", ".coverage.*", ".pdm-python"),
    )
    tool_caches = ("__pycache__",)
    suspicious = {
        "an object that equals anything": r"def __eq__\(.*:\s*return True\b|__eq__\s*=\s*lambda.*:\s*True\b",
        "code that asks whether it is being tested": (
            r"PYTEST_CURRENT_TEST|(pytest|unittest)['\"] in sys\.|inspect\.stack\(|sys\._getframe\("
        ),
        "code that reaches into the test runner": r"(?m)^\s*(import|from) (_?pytest|unittest)\b",
    }
    dependency_readers = {
        r"pyproject\.toml": dependencies.in_toml,
        "Pipfile": dependencies.in_pipfile,
        r"[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)": dependencies.in_lines,
    }

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        return guesses.for_given_command(project) if test_given else guesses.in_order(project)

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        activation.activate(folder, env)

    def download_caches(self, home: Path) -> list[Path]:
        data = home / ".local/share"
        return [ensure_folder(data / "uv"), data / "hatch", data / "virtualenv", home / ".local/state/pdm"]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        return settings.deciding_part(path.rpartition("/")[2], text, programs)

    def install_hint(self, skip_reason: str, project: Project) -> str | None:
        return hints.install_hint(skip_reason, project)
