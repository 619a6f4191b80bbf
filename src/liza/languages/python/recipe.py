"""A project's statement of how it tests, in the same form whichever tool it was written for."""

import re
import shlex
from dataclasses import dataclass, field

from liza.languages.python import commands

ROOT = "${PWD}"  # The project's folder, in a word or a variable of a recipe.
TEMPORARY = f"{ROOT}/.tox/tmp"

_OWN_PROJECT = re.compile(r"\./?(?:\[(.*)\])?")
_FILE_OPTIONS = {"-r": "-r", "--requirement": "-r", "-c": "-c", "--constraint": "-c", "-e": "-e", "--editable": "-e"}
_OTHER_OPTIONS_WITH_VALUES = {
    *("-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--no-binary", "--only-binary", "--python"),
    *("--upgrade-strategy", "--resolution", "--progress-bar", "--cache-dir", "--timeout", "--retries"),
}


@dataclass
class Needs:
    """What to install besides the project itself."""

    packages: list[str] = field(default_factory=list)
    files: list[tuple[str, str]] = field(default_factory=list)  # Each with its option, such as `-r`.
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any((self.packages, self.files, self.extras, self.groups))

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(
            self.packages + other.packages,
            self.files + other.files,
            self.extras + other.extras,
            self.groups + other.groups,
        )

    def add_line(self, line: str) -> None:
        """One line of a requirements file."""
        line = line.strip()
        if line.startswith("-"):
            self.add_arguments(commands.split(line))
        elif line:
            self.add_arguments([line])

    def add_arguments(self, arguments: list[str]) -> None:
        """Those of `pip install`."""
        words = iter(part for word in arguments for part in _option_and_value(word))
        for word in words:
            if word in _FILE_OPTIONS:
                self._add(next(words, ""), _FILE_OPTIONS[word])
            elif word == "--group":
                self.groups.append(next(words, ""))
            elif word == "--extra":
                self.extras.append(next(words, ""))
            elif word in _OTHER_OPTIONS_WITH_VALUES:
                next(words, "")
            elif not word.startswith("-"):
                self._add(word, None)

    def _add(self, word: str, option: str | None) -> None:
        word = word.replace(ROOT, ".")
        own = _OWN_PROJECT.fullmatch(word)
        is_known_only_later = not word or bool(re.search(r"[${]|\*.*\.(whl|gz)$|^dist/", word))
        if own:
            self.extras += re.findall(r"[\w.-]+", own[1] or "")
        elif is_known_only_later:
            return
        elif option:
            self.files.append((option, word.removeprefix("./")))
        else:
            self.packages.append(word)


@dataclass
class Recipe:
    name: str
    needs: Needs = field(default_factory=Needs)
    tests: list[list[str]] = field(default_factory=list)  # Commands, as words.
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = ""  # Where the commands run.
    python: str | None = None  # The version, where `needs` were chosen for one.
    lists_all_needs: bool = False  # If not, the project's usual requirements are installed too.
    runs: list[list[str]] = field(default_factory=list)  # What `tests` start in turn, where that is known.

    def add_script(self, script: str) -> None:
        for words in commands.in_script(script):
            self.add_command(words)

    def add_command(self, words: list[str]) -> None:
        """Keeps what installs or tests. Linters, reports and uploads are left out."""
        variables, words = commands.unwrap(words)
        installed = commands.installed_by(words)
        if installed is not None:
            self.needs.add_arguments(installed)
        elif words[:1] == ["export"] or not words:
            self.variables |= variables | commands.unwrap(words[1:])[0]
        elif words[0] == "cd" and not self.tests:
            self.folder = "".join(words[1:2])
        elif commands.is_test(words) and words not in self.tests:
            self.variables |= variables
            self.tests.append(words)

    def test_command(self) -> str | None:
        """As a line of shell, to be run in the project's folder."""
        if not self.tests:
            return None
        folder = self.folder.replace(f"{ROOT}/", "").replace(ROOT, "")
        changes_folder = folder not in ("", ".")
        root = "${OLDPWD}" if changes_folder else ROOT
        lines = [self._line(words, root) for words in self.tests]
        steps = [_run_all(lines)]
        if changes_folder:
            steps.insert(0, f"cd {shlex.quote(folder)}")
        if TEMPORARY in str([self.tests, self.variables, self.folder]):
            steps.insert(0, "mkdir -p .tox/tmp")
        return steps[0] if len(steps) == 1 else f"({' && '.join(steps)})"

    def _line(self, words: list[str], root: str) -> str:
        variables = {name: value for name, value in self.variables.items() if name.isidentifier()}
        if words[0] == "python":
            words = [f"{ROOT}/.venv/bin/python", *words[1:]]
        else:
            variables["PATH"] = ROOT + "/.venv/bin:${PATH}"
        if root == ROOT:
            words = [word.removeprefix(f"{ROOT}/") or "." for word in words]
        assignments = [f"{name}={_quote(value, root)}" for name, value in variables.items()]
        return " ".join([*assignments, *(_quote(word, root) for word in words)])


def _option_and_value(word: str) -> list[str]:
    joined = re.fullmatch(r"(--[\w-]+)=(.*)|(-[rce])\s*(.+)", word)
    return [part for part in joined.groups() if part] if joined else [word]


def _run_all(lines: list[str]) -> str:
    """Like `base.run_all`, but the exit code stays: pytest has its own for finding no test."""
    if len(lines) == 1:
        return lines[0]
    steps = "".join(f"{line} || code=$?; " for line in lines)
    return f"(code=0; {steps}exit $code)"


def _quote(word: str, root: str) -> str:
    """The shell is left to expand `${NAME}` and patterns of file names, and nothing else."""
    if re.fullmatch(r"[\w./*-]+\.\w+", word):
        return word
    parts = re.split(r"(\$\{\w+\})", word.replace(ROOT, root))
    quoted = [f'"{part}"' if index % 2 else shlex.quote(part) for index, part in enumerate(parts) if part]
    return "".join(quoted) or "''"
