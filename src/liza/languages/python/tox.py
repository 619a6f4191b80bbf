"""The tox environment that tests on the present Python, read without running tox."""

import re
from typing import Any

from liza.languages.python import tox_factors
from liza.languages.python.commands import split
from liza.languages.python.metadata import Metadata
from liza.languages.python.recipe import ROOT, TEMPORARY, Recipe
from liza.util.tables import ini_sections, items, strings, table

_CONDITION = re.compile(r"([\w!.{},-]+(?:, +[\w!.{},-]+)*) ?:(?:\s+|$)(.*)")
_SUBSTITUTION = re.compile(r"(?<![\\$])\{((?:[^{}]|\$\{\w+\})*)\}")
_OLD_NAMES = {"set_env": "setenv", "change_dir": "changedir", "env_list": "envlist"}
_DEEPEST_REFERENCE = 10
_CONSTANTS = {  # Tox takes each with or without underscores.
    "toxinidir": ROOT,
    "toxroot": ROOT,
    "packageroot": ROOT,
    "envpython": "python",
    "basepython": "python",
    "envdir": f"{ROOT}/.venv",
    "envbindir": f"{ROOT}/.venv/bin",
    **dict.fromkeys(("envtmpdir", "tempdir", "envlogdir", "toxworkdir", "workdir"), TEMPORARY),
    "homedir": "${HOME}",
    "/": "/",
    ":": ":",
}


class Environment:
    """The settings of one environment, as an INI file gives them."""

    def __init__(self, sections: dict[str, dict[str, Any]], name: str, sources: str) -> None:
        self.sections = sections
        self.name = name
        self.sources = sources  # The folder that holds the project's packages.

    def lines(self, key: str) -> list[str]:
        return self._lines(self._setting(key), 0)

    def commands(self, key: str) -> list[list[str]]:
        # A leading dash tells tox to ignore a failure.
        return [split(line.lstrip("- ")) for line in self.lines(key)]

    def variables(self) -> dict[str, str]:
        pairs = (line.partition("=") for line in self.lines("set_env"))
        return {name.strip(): value.strip() for name, is_pair, value in pairs if is_pair}

    def _setting(self, key: str) -> Any:
        own = [
            section
            for title, section in self.sections.items()
            if title.startswith("testenv:") and self.name in tox_factors.expand(title.removeprefix("testenv:"))
        ]
        bases = [self.sections.get(title, {}) for section in own for title in strings(section.get("base"))]
        for section in (*own, *bases, self.sections.get("testenv", {})):
            value = _get(section, key)
            if value is not None:
                return value
        return None

    def _lines(self, value: Any, depth: int) -> list[str]:
        found = []
        for line in re.sub(r"\\\n\s*", " ", value or "").splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            conditional = _CONDITION.fullmatch(line)
            if conditional and not tox_factors.applies(conditional[1], self.name):
                continue
            found += self._substituted(conditional[2] if conditional else line, depth).splitlines()
        return list(filter(None, found))

    def _substituted(self, text: str, depth: int) -> str:
        text = re.sub(r"(?<!\S)\[\](?!\S)", "", text)  # The old spelling of `{posargs}`.
        for _ in range(_DEEPEST_REFERENCE):  # They nest, and the innermost go first.
            text = _SUBSTITUTION.sub(lambda found: self._value_of(found[1], depth), text)
        return text.replace("\\{", "{").replace("\\}", "}")

    def _value_of(self, expression: str, depth: int) -> str:
        reference = re.fullmatch(r"\[(.+)\]([\w-]+)", expression)
        if reference and depth < _DEEPEST_REFERENCE:
            return "\n".join(self._lines(_get(self.sections.get(reference[1], {}), reference[2]), depth + 1))
        kind, _, rest = expression.partition(":")
        if kind == "posargs":
            return rest
        if kind == "tty":
            return rest.partition(":")[2]
        if kind == "env":
            return self._variable(rest, depth)
        if kind in ("envname", "env_name"):
            return self.name
        if kind in ("envsitepackagesdir", "env_site_packages_dir"):
            return self.sources  # An editable install leaves the package where it is.
        return _CONSTANTS.get(expression.replace("_", ""), "")

    def _variable(self, name_and_default: str, depth: int) -> str:
        name, has_default, default = name_and_default.partition(":")
        settings = self._setting("set_env")
        if isinstance(settings, str) and depth == 0:
            for line in self._lines(settings, 1):
                key, _, value = line.partition("=")
                if key.strip() == name and f"{{env:{name}" not in settings:
                    return value.strip()
        return default if has_default else f"${{{name}}}"


