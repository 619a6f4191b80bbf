"""What Liza makes of a Python project's files. Nothing is run."""

import sys
import textwrap

import pytest

from liza.languages.project import Project
from liza.languages.python import Python, tox_factors

MINOR = sys.version_info.minor
PYTEST = ".venv/bin/python -m pytest"
PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "calc"\n'


def project_of(files):
    files = {"tests/test_calc.py": "def test_it(): pass\n"} | files
    return Project(set(files), lambda path: textwrap.dedent(files[path]))


def guesses(files, test_given=False):
    return Python().guesses(project_of(files), test_given=test_given)


def installed(guess):
    return guess.setup.rpartition("--python .venv ")[2]


# The files, what is installed, and the test command.
STATEMENTS = {
    "tox with references, factors and other commands": (
        {
            "pyproject.toml": PACKAGE,
            "tox.ini": f"""
                [tox]
                envlist = lint, py{{27,3{MINOR}}}-dj{{42,52,main}}, docs
                [base]
                deps = six  # Why.
                [testenv]
                extras = yaml, toml
                setenv = MODE = {{env:MODE:two words}}
                deps =
                    {{[base]deps}}
                    -r{{toxinidir}}/tests/needs.txt
                    dj42: Django<5
                    dj52,djmain: Django>=5.2
                    py27: mock
                    !py27: attrs; python_version > "3"
                commands =
                    coverage run --source calc -m pytest \\
                        {{posargs:tests}}
                    coverage report --fail-under 100
                    flake8
                [testenv:lint]
                commands = pytest --flake8
            """,
        },
        """-e '.[yaml,toml]' -r tests/needs.txt six 'Django>=5.2' 'attrs; python_version > "3"' pytest""",
        f"MODE='two words' {PYTEST} tests",
    ),
    "tox in another folder": (
        {"tox.ini": "[testenv]\nchangedir = tests\ndeps = six\ncommands = {envpython} {toxinidir}/runtests.py"},
        "six",
        '(cd tests && "${OLDPWD}"/.venv/bin/python "${OLDPWD}"/runtests.py)',
    ),
    "tox with a variant that skips less": (
        {"tox.ini": f"[tox]\nenvlist = py3{MINOR}{{,-tz}}\n[testenv]\ndeps = tz: pytz\ncommands = py.test --cov a -v"},
        "pytz pytest",
        f"{PYTEST} -v",
    ),
    "tox with a command that is gone": (
        {"tox.ini": "[testenv]\ndeps = six\ncommands = python setup.py test", "runtests.py": ""},
        "six",
        ".venv/bin/python runtests.py",
    ),
    "tox in setup.cfg": ({"setup.cfg": "[tox:tox]\n[testenv]\ndeps = six\ncommands = pytest"}, "six pytest", PYTEST),
    "tox in TOML, with groups that include others": (
        {
            "pyproject.toml": """
                [dependency-groups]
                check = ["six", { include-group = "Base" }]
                base = ["attrs", { include-group = "check" }]
                [tool.tox.env_run_base]
                dependency_groups = ["check"]
                set_env = { MODE = { replace = "env", name = "MODE", default = "a" } }
                commands = [["pytest", { replace = "posargs", default = ["tests"], extend = true }]]
            """
        },
        "six attrs pytest",
        f"MODE=a {PYTEST} tests",
    ),
    "hatch with an inherited script": (
        {
            "pyproject.toml": PACKAGE,
            "hatch.toml": """
                [envs.default]
                dependencies = ["six"]
                scripts.base = "pytest {args:tests}"
                [envs.test]
                extra-dependencies = ["attrs"]
                features = ["cli"]
                env-vars = { DATA = "{root}/data" }
                scripts.test = ["ruff check", "base -q"]
            """,
        },
        "-e '.[cli]' six attrs pytest",
        f'DATA="${{PWD}}"/data {PYTEST} tests -q',
    ),
    "hatch test": (
        {"pyproject.toml": '[tool.hatch.envs.hatch-test]\nextra-dependencies = ["six"]\nextra-args = ["-v"]'},
        "pytest pytest-mock pytest-rerunfailures pytest-xdist six",
        f"{PYTEST} -v tests",
    ),
    "nox": (
        {
            "pyproject.toml": PACKAGE + '[dependency-groups]\nci = ["attrs"]\ndev = ["sphinx"]',
            "noxfile.py": """
                NEEDS = ["six"]
                @nox.session
                def lint(session):
                    session.install("ruff")
                @nox.session(python=["3.12"])
                def tests(session):
                    session.install("-e.[cli]", *NEEDS)
                    session.install(*nox.project.dependency_groups(PYPROJECT, "ci"))
                    session.run("pytest", "--basetemp", session.create_tmp(), "-v", *session.posargs, env={"A": "1"})
            """,
        },
        "-e '.[cli]' attrs six pytest",
        f"A=1 {PYTEST} -v",
    ),
    "a Makefile that only tests": (
        {"Makefile": "test:\n\t@pytest tests\n", "tests/requirements.txt": "", "docs/requirements.txt": ""},
        "-r tests/requirements.txt pytest",
        'PATH="${PWD}"/.venv/bin:"${PATH}" make test',
    ),
    "a Makefile that does more": (
        {"Makefile": "RUN = poetry run\ntest: lint\n\t$(RUN) pytest tests $(ARGS)\n"},
        "pytest",
        f"{PYTEST} tests",
    ),
    "manage.py": (
        {"site/manage.py": "import django", "requirements/base.txt": "", "requirements/prod.txt": ""},
        "-r requirements/base.txt",
        '(cd site && "${OLDPWD}"/.venv/bin/python manage.py test)',
    ),
    "a workflow": (
        {
            ".github/workflows/ci.yml": """
                jobs:
                  test:
                    steps:
                      - run: pip install -U six "django==${{ matrix.django }}"
                      - run: pytest --doctest-modules -k ${{ matrix.part }} && codecov
                        env: {MODE: ci, TOKEN: "${{ secrets.TOKEN }}"}
            """
        },
        "six pytest",
        f"MODE=ci {PYTEST} --doctest-modules",
    ),
    "setup.py": (
        {"setup.py": "T = ['six']\nsetup(tests_require=T, extras_require={'tests': T, 'docs': []})"},
        "-e '.[tests]' pytest six",
        PYTEST,
    ),
    "a plugin that only the settings name": (
        {"pytest.ini": "[pytest]\naddopts = --cov=a"},
        "pytest pytest-cov",
        PYTEST,
    ),
    "two suites": (
        {"tox.ini": "[testenv]\ncommands =\n  pytest a\n  pytest b"},
        "pytest",
        f"(code=0; {PYTEST} a || code=$?; {PYTEST} b || code=$?; exit $code)",
    ),
    "text that is not shell": (
        {"tox.ini": "[testenv]\ndeps = a>1\ncommands = pytest -k '$(x); y'"},
        "'a>1' pytest",
        f"{PYTEST} -k '$(x); y'",
    ),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_the_projects_own_statement_comes_first_and_plain_pytest_later(name):
    files, packages, command = STATEMENTS[name]

    found = guesses(files)

    assert (installed(found[0]), found[0].test) == (packages, command)
    assert PYTEST in [guess.test for guess in found]
    assert len({guess.name for guess in found}) == len(found)


@pytest.mark.parametrize(
    ("files", "through_manager", "without"),
    [
        ({"uv.lock": "", "pyproject.toml": '[dependency-groups]\ntest = ["six"]'}, "--group=test", "six"),
        ({"pdm.lock": "", "pyproject.toml": '[tool.pdm.dev-dependencies]\ntest = ["six"]'}, "pdm install", "six"),
        ({"Pipfile.lock": '{"default": {"six": {"version": "==1.16"}}}'}, "pipenv sync --dev", "six==1.16"),
        (
            {
                "poetry.lock": '[[package]]\nname = "six"\nversion = "1.16"',
                "pyproject.toml": '[tool.poetry.group.test.dependencies]\nsix = "^1"',
            },
            "poetry install",
            "six==1.16",
        ),
    ],
)
def test_a_lock_file_is_read_by_its_manager_and_then_without_it(files, through_manager, without):
    first, second, *_ = guesses(files)

    assert through_manager in first.setup
    assert without in installed(second).split() and through_manager not in second.setup


@pytest.mark.parametrize(
    "files",
    [
        {"tox.ini": "[testenv\n"},
        {"tox.ini": "[testenv]\ndeps = {[testenv]deps}\ncommands = pytest 'open\nsetenv = A={env:A}"},
        {"tox.toml": "env = 1\nenv_run_base = {commands = 2, deps = [3], set_env = 4}"},
        {"noxfile.py": "def ("},
        {"hatch.toml": "[envs.test]\ntemplate = 'dev'\nscripts.test = 'test'\n[envs.dev]\ntemplate = 'test'"},
        {"pyproject.toml": "project = 1\ntool = 2\ndependency-groups = 3"},
        {".github/workflows/ci.yml": "jobs: [pytest"},
        {"Makefile": "A = $(A)\ntest:\n\t$(A)\n"},
    ],
)
def test_a_broken_file_leaves_the_plain_guess(files):
    assert PYTEST in [guess.test for guess in guesses(files)]


def test_a_given_command_gets_what_tox_installs_and_no_environment_for_nothing():
    assert "six" in guesses({"tox.ini": "[testenv]\ndeps = six\ncommands = pytest"}, test_given=True)[0].setup
    assert guesses({}, test_given=True) == []


def test_the_names_of_tox_environments():
    assert tox_factors.expand("py3{9-10}{,-a}, lint") == ["py39", "py39-a", "py310", "py310-a", "lint"]
    names = ["docs", "pypy3", "py312-dj52", "py311-djmain", "py311-dj42", "py311-dj52", "py311-lint"]
    assert tox_factors.best_first(names, 11) == ["py311-dj52", "py311-dj42", "py312-dj52", "py311-djmain"]


@pytest.mark.parametrize(
    ("reason", "arguments"),
    [
        ("could not import 'pandas': No module named 'pandas'", "-e '.[frames]'"),
        ("pandas is not installed", "-e '.[frames]'"),
        ("requires wcwidth", "--group wide"),
        ("wcwidth unavailable", "--group wide"),
        ("No module named 'yaml.cyaml'", "pyyaml"),
        ("requires Windows", None),
        ("docker is not installed", None),
    ],
)
def test_the_hint_for_a_skip_prefers_what_the_project_declares(reason, arguments):
    declared = """
        [project.optional-dependencies]
        all = ["pandas", "six"]
        frames = ["Pandas>=2"]
        [dependency-groups]
        wide = ["wcwidth"]
    """
    hint = Python().install_hint(reason, project_of({"pyproject.toml": PACKAGE + textwrap.dedent(declared)}))

    assert hint == (arguments and f"uv pip install -q --python .venv {arguments}")


@pytest.mark.parametrize(
    ("path", "text", "tool"),
    [
        ("tox.ini", "[testenv]\ncommands = pytest TEST\n[testenv:lint]\ncommands = ruff LINT", "tox"),
        ("pyproject.toml", "[tool.hatch.envs.default.scripts]\ntest = 'pytest TEST'\nlint = 'ruff LINT'", "hatch"),
        ("noxfile.py", "@session\ndef tests(s): s.run('pytest', 'TEST')\ndef lint(s): s.run('LINT')", "nox"),
    ],
)
def test_another_environment_is_a_test_setting_only_where_the_tool_itself_runs(path, text, tool):
    def differs(word, program):
        before, after = (Python().test_settings(path, one, {program}) for one in (text, text.replace(word, "other")))
        return before != after

    assert differs("TEST", "pytest") and differs("LINT", tool)
    assert not differs("LINT", "pytest")


def test_a_project_that_needs_a_later_python_gets_one():
    pyproject = f'[tool.poetry.dependencies]\npython = "^3.{MINOR + 1}"\n'

    assert f"--python '>=3.{MINOR + 1}'" in guesses({"pyproject.toml": pyproject})[0].setup


def test_pytest_is_told_of_tests_that_it_would_not_find():
    project = Project({"tests.py"}, lambda path: "def test_it(): pass")

    assert Python().guesses(project, test_given=False)[0].test == f"{PYTEST} -o 'python_files=test_*.py tests.py'"
