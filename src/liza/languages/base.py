"""What each ecosystem tells Liza. To add one, subclass `Language` in a new file and list it in `registry.py`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from liza.languages.dependencies import Reader
from liza.languages.faults.base import Faults
from liza.languages.parsing.syntax import Syntax
from liza.languages.project import Project
from liza.util.record import Record

NOTHING = re.compile(r"(?!)")


class Guess(Record, frozen=True):
    """One way to set a project up and test it. It is only a guess until the base has run under it."""

    name: str  # Unique in its language, and stored in the setting `rejected_guesses`.
    setup: str | None = None
    test: str | None = None


class Language:
    """Describes, and never runs anything. Patterns are searched for in paths from the top of the repository."""

    name: str
    source_suffixes: tuple[str, ...] = ()
    syntax: tuple[Syntax, ...] = ()  # How the parser reads it. With none, its tests are read line by line.
    faults: Faults | None = None  # With none, it is not measured whether its tests would notice wrong code.
    manifests = NOTHING  # Files that say what to install. Setup runs again when one changes.
    test_files = NOTHING  # Besides the names that all languages share, in `paths.py`.
    test_support = NOTHING  # Helpers and data of the tests, likewise.
    settings_files = NOTHING  # Files that may decide how tests run; see `test_settings`.
    interpreters: tuple[str, ...] = ()  # Patterns of programs and options whose next word is a script that they run.
    tool_files: tuple[str, ...] = ()  # What its tools leave in a checkout, as gitignore patterns.
    tool_caches: tuple[str, ...] = ()  # Folders that tests may write inside what setup installed.
    build_caches: tuple[str, ...] = ()  # Folders that setup makes, and that the build tool keeps current by itself.
    is_fallback = False  # Its guesses count only where no other language has a test command.
    dependency_readers: dict[str, Reader] = {}  # By a pattern of the manifest's name.
    suspicious: dict[str, str] = {}  # Patterns of product code, by the sign of cheating that each is.

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        """The best first; none if the project is not of this ecosystem.

        With `test_given` only the first one's setup is used, and it installs nothing merely to have a test runner.
        """
        return []

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        """Change `env` so that commands find what setup made in this folder of a checkout, if it made anything."""

    def download_caches(self, home: Path) -> list[Path]:
        """Where its tools keep downloads. The sandbox opens those that exist, so make any that is sure to be needed."""
        return []

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        """The part of one of `settings_files` that decides how tests run. `programs` are the test command's words."""
        return text

    def scripts_behind(self, command: str, project: Project) -> str:
        """The project's own scripts that this command runs through a task runner, as shell text."""
        return ""

    def install_hint(self, skip_reason: str, project: Project) -> str | None:
        """A command that would install what tests were skipped for, to be added to the setup command."""
        return None


def run_all(commands: Iterable[str]) -> str:
    """Not joined by `&&`: a test that is red on the base would then hide every suite after its own."""
    steps = "".join(f"{command} || failed=1; " for command in commands)
    return f"(failed=0; {steps}exit $failed)"


def prepend_path(env: dict[str, str], folder: Path) -> None:
    env["PATH"] = f"{folder}:{env.get('PATH', '/usr/bin:/bin')}"


def ensure_folder(folder: Path) -> Path:
    """For `download_caches`: a tool cannot make its cache from inside the sandbox."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder
