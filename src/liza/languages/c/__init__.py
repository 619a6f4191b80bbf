"""C and C++, built with CMake. A project with only a Makefile is left to `shell.py`."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Any

from liza.languages.base import Guess, Language
from liza.languages.c import cmake_script, cmake_settings
from liza.languages.c.cmake_script import Command
from liza.languages.c.syntax import SYNTAX
from liza.languages.project import Project, parse_table

# At the top, as `build` would be, since tests often look for their data in `..`.
_BUILD = "build-liza"
_PRESET_BUILD = "build-liza-preset"  # CMake refuses a folder that another generator has used.
_PARALLEL = '--parallel "$(getconf _NPROCESSORS_ONLN)"'

_SOURCE = r"\.(c|cc|cpp|cxx)$"
# As in `xmltest.cpp`. Only at the top, and not the words that merely end so.
_JOINED_NAME = r"^(?!\w*(la|grea|con|pro|at|de|fas|shor|hit|back|speed|self)test\.)[a-z0-9]+tests?"
_SOMEBODY_ELSES = re.compile(r"(?i)(^|/)(third[_-]?party|3rd[_-]?party|extern(al)?s?|vendor|deps|examples?)/")
_TEST_SWITCH = re.compile(r"(?i)(\w*(_|build|enable|unit))?test(s|ing)?(_enabled?)?|\w+_DEVELOPER_MODE")
_SPECIAL_SWITCH = re.compile(
    r"(?i)(^|_)(no|disable|skip|without|only|install|run|system|external|long|slow|large|extra|stress|network|online"
    r"|integration|perf\w*|bench\w*|fuzz\w*|cuda|gpu|mpi|python|valgrind|coverage|have|has)_"
)
_TEST_TARGET = re.compile(r"(?i)check|((build|all|unit)[_-]?)?tests")
_USUAL_PRESETS = ("default", "test", "tests", "dev", "debug")


class C(Language):
    name = "c"
    syntax = (SYNTAX,)
    source_suffixes = (".c", ".cc", ".cpp", ".cxx", ".cppm", ".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp")
    # A change to one of these empties the build folder, in which CMake would remember the old options.
    manifests = re.compile(r"(^|/)(CMakeLists\.txt|CMakePresets\.json|vcpkg\.json|conanfile\.txt)$|\.cmake$")
    test_files = re.compile(rf"((^|/)(tests?|tests?-[^/]*|[^/]*[_.-]tests|[^/]*unit_?tests?)|{_JOINED_NAME}){_SOURCE}")
    test_support = re.compile(r"(^|/)(unit_?tests?|testsuite|Tests?)/.*\.(c|cc|cpp|cxx|h|hh|hpp)$")
    settings_files = re.compile(r"(^|/)(CMakeLists\.txt|CMakePresets\.json|CTestCustom\.cmake\.in)$|\.cmake$")
    tool_files = (f"{_BUILD}/", f"{_PRESET_BUILD}/")
    build_caches = (_BUILD, _PRESET_BUILD)

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        if test_given or not project.has("CMakeLists.txt"):
            return []
        scripts = _scripts(project)
        test_folder = _test_folder(scripts)
        if test_folder is None:
            return []

        guesses = list(_make_guesses(project))
        preset = _configure_preset(project)
        plain = list(_plain_guesses(scripts, test_folder))
        if preset:
            test = _build_and_test(_PRESET_BUILD, [f"--preset={preset}"], test_folder, _test_target(scripts))
            # Other presets are mostly for one machine of the project's CI.
            position = 0 if preset in _USUAL_PRESETS else len(plain)
            plain.insert(position, Guess("preset", f"mkdir -p {_PRESET_BUILD}", test))
        return guesses + plain

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if path.endswith(".json"):
            return parse_table(json.loads, text) if programs & {"preset", "workflow"} else None
        return cmake_settings.read(text)


def _scripts(project: Project) -> dict[str, list[Command]]:
    """The project's own CMake files."""
    paths = [path for path in project.files if path.endswith(("CMakeLists.txt", ".cmake")) and path.count("/") <= 2]
    paths.sort(key=lambda path: (path.count("/"), path))
    return {path: list(cmake_script.commands(project.text(path))) for path in paths if not _SOMEBODY_ELSES.search(path)}


