"""The ways to set up and test a Python project, the likeliest first."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from liza.languages.base import Guess
from liza.languages.project import Project
from liza.languages.python import commands, hatch, install, managers, nox, requirements, scripts, tox, workflows
from liza.languages.python.metadata import Metadata
from liza.languages.python.recipe import Needs, Recipe
from liza.languages.python.requirements import FOR_DEVELOPMENT, FOR_TESTS

_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_OTHER_TEST = re.compile(r"(^|/)(tests?|[^/]*_tests|tests_[^/]*)\.py$")
_IN_TEST_FOLDER = re.compile(r"(^|/)tests?/.*\.py$")
_MOST_FILES_READ = 50


def in_order(project: Project) -> list[Guess]:
    metadata = Metadata(project)
    if not _is_python(metadata):
        return []
    unique: dict[tuple[str | None, str | None], Guess] = {}
    for guess in _guesses(metadata):
        unique.setdefault((guess.setup, guess.test), guess)
    return list(unique.values())


def for_given_command(project: Project) -> list[Guess]:
    """Nothing comes after this guess, and the command may use any tool, so it installs as much as it can."""
    metadata = Metadata(project)
    stated = next((recipe for recipe in _stated(metadata) if recipe.needs), None)
    if not (stated or _declares_needs(metadata)):
        return []
    manager = managers.manager_of(metadata)
    runner = Needs(requirements.pytest_with_plugins(metadata, []))
    own = stated.needs if stated else Needs()
    attempts = [_setup(metadata, own + _usual(metadata, FOR_DEVELOPMENT, manager) + runner, manager)]
    if stated or manager:
        attempts.append(_setup(metadata, (own or _usual(metadata, FOR_TESTS, None)) + runner, None))
    if len(set(attempts)) == 1:
        return [Guess("given", attempts[0])]
    return [Guess("given", f"{{ {attempts[0]} || {{ {attempts[1]}; }}; }}")]


def _guesses(metadata: Metadata) -> Iterator[Guess]:
    manager = managers.manager_of(metadata)
    plain = Recipe("pytest", tests=_pytest(metadata))
    stated = _completed(_stated(metadata), plain)
    unittest = _unittest(metadata.project)
    if unittest and not stated and not _declares_needs(metadata):
        yield Guess("unittest", None, unittest)
    for recipe in (*stated, plain):
        if manager:
            yield _guess(f"{recipe.name}-{manager}", metadata, recipe, FOR_DEVELOPMENT, manager)
        # If the manager fails once it will fail again, so the way without it comes early.
        if not manager or recipe is plain or recipe is stated[0]:
            yield _guess(recipe.name, metadata, recipe, FOR_DEVELOPMENT, None)
    # What is only for development may not install here, and nor may old pins.
    best = replace((*stated, plain)[0], needs=Needs(), lists_all_needs=False)
    yield _guess("test-requirements", metadata, best, FOR_TESTS, None)
    if plain.tests:
        bare = install.setup_command(metadata, _runner_needs(metadata, plain), manager=None)
        yield Guess("bare", bare, plain.test_command())


def _stated(metadata: Metadata) -> list[Recipe]:
    """What the project itself says about how it tests."""
    readers = [tox.recipe, hatch.recipe, nox.recipe]
    if _has_tests(metadata.project):
        readers += [scripts.task, scripts.makefile, scripts.runner_script, workflows.recipe, scripts.django]
    return list(filter(None, (read(metadata) for read in readers)))


def _completed(recipes: list[Recipe], plain: Recipe) -> list[Recipe]:
    """One that says only what to install takes its command from the first that has one."""
    with_tests = next((recipe for recipe in recipes if recipe.tests), plain)
    return [
        recipe if recipe.tests else replace(with_tests, name=recipe.name, needs=recipe.needs + with_tests.needs)
        for recipe in recipes
    ]


def _guess(name: str, metadata: Metadata, recipe: Recipe, purposes: frozenset[str], manager: str | None) -> Guess:
    needs = recipe.needs + _runner_needs(metadata, recipe)
    if not recipe.lists_all_needs:
        needs += _usual(metadata, purposes, manager)
    setup = install.setup_command(metadata, needs, manager=manager, python=recipe.python)
    return Guess(name, setup, recipe.test_command())


def _setup(metadata: Metadata, needs: Needs, manager: str | None) -> str:
    return install.setup_command(metadata, needs, manager=manager)


def _usual(metadata: Metadata, purposes: frozenset[str], manager: str | None) -> Needs:
    needs = requirements.usual(metadata, purposes)
    if manager:
        return replace(needs, files=[])  # Beside a lock file they are exports of it, and often stale.
    return needs + Needs(managers.locked_packages(metadata))


def _runner_needs(metadata: Metadata, recipe: Recipe) -> Needs:
    for words in (*recipe.tests, *recipe.runs):
        runner = commands.runner_of(words)
        if runner == "pytest" or "import pytest" in metadata.project.text(runner):
            return Needs(["pytest"] if recipe.lists_all_needs else requirements.pytest_with_plugins(metadata, words))
    # An agent will reach for pytest in a project that has no tests yet.
    return Needs() if recipe.tests else Needs(["pytest"])


def _is_python(metadata: Metadata) -> bool:
    project = metadata.project
    has_environments = project.has("tox.ini", "tox.toml", "noxfile.py", "hatch.toml") and bool(_stated(metadata))
    has_tests = any(map(_FOUND_BY_PYTEST.search, project.files))
    has_one_file_of_tests = "def test" in project.text("test.py") + project.text("tests.py")
    return has_tests or has_one_file_of_tests or has_environments or _declares_needs(metadata)


def _declares_needs(metadata: Metadata) -> bool:
    usual = _usual(metadata, FOR_DEVELOPMENT, None)
    return bool(managers.manager_of(metadata) or install.arguments(metadata, usual))


def _has_tests(project: Project) -> bool:
    patterns = (_FOUND_BY_PYTEST, _OTHER_TEST, _IN_TEST_FOLDER)
    return any(pattern.search(path) for path in project.ending_in(".py") for pattern in patterns)


def _pytest(metadata: Metadata) -> list[list[str]]:
    project = metadata.project
    command = ["python", "-m", "pytest"]
    settings = "".join(map(project.text, ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")))
    if any(map(_FOUND_BY_PYTEST.search, project.files)) or "python_files" in settings:
        return [command]
    # Pytest finds files with other names only when it is given them.
    others = sorted(path for path in project.files if _OTHER_TEST.search(path) or _IN_TEST_FOLDER.search(path))
    with_tests = [path for path in others[:_MOST_FILES_READ] if re.search(r"def test", project.text(path))]
    if not with_tests:
        return []
    names = sorted({path.rpartition("/")[2] for path in with_tests})
    return [[*command, "-o", f"python_files=test_*.py {' '.join(names)}"]]


def _unittest(project: Project) -> str | None:
    """The standard library's runner, where it would find every test. It needs no install."""
    tests = list(filter(_FOUND_BY_PYTEST.search, project.files))
    folders = {path.rpartition("/")[0] for path in tests}
    is_for_pytest = any(path.endswith(("conftest.py", "pytest.ini")) for path in project.files)
    if len(folders) != 1 or len(tests) > _MOST_FILES_READ or is_for_pytest:
        return None
    for path in tests:
        source = project.text(path)
        if path.endswith("_test.py") or "unittest" not in source or re.search(r"pytest|^def test", source, re.M):
            return None
    folder = folders.pop()
    if not folder or project.has(f"{folder}/__init__.py"):
        return "python3 -m unittest discover"
    return f"python3 -m unittest discover -s {shlex.quote(folder)}"