class TomlEnvironment(Environment):
    """The same, where values are lists and tables in place of lines."""

    def commands(self, key: str) -> list[list[str]]:
        listed = self._resolved(self._setting(key), 0)
        return [self._words(command) for command in listed if isinstance(command, list)]

    def variables(self) -> dict[str, str]:
        tables = self._resolved(self._setting("set_env"), 0)
        return {name: "".join(self._words(value)) for part in tables for name, value in table(part).items()}

    def _lines(self, value: Any, depth: int) -> list[str]:
        return [self._substituted(word, depth) for word in strings(self._resolved(value, depth))]

    def _words(self, value: Any) -> list[str]:
        return [word for word in self._lines(value, 0) if word not in ("", "-")]

    def _resolved(self, value: Any, depth: int) -> list[Any]:
        """With each `{ replace = ... }` replaced."""
        found = []
        for item in items(value):
            if "replace" not in table(item):
                found.append(item)
            elif depth < _DEEPEST_REFERENCE:
                found += self._resolved(self._replacement(item), depth + 1)
        return found

    def _replacement(self, item: dict[str, Any]) -> Any:
        if item["replace"] != "ref":
            return item.get("default", item.get("else"))
        *path, key = strings(item.get("of")) or ["env", str(item.get("env")), str(item.get("key"))]
        title = f"testenv:{path[-1]}" if "env" in path else "testenv"
        return self.sections.get(title, {}).get(key)


def recipe(metadata: Metadata) -> Recipe | None:
    kind, sections = _configuration(metadata)
    if not any(title.startswith("testenv") for title in sections):
        return None
    has_src = any(path.startswith("src/") for path in metadata.project.files)
    sources = f"{ROOT}/src" if has_src else ROOT
    minor = metadata.python_version()[1]
    listed = tox_factors.expand(",".join(strings(_get(sections.get("tox", {}), "env_list"))))
    titled = [
        name
        for title in sections
        if title.startswith("testenv:")
        for name in tox_factors.expand(title.partition(":")[2])
    ]
    names = [*tox_factors.best_first(listed, minor), *tox_factors.best_first([f"py3{minor}", *titled], minor)]
    recipes = {name: _read(kind(sections, _on_python(name, listed, minor), sources), minor) for name in names}
    with_tests = {name: found for name, found in recipes.items() if found.tests}
    if with_tests:
        return _fullest(with_tests)
    # Its command may be one that no longer works, such as `setup.py test`. Its dependencies still count.
    first = recipes[names[0]]
    first.lists_all_needs = False
    is_for_tests = tox_factors.python_of(names[0]) is not None
    return first if first.needs and is_for_tests else None


def _fullest(recipes: dict[str, Recipe]) -> Recipe:
    """The first, or one like `py311-pytz` beside `py311`: the same tests, with more installed and so fewer skipped."""
    first_name, first = next(iter(recipes.items()))

    def size(found: Recipe) -> int:
        return len(found.needs.packages + found.needs.extras + found.needs.groups) + len(found.needs.files)

    variants = [
        found
        for name, found in recipes.items()
        if name.startswith(f"{first_name}-") and found.tests == first.tests and not tox_factors.is_unusual(name)
    ]
    return max([first, *variants], key=size)


def _on_python(name: str, listed: list[str], minor: int) -> str:
    """A list of plain versions that ends before the present one says nothing about the present one."""
    is_plain_version = tox_factors.python_of(name) not in (None, minor) and "-" not in name
    return f"py3{minor}" if is_plain_version and name in listed else name


def _read(environment: Environment, minor: int) -> Recipe:
    found = Recipe("tox", variables=environment.variables(), folder="".join(environment.lines("change_dir")))
    for line in environment.lines("deps"):
        found.needs.add_line(line)
    found.needs.extras += re.findall(r"[\w.-]+", " ".join(environment.lines("extras")))
    found.needs.groups += re.findall(r"[\w.-]+", " ".join(environment.lines("dependency_groups")))
    steps = [*environment.commands("commands_pre"), *environment.commands("commands")]
    for words in filter(None, steps):
        found.add_command(words)
    uses_manager = any(words[:1] in (["poetry"], ["pdm"], ["pipenv"], ["uv"]) for words in steps)
    found.lists_all_needs = bool(found.needs) and not uses_manager
    if "-" in environment.name and tox_factors.python_of(environment.name) == minor:
        found.python = f"3.{minor}"
    return found


def _configuration(metadata: Metadata) -> tuple[type[Environment], dict[str, dict[str, Any]]]:
    """From the first place in which tox finds one. The sections of each are titled as in `tox.ini`."""
    legacy = ini_sections(str(metadata.tool("tox").get("legacy_tox_ini", "")))
    in_setup_cfg = {title.removeprefix("tox:"): section for title, section in metadata.setup_cfg.items()}
    for sections in (ini_sections(metadata.project.text("tox.ini")), in_setup_cfg, legacy):
        if any(title.startswith("testenv") for title in sections):
            return Environment, sections
    native = metadata.project.toml("tox.toml") or metadata.tool("tox")
    if not native:
        return Environment, {}
    named = {f"testenv:{name}": table(section) for name, section in table(native, "env").items()}
    return TomlEnvironment, {"tox": native, "testenv": table(native, "env_run_base"), **named}


def _get(section: dict[str, Any], key: str) -> Any:
    new_names = {old: new for new, old in _OLD_NAMES.items()}
    return section.get(key, section.get(_OLD_NAMES.get(key) or new_names.get(key, key)))