def _test_folder(scripts: dict[str, list[Command]]) -> str | None:
    """CTest finds tests only from a folder in which testing is enabled. None if there is none."""
    folders = []
    for path, commands in scripts.items():
        if any(_enables_testing(command) for command in commands):
            folders.append(posixpath.dirname(path) if path.endswith("CMakeLists.txt") else "")
    if "" in folders:
        return ""
    named_for_tests = [folder for folder in folders if "test" in folder.lower()]
    return next(iter(named_for_tests + folders), None)


def _enables_testing(command: Command) -> bool:
    return command.name == "enable_testing" or (command.name == "include" and "CTest" in command.arguments)


def _make_guesses(project: Project) -> Iterator[Guess]:
    """A Makefile that wraps CMake is the project's own word on how to test."""
    for target in ("test", "check"):
        recipe = re.search(rf"^{target}\s*:(?!=).*((?:\n\t.*)*)", project.text("Makefile"), re.MULTILINE)
        if recipe and re.search(r"(?i)\bctest\b", recipe[1]):
            yield Guess(f"make-{target}", None, f"make {target}")


def _plain_guesses(scripts: dict[str, list[Command]], test_folder: str) -> Iterator[Guess]:
    setup = f"mkdir -p {_BUILD}"
    target = _test_target(scripts)
    options = [f"-D{name}=ON" for name in _test_switches(scripts)]
    yield Guess("ctest", setup, _build_and_test(_BUILD, options, test_folder, target))
    if len(options) > 1:
        # CMake remembers an option that is no longer given, unless it is told to forget it.
        forgotten = [option.replace("-D", "-U", 1).removesuffix("=ON") for option in options[1:]]
        yield Guess("ctest-main-option", setup, _build_and_test(_BUILD, [options[0], *forgotten], test_folder, target))


def _test_switches(scripts: dict[str, list[Command]]) -> list[str]:
    """The options that tests may be hidden behind. The shortest, which tends to be the main one, comes first."""
    at_top = [path for path in scripts if "/" not in path.removeprefix("cmake/")]
    commands = [command for path in at_top for command in scripts[path] if command.arguments]
    project_name = next((command.arguments[0] for command in commands if command.name == "project"), "")
    names = set()
    already_on = set()
    for command in commands:
        words = [word.replace("${PROJECT_NAME}", project_name) for word in command.arguments]
        if command.name in ("option", "cmake_dependent_option"):
            names.add(words[0])
            if words[2:] in (["ON"], ["TRUE"]):
                already_on.add(words[0])
        elif command.name == "if":
            variables = [word.removeprefix("${").removesuffix("}") for word in words]
            names.update(name for name in variables if "_" in name and not name.islower())
    switches = [name for name in names - already_on if _TEST_SWITCH.fullmatch(name)]
    switches = [name for name in switches if not _SPECIAL_SWITCH.search(name)]
    return sorted(switches, key=lambda name: (name == "BUILD_TESTING", len(name), name))


def _test_target(scripts: dict[str, list[Command]]) -> Command | None:
    """The target that builds the tests, in a project whose ordinary build leaves them out."""
    commands = [command for script in scripts.values() for command in script]
    left_out = [command for command in commands if "EXCLUDE_FROM_ALL" in command.arguments]
    if not any(command.name == "add_executable" or "test" in command.arguments[0].lower() for command in left_out):
        return None
    targets = [command for command in commands if command.name == "add_custom_target" and command.arguments]
    return next((target for target in targets if _TEST_TARGET.fullmatch(target.arguments[0])), None)


def _configure_preset(project: Project) -> str | None:
    """The one that a preset for tests uses."""
    presets: Any = project.json("CMakePresets.json").get("testPresets")
    if not isinstance(presets, list):
        return None
    names = [preset.get("configurePreset") for preset in presets if isinstance(preset, dict)]
    usable = [name for name in names if isinstance(name, str) and not re.search(r"(?i)win|msvc|vs\d|xcode|mac", name)]
    return min(usable, key=lambda name: name not in _USUAL_PRESETS, default=None)


def _build_and_test(build: str, options: list[str], test_folder: str, target: Command | None) -> str:
    """It configures each time, since that is when CMake lists files and copies data."""
    steps = [shlex.join(["cmake", "-S", ".", "-B", build, *options]), f"cmake --build {build} {_PARALLEL}"]
    if target:
        steps.append(f"cmake --build {build} {_PARALLEL} --target {target.arguments[0]}")
    target_runs_tests = target and "ctest" in " ".join(target.arguments).lower()
    if not target_runs_tests:
        folder = posixpath.normpath(f"{build}/{test_folder}")
        steps.append(f"ctest --test-dir {shlex.quote(folder)} --output-on-failure")
    return " && ".join(steps)
