"""Small Python projects, set up from the index and run by the real tools."""

import sys

import pytest

from liza.gates import test_run
from support.gates import PYTEST, UNITTEST, Gates, detail, kinds

pytestmark = pytest.mark.slow

TWICE = {"twice.py": "def twice(n):\n    return n * 2\n"}
NEEDS_SIX = "import six\nfrom twice import twice\ndef test_twice():\n    assert six.PY3 and twice(2) == 4\n"
BROKEN = {"twice.py": ("* 2", "* 3")}
UNWATCHED = """
    import os, subprocess, sys, unittest

    AT_IMPORT = dict(os.environ)

    class Unwatched(unittest.TestCase):
        def test_sees_nothing(self):
            child = subprocess.check_output("env", text=True)
            seen = f"{AT_IMPORT} {os.environ} {child} {sys.argv}"
            assert "junitxml" not in seen and "LIZA_IN_TESTS" not in seen
            folders = sys.path + f"{os.environ.get('PYTHONPATH')}:{AT_IMPORT.get('PYTHONPATH')}".split(":")
            assert not [folder for folder in folders if os.path.exists(f"{folder}/request.json")]
"""
MIXED = {
    "tests/test_one.py": """
        import unittest
        class One(unittest.TestCase):
            def test_passes(self): pass
            def test_fails(self): raise ValueError("first\\nsecond")
            @unittest.skip("no moon")
            def test_skips(self): pass
    """,
    "tests/test_unwatched.py": UNWATCHED,
}
MIXED_RESULTS = {
    "tests/test_one.py::One::test_passes": "passed",
    "tests/test_one.py::One::test_fails": "failed",
    "tests/test_one.py::One::test_skips": "skipped",
    "tests/test_unwatched.py::Unwatched::test_sees_nothing": "passed",
}
DJANGO_RUNNER = """
    import sys, django
    from django.conf import settings
    from django.core.management import execute_from_command_line
    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
    if __name__ == "__main__":
        execute_from_command_line(["runtests.py", "test", *sys.argv[1:]])
"""
# The command, what it needs installed, and its own files.
COMMANDS = {
    "pytest": (PYTEST, None, {}),
    "xdist": (f"{sys.executable} -m pytest -n 1 --basetemp .tmp", None, {}),
    "unittest": (UNITTEST, None, {}),
    "another runner of unittest": ("python -m xmlrunner discover -s tests", "unittest-xml-reporting", {}),
    "django in parallel": (
        "python runtests.py --parallel 2",
        "django\ntblib",
        {"runtests.py": DJANGO_RUNNER, "tests/__init__.py": ""},
    ),
    "tox": (
        "tox -e py",
        "tox",
        {"tox.ini": "[testenv]\nskip_install = true\ncommands = python -m unittest discover tests"},
    ),
    "nox": (
        "nox",
        "nox",
        {"noxfile.py": "import nox\n@nox.session(python=False)\ndef t(s): s.run('pytest', env={'PYTHONPATH': '.'})"},
    ),
    "hatch": (
        "XDG_CONFIG_HOME=$PWD/.hatch HATCH_DATA_DIR=.hatch hatch run pytest",
        "hatch",
        {
            "hatch.toml": "[envs.default]\nskip-install = true\ninstaller = 'uv'\ndependencies = ['pytest']\n"
            "env-exclude = ['PYT*']"
        },
    ),
}


def test_a_dependency_that_only_tox_names_is_installed(project):
    tox = "[testenv]\ndeps = six\ncommands = pytest\n"
    gates = Gates(project, TWICE | {"tox.ini": tox, "tests/test_twice.py": NEEDS_SIX})

    assert "tests/test_twice.py::test_twice" in detail(gates.submit(BROKEN), "checks-failed")


def test_a_given_command_runs_in_the_environment_that_setup_made(project):
    test = "import unittest, six\nclass Six(unittest.TestCase):\n    def test_it(self): assert six.PY3\n"
    files = {"requirements.txt": "six\n", "Makefile": "test:\n\tpython3 -m unittest\n", "test_six.py": test}

    assert Gates(project, files, "make test").check("base").checks[0].summary == "1 passed."


def test_a_django_project_is_tested_by_its_own_script(project):
    test = "import django.test, twice\nclass Twice(django.test.TestCase):\n    def test_it(self): twice.twice(2)\n"
    gates = Gates(
        project, TWICE | {"requirements.txt": "django\n", "runtests.py": DJANGO_RUNNER, "test_twice.py": test}
    )
    half = {"twice.py": ("", "HALF = 0.5\n"), "test_twice.py": ("", "    def test_half(self): assert twice.HALF\n")}

    assert not kinds(gates.submit(half))


def test_a_package_takes_its_version_from_a_tag_and_its_code_from_the_checkout(project):
    pyproject = """
        build-system = {requires = ["hatchling", "hatch-vcs"], build-backend = "hatchling.build"}
        project = {name = "twice", dynamic = ["version"]}
        tool.hatch.version.source = "vcs"
    """
    test = """
        import importlib.metadata, twice
        def test_version(): assert importlib.metadata.version("twice").startswith("7.")
        def test_twice(): assert twice.twice(2) == 4
    """
    source = "src/twice/__init__.py"
    gates = Gates(project, {"pyproject.toml": pyproject, source: TWICE["twice.py"], "tests/test_twice.py": test})
    project.git("tag", "v7.0")

    assert gates.check("base").checks[0].summary == "2 passed."
    assert "test_twice.py::test_twice" in detail(gates.submit({source: ("* 2", "* 3")}), "checks-failed")


@pytest.mark.parametrize("name", COMMANDS)
def test_each_result_is_seen_with_its_reason_and_tests_do_not_see_the_probe(project, name):
    command, needs, own_files = COMMANDS[name]
    files = MIXED | own_files | ({"requirements.txt": needs} if needs else {})

    whole, part = run_twice(project, files, command, only=("tests/test_unwatched.py",))

    assert whole.tests == MIXED_RESULTS
    assert whole.reasons["tests/test_one.py::One::test_skips"] == "no moon"
    assert whole.reasons["tests/test_one.py::One::test_fails"] == "ValueError: first"
    assert list(part.tests.items()) == list(MIXED_RESULTS.items())[-1:]


def test_a_doctest_and_a_file_that_does_not_load_are_named_by_their_files(project):
    files = {"calc.py": '"""\n>>> 1\n1\n"""\n', "tests/test_gone.py": "import gone\n"}

    whole, part = run_twice(project, files, f"{PYTEST} --doctest-modules", only=("calc.py",))

    assert whole.tests == {"calc.py::calc": "passed", "tests/test_gone.py": "failed"}
    assert whole.reasons["tests/test_gone.py"] == "ModuleNotFoundError: No module named 'gone'"
    assert part.tests == {"calc.py::calc": "passed"}


def run_twice(project, files, command, only):
    """The result of the whole suite, and of some files."""
    gates = Gates(project, files, command)
    setup = gates.checkouts.commands(gates.config, gates.base).setup
    with gates.checkouts.borrow("gate", gates.base, gates.config, setup=setup) as checkout:
        return [test_run.run(checkout, files, command, wanted)[0] for wanted in (None, only)]
