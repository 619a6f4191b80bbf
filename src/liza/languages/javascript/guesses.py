"""The ways to set up and test a JavaScript project, the likeliest first."""

import posixpath
import re
import shlex
from fnmatch import fnmatchcase

from liza.languages.base import Guess, run_all
from liza.languages.javascript.managers import Manager, manager_of
from liza.languages.javascript.scripts import scripts_of, steps_of, test_steps, without_watching
from liza.languages.project import Project

_NODE_TEST = re.compile(r"(\.test\.[cm]?js$|^test/.*\.[cm]?js$)")
_TEST_FILE = re.compile(r"((^|/)(tests?|spec|__tests__)/.*|[._-](test|spec)|(^|/)test)\.[cm]?[jt]sx?$")
_OTHER_TEST_SCRIPT = re.compile(r"(tests?|unit|spec|jest|vitest|mocha|ava)([:_-].*)?|.*[:_-](tests?|unit)|coverage")
_NOT_UNIT_TESTS = re.compile(
    r"watch|dev|debug|update|e2e|browser|bench|perf|lint|format|types?\b|fix|\bui\b|^pre|^post"
)
_PREFERRED = ("test:unit", "test-unit", "unit", "tests-only", "test-only", "test:only", "test:node", "test:run")
_MOST_OTHER_SCRIPTS = 2
_RUNNER_COMMANDS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha", "ava": "ava", "tap": "tap"}
_BUILD_SCRIPTS = ("build", "compile")
_IMPORT_OF_BUILD = re.compile(r"""['"]((?:\.\.?/)+(?:dist|build|lib|out))[/'"]""")
_MOST_TESTS_READ = 10
_DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies")


def guesses(project: Project) -> list[Guess]:
    if not project.has("package.json"):
        return [Guess("node", None, "node --test")] if _has_node_tests(project) else []
    manager = manager_of(project)
    needs_install = _needs_install(project)
    if not needs_install and not manager.is_installed and manager.name != "bun":
        manager = Manager("npm")
    setups = _setups(project, manager) if needs_install or not manager.is_installed else {}
    setup = next(iter(setups.values()), None)
    tests = _test_commands(project, manager)
    if not tests:
        return [Guess("node", setup, None)]
    found = [Guess(name, setup, test) for name, test in tests.items()]
    # The best command again under each other way to install, and then without its linters.
    best = list(tests)[:1] + [name for name in list(tests)[1:] if name == "runner-step"]
    for setup_name, other_setup in list(setups.items())[1:]:
        found += [Guess(f"{name}+{setup_name}", other_setup, tests[name]) for name in best]
    return found


def _has_node_tests(project: Project) -> bool:
    return any(_NODE_TEST.search(path) for path in project.ending_in(".js", ".cjs", ".mjs"))


def _dependencies(project: Project) -> set[str]:
    package = project.json("package.json")
    return {name for key in _DEPENDENCY_KEYS if isinstance(package.get(key), dict) for name in package[key]}


def _needs_install(project: Project) -> bool:
    return bool(_dependencies(project) or _workspace_patterns(project))


def _setups(project: Project, manager: Manager) -> dict[str, str]:
    def with_manager(install: str) -> str:
        return install if manager.is_installed else manager.fetched(install)

    setups = {"locked": with_manager(manager.install()), "unlocked": with_manager(manager.install_unlocked())}
    if manager.name == "npm":
        # Projects from before npm 7 have conflicts among peers, and an install script may download what no test needs.
        setups["lenient"] = f"{manager.install_unlocked()} --legacy-peer-deps --ignore-scripts"
    else:
        setups["fetched"] = manager.fetched(manager.install())  # The one that is installed may be of another version.
        setups["lenient"] = with_manager(f"{manager.install_unlocked()} {_lenient_flags(manager)}")
    return _without_repeats(setups)


def _lenient_flags(manager: Manager) -> str:
    if manager.is_berry:
        return "--mode=skip-build"
    return "--ignore-scripts --ignore-engines" if manager.name == "yarn" else "--ignore-scripts"


def _test_commands(project: Project, manager: Manager) -> dict[str, str]:
    scripts = scripts_of(project)
    commands = {}
    if "test" in scripts:
        commands["script"] = _run_script("test", project, manager)
        steps = test_steps("test", scripts)
        if steps and steps != steps_of("test", scripts):
            commands["runner-step"] = _run_steps(steps, manager)
    commands |= _workspace_commands(project, manager)
    for name in _other_test_scripts(scripts):
        commands[f"script-{name}"] = _run_script(name, project, manager)
    if not commands or "test" not in scripts:
        commands |= _bare_runner(project, manager)
    return _without_repeats(_with_build(commands, project, manager))


def _run_script(name: str, project: Project, manager: Manager) -> str:
    steps = steps_of(name, scripts_of(project))
    watches = any(without_watching(step) != step for step in steps)
    return _run_steps(steps, manager) if watches else manager.run(name)


def _run_steps(steps: list[str], manager: Manager) -> str:
    return manager.run_program(" && ".join(map(without_watching, steps)))


def _other_test_scripts(scripts: dict[str, str]) -> list[str]:
    names = [name for name in scripts if name != "test" and _OTHER_TEST_SCRIPT.fullmatch(name)]
    names = [name for name in names if not _NOT_UNIT_TESTS.search(name)]
    names = [name for name in names if name in _PREFERRED or test_steps(name, scripts)]
    names.sort(key=lambda name: name not in _PREFERRED)
    return names[:_MOST_OTHER_SCRIPTS]


