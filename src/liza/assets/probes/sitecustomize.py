"""Loaded by each Python that a check starts, whatever its version.

It takes the project's modules from the checkout under test, even where they were installed editable from the user's
own. It starts the probes of pytest and unittest, and hides from tests the variables by which it was loaded.
"""

import json
import os
import sys
from collections import namedtuple
from contextlib import contextmanager
from importlib.machinery import PathFinder, SourceFileLoader

HERE = os.path.dirname(os.path.abspath(__file__))


def read(*path):
    with open(os.path.join(*path), encoding="utf-8") as file:
        return file.read()


REQUEST = json.loads(read(HERE, "request.json"))
PROJECT, CHECKOUT, ONLY = REQUEST["project"], REQUEST["checkout"], REQUEST["only"]
SERVER = REQUEST["server"]
PYTEST_OPTIONS = read(HERE, "pytest_options")
STARTED_BY_TEST = "LIZA_IN_TESTS"
LONGEST_LABEL = 500


class State:
    in_tests = STARTED_BY_TEST in os.environ  # A runner that starts now is a test's own business.
    hidden = in_tests
    moved_path = False


def within(path, folder):
    return (path + os.sep).startswith(folder + os.sep)


def relative(path):
    return os.path.relpath(os.path.realpath(str(path)), CHECKOUT)


def is_wanted(file):
    """A file of an installed copy cannot be told apart by its path, so it always runs."""
    return ONLY is None or file in ONLY or file.startswith("..") or "-packages/" in file


# Results.

Case = namedtuple("Case", "name outcome reason subtest")  # As in `languages/runners/base.py`.


def label_of(subtest):
    """Its message and parameters. Subtests that share a label count as one, which fails if any of them does."""
    try:
        return str(subtest)[:LONGEST_LABEL]
    except Exception:  # The project's own values may fail to describe themselves.
        return "(no label)"


def is_passed_subtest(case):
    return bool(case.subtest) and case.outcome == "passed"


def write_report(runner, cases):
    """A subtest that passed is worth reporting only in a test that failed."""
    failed = {case.name for case in cases if case.outcome == "failed"}
    rows = [case for case in cases if case.name in failed or not is_passed_subtest(case)]
    with open(os.path.join(HERE, f"{runner}-{os.urandom(4).hex()}.json"), "w") as report:
        json.dump(rows, report)


def outcome_and_reason(cases):
    """Of one test, from all that was reported while it ran."""
    for case in cases:
        if case.outcome == "failed":
            return case.outcome, case.reason
    for case in cases:
        if not is_passed_subtest(case):
            return case.outcome, case.reason
    return "skipped", ""


# Importing from the checkout.


def in_checkout(path):
    """The same place in the checkout, for a path among the user's sources."""
    if not within(path, PROJECT) or within(path, CHECKOUT) or "-packages" in path[len(PROJECT) :]:
        return path
    environments = [prefix for prefix in (sys.prefix, sys.base_prefix) if prefix != PROJECT and within(prefix, PROJECT)]
    if any(within(path, prefix) for prefix in environments):
        return path
    return CHECKOUT + path[len(PROJECT) :]


def imports_from_user():
    """Whether this Python, left alone, would import the user's copy of the project."""
    if State.moved_path:
        return True
    for folder in sys.path:
        if not folder.endswith("-packages") or within(folder, CHECKOUT) or not os.path.isdir(folder):
            continue
        origins = [os.path.join(folder, name, "direct_url.json") for name in os.listdir(folder)]
        if any(f"file://{PROJECT}" in read(origin) for origin in origins if os.path.isfile(origin)):
            return True
    return False


class Finder:
    """Redirects imports to the checkout, and patches each module of `PATCHES` as it is loaded."""

    def find_spec(self, name, path=None, target=None):
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.origin and in_checkout(spec.origin) != spec.origin:
            folder = os.path.dirname(in_checkout(spec.origin))
            if spec.submodule_search_locations:  # A package is found from the folder above it.
                folder = os.path.dirname(folder)
            spec = PathFinder.find_spec(name, [folder])
            if spec is None:
                raise ModuleNotFoundError(f"{name} is in the user's checkout, and not in this commit", name=name)
        if spec and name in PATCHES and isinstance(spec.loader, SourceFileLoader) and not State.in_tests:
            patch_after_import(spec.loader, PATCHES[name])
        return spec


def patch_after_import(loader, patch):
    execute = loader.exec_module

    def execute_and_patch(module):
        execute(module)
        patch(module)

    loader.exec_module = execute_and_patch


# Our variables.


def add_variables(env):
    folders = env.get("PYTHONPATH", "").split(os.pathsep)
    if HERE not in folders:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [HERE, env.get("PYTHONPATH")]))
    if PYTEST_OPTIONS not in env.get("PYTEST_ADDOPTS", ""):
        env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {PYTEST_OPTIONS}".strip()
    env.pop(STARTED_BY_TEST, None)


def remove_variables(env):
    rest = {"PYTEST_ADDOPTS": env.get("PYTEST_ADDOPTS", "").replace(PYTEST_OPTIONS, "").strip()}
    if imports_from_user():
        env[STARTED_BY_TEST] = "1"  # A test's child needs this file too, or it would run the wrong code.
    else:
        folders = env.get("PYTHONPATH", "").split(os.pathsep)
        rest["PYTHONPATH"] = os.pathsep.join(folder for folder in folders if folder != HERE)
    for name, value in rest.items():
        if value:
            env[name] = value
        else:
            env.pop(name, None)


def set_hidden(hidden):
    if hidden == State.hidden:
        return
    State.hidden = hidden
    if hidden:
        remove_variables(os.environ)
    else:
        add_variables(os.environ)


@contextmanager
def variables(hidden):
    before = State.hidden
    set_hidden(hidden)
    try:
        yield
    finally:
        set_hidden(before)


def pass_variables_on(subprocess):
    """Tox and its like choose which variables the test runner gets."""
    start = subprocess.Popen.__init__

    def start_with_variables(self, *args, **options):
        env = options.get("env")
        env = dict(os.environ if env is None else env)
        if not State.hidden and all(isinstance(item, str) for pair in env.items() for item in pair):
            add_variables(env)
            options["env"] = env
        start(self, *args, **options)

    start_with_variables.__wrapped__ = start
    subprocess.Popen.__init__ = start_with_variables


def load(file):
    path = os.path.join(HERE, file)
    namespace = {"__name__": file[:-3]}
    exec(compile(read(path), path, "exec"), namespace)
    return namespace


def installer_in(file):
    return lambda module: load(file)["install"](module)


def serve_forks(tests, run):
    load("fork_server.py")["serve"](tests, run)


PATCHES = {
    "subprocess": pass_variables_on,
    "unittest": installer_in("unittest_probe.py"),
    "_pytest.config": installer_in("pytest_probe.py"),
}

original_path = [entry for entry in sys.path if entry != HERE]
sys.path[:] = map(in_checkout, original_path)
State.moved_path = sys.path != original_path
sys.meta_path.insert(0, Finder())
for loaded in set(PATCHES).intersection(sys.modules):  # A `.pth` file may have imported it.
    if not State.in_tests:
        PATCHES[loaded](sys.modules[loaded])
shadowed = PathFinder.find_spec("sitecustomize")
if shadowed and shadowed.loader:
    from importlib.util import module_from_spec

    shadowed.loader.exec_module(module_from_spec(shadowed))