def _bare_runner(project: Project, manager: Manager) -> dict[str, str]:
    """For a project that has tests and no script for them."""
    if any(_TEST_FILE.search(path) for path in project.files):
        dependencies = _dependencies(project)
        for runner, command in _RUNNER_COMMANDS.items():
            if runner in dependencies:
                return {runner: manager.run_program(command)}
        if manager.name == "bun":
            return {"bun": "bun test"}
    return {"node": "node --test"} if _has_node_tests(project) else {}


def _workspace_patterns(project: Project) -> list[str]:
    listed = re.search(r"^packages:(.*?)(?=^\w|\Z)", project.text("pnpm-workspace.yaml"), re.MULTILINE | re.DOTALL)
    if listed:
        words = re.findall(r"[!\w.*@][^\s,'\"\]]*", re.sub(r"#.*", "", listed[1]))
        return list(words)
    workspaces = project.json("package.json").get("workspaces")
    if isinstance(workspaces, dict):
        workspaces = workspaces.get("packages")
    return [str(pattern) for pattern in workspaces] if isinstance(workspaces, list) else []


def _workspace_members(project: Project) -> list[str]:
    patterns = _workspace_patterns(project)
    included = [pattern for pattern in patterns if not pattern.startswith("!")]
    excluded = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    folders = sorted(posixpath.dirname(path) for path in project.files if path.endswith("/package.json"))
    return [folder for folder in folders if _matches(folder, included) and not _matches(folder, excluded)]


def _matches(folder: str, patterns: list[str]) -> bool:
    for pattern in map(posixpath.normpath, patterns):
        is_deep_enough = "**" in pattern or pattern.count("/") == folder.count("/")
        if is_deep_enough and (fnmatchcase(folder, pattern) or fnmatchcase(f"{folder}/", pattern)):
            return True
    return False


def _workspace_commands(project: Project, manager: Manager) -> dict[str, str]:
    members = {folder: project.inside(folder) for folder in _workspace_members(project)}
    tested = {folder: member for folder, member in members.items() if "test" in scripts_of(member)}
    if not tested:
        return {}
    each = {folder: _run_script("test", member, manager) for folder, member in tested.items()}
    commands = {}
    # The manager's own way also finds the packages that a task adds, but it would start a watcher or a placeholder.
    has_placeholder = any("no test specified" in member.text("package.json") for member in members.values())
    recursive = manager.test_workspaces()
    if recursive and not has_placeholder and set(each.values()) == {manager.run("test")}:
        commands["workspaces"] = recursive
    else:
        commands["workspaces"] = _in_each_folder(each)
    steps = {folder: test_steps("test", scripts_of(member)) for folder, member in tested.items()}
    if any(found and found != steps_of("test", scripts_of(tested[folder])) for folder, found in steps.items()):
        runners = {folder: _run_steps(found, manager) for folder, found in steps.items() if found}
        commands["workspaces-runner-step"] = _in_each_folder(runners)
    return commands


def _in_each_folder(commands: dict[str, str]) -> str:
    return run_all(
        f'(cd {shlex.quote(folder)} && export PATH="$PWD/node_modules/.bin:$PATH" && {command})'
        for folder, command in commands.items()
    )


def _with_build(commands: dict[str, str], project: Project, manager: Manager) -> dict[str, str]:
    """The build goes with the tests, not with setup: each commit needs its own, and it may write tracked files."""
    scripts = scripts_of(project)
    build = next((name for name in _BUILD_SCRIPTS if name in scripts), None)
    if not commands or not build:
        return commands
    build_steps = steps_of(build, scripts)
    if set(build_steps) <= set(steps_of("test", scripts)):
        return commands
    built = {
        f"build-and-{name}": f"{_run_script(build, project, manager)} && {test}" for name, test in commands.items()
    }
    if _tests_need_build(project):
        return built | commands
    first = next(iter(built))
    return commands | {first: built[first]}


def _tests_need_build(project: Project) -> bool:
    """Whether tests import what is not in the repository: a build folder, or a package whose entry is built."""
    tests = sorted(path for path in project.files if _TEST_FILE.search(path))
    for path in tests[:_MOST_TESTS_READ]:
        for imported in _IMPORT_OF_BUILD.findall(project.text(path)):
            folder = posixpath.normpath(posixpath.join(posixpath.dirname(path), imported))
            if not any(file.startswith((f"{folder}/", f"{folder}.")) for file in project.files):
                return True
    members = [project.inside(folder) for folder in _workspace_members(project)]
    needed = {name for member in members for name in _dependencies(member)}
    return any(str(member.json("package.json").get("name")) in needed and _entry_is_built(member) for member in members)


def _entry_is_built(member: Project) -> bool:
    package = member.json("package.json")
    entries = str([package.get("main"), package.get("exports")])
    folders = re.findall(r"'(?:\./)?(dist|build|lib|out)/", entries)
    return any(not any(path.startswith(f"{folder}/") for path in member.files) for folder in folders)


def _without_repeats(commands: dict[str, str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for name, command in commands.items():
        names.setdefault(command, name)
    return {name: command for command, name in names.items()}
