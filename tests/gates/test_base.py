"""Before any model is called: which commands work on the base, and what the user is told."""

import json

import pytest

from liza.languages.detection import detect
from liza.languages.javascript import JavaScript
from liza.languages.project import Project
from liza.languages.shell import Shell
from support.gates import NODE, UNITTEST, Gates, detail, kinds

UNIT = "import unittest, calc\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        {}\n"
SMALL = {"calc.py": "ONE = 1\n", "tests/test_one.py": UNIT.format("self.assertEqual(calc.ONE, 1)")}
SHELL = {"sums.sh": "twice() { echo $(($1 * 2)); }\n", "tests/test.sh": '. ./sums.sh\n[ "$(twice 2)" = 4 ]\n'}
HALF = {"sums.sh": ("", "half() { echo $(($1 / 2)); }\n"), "tests/test.sh": ("", '[ "$(half 4)" = 2 ]\n')}
RUNS_THEM = "sh -e tests/test.sh"


def test_a_base_whose_tests_do_not_load_stops_the_run_before_any_turn(project):
    project.commit(SMALL | {"tests/test_one.py": "import not_installed\n"})
    project.init("--test-cmd", UNITTEST, tasks="a")

    said = project.run(code=3).stdout

    assert "not_installed" in said and "post_worktree_cmd" in said and not project.turns()
    project.configure(require_passing_base="false")
    assert "TESTS NOT RUN: No test passes" in project.run().stdout


def test_test_files_that_no_command_runs_stop_the_run(project):
    found = Gates(project, {"tests/CalcTest.php": "<?php\n"}, sandbox="off").check("base")

    assert "tests/CalcTest.php" in detail(found, "checks-failed")


@pytest.mark.parametrize("wrong", ["false", "echo All is well"])
def test_a_guess_that_runs_no_test_gives_way_to_the_next_for_the_whole_goal(project, wrong):
    project.commit(SHELL | {"Makefile": f"test:\n\t{wrong}\ncheck:\n\t{RUNS_THEM}\n"})
    project.script("""
        def coder():
            checkpoint()
            commit({"sums.sh": "twice() { echo 5; }"})
            note("refusal", attempt("submit-for-review", TASK)["error"]["message"])
            liza("mark-blocked", TASK, "--reason", "Found out")
    """)
    project.init(tasks="a")

    said = project.run(code=3).stdout

    assert "The tests are run with `make check`" in said
    assert "`make check` exited with 2" in project.notes("refusal")[0]
    assert project.json("config", "get", "rejected_guesses") == ["shell:make-test"]


def test_when_every_guess_fails_the_first_error_is_shown_and_none_is_remembered(project):
    makefile = "test:\n\techo The first error; false\ncheck:\n\tfalse\n"

    found = Gates(project, SHELL | {"Makefile": makefile}, sandbox="off").check("base")

    first, _, others = detail(found, "checks-failed").partition("Also tried")
    assert "The first error" in first and "make-check" in others
    assert found.rejected_guesses == ()


@pytest.mark.slow
def test_a_setup_that_several_guesses_share_fails_only_once(project):
    scripts = {"test": "true && node --test", "test:unit": "node --test"}
    package = {"scripts": scripts, "dependencies": {"absent": "file:absent.tgz"}}
    gates = Gates(project, {"package.json": json.dumps(package), "a.test.js": ""}, sandbox="off")
    guesses = JavaScript().guesses(gates.checkouts.project("HEAD"), test_given=False)
    setups = {guess.setup for guess in guesses}

    refusal = detail(gates.check("base"), "checks-failed")

    assert refusal.count("Also tried") == len(setups) - 1 < len(guesses) - 1


def test_a_rejected_guess_is_tried_again_once_the_others_fail(project):
    files = SHELL | {"Makefile": f"test:\n\t{RUNS_THEM}\ncheck:\n\tfalse\n"}

    found = Gates(project, files, sandbox="off", rejected_guesses=("shell:make-test",)).check("base")

    assert not kinds(found) and found.rejected_guesses == ()


BROKEN_NODE = {"package.json": json.dumps({"scripts": {"test": "exit 1"}}), "web/app.js": "\n"}


@pytest.mark.slow
def test_a_lesser_language_whose_tests_cannot_run_is_named_and_its_code_needs_an_answer(project):
    gates = Gates(project, SMALL | BROKEN_NODE, sandbox="off")

    base = gates.check("base")
    assert not kinds(base) and "javascript" in detail(base, "tests-not-run")

    gates.configure(rejected_guesses=base.rejected_guesses)
    assert "web/app.js" in detail(gates.submit({"web/app.js": "exports.one = 1;\n"}), "untested")


@pytest.mark.slow
def test_one_languages_passes_do_not_speak_for_the_main_one(project):
    broken = {name: 'require("not-installed");\n' for name in NODE if name.startswith("test/")}

    found = Gates(project, SMALL | NODE | broken, sandbox="off").check("base")

    assert "No test passes" in detail(found, "checks-failed")


@pytest.mark.slow
def test_a_red_test_of_one_language_hides_no_failure_of_the_next(project):
    gates = Gates(project, SMALL | {"tests/test_red.py": UNIT.format("self.fail()")} | NODE, sandbox="off")

    assert "negates" in detail(gates.submit({"calc.js": ("=> -a", "=> a")}), "checks-failed")


def test_skipped_tests_reach_the_start_the_reviewer_the_closing_lines_and_the_pull_request(project):
    project.commit(SMALL | {"tests/test_big.py": UNIT.format("self.skipTest('it needs a database')")})
    project.script('def coder(): deliver({"calc.py": "ONE, TWO = 1, 2"})')
    project.init("--test-cmd", UNITTEST, tasks="a")

    start, _, end = project.run().stdout.partition("Not checked:")
    project.liza("ship")

    review = project.turns("code-reviewer")[0]["prompt"]
    pull_request = (project.root / ".liza/pull_request.md").read_text().partition("wrong or unchecked")[2]
    for text in (start, review, end, pull_request):
        assert "1 skipped: it needs a database" in text


def test_a_command_without_results_for_each_test_gets_one_retry(project):
    fails_once = f"test ! -e {project.signals}/once || {{ rm {project.signals}/once; exit 1; }}; {RUNS_THEM}"
    gates = Gates(project, SHELL, fails_once, sandbox="off")
    gates.check("base")
    project.signal("once")

    found = gates.submit(HALF)

    assert not kinds(found) and "passed when run again" in detail(found, "flaky")
    assert kinds(gates.submit({"sums.sh": ("* 2", "* 3")})) == {"checks-failed"}


def test_with_only_an_exit_code_a_red_test_is_still_run_and_seen(project):
    gates = Gates(project, SHELL, RUNS_THEM, sandbox="off")

    assert kinds(gates.submit(HALF | {"tests/test.sh": ("", '[ "$(twice 3)" = 6 ]\n')})) == {"no-red-test"}
    assert not gates.submit({"tests/test.sh": HALF["tests/test.sh"]}).findings


def test_a_red_test_that_was_not_run_is_said_to_be_presumed(project):
    gates = Gates(project, SHELL, RUNS_THEM, quick_test_cmd="true", sandbox="off")

    assert "quick_test_cmd" in detail(gates.submit(HALF), "red-test-presumed")


WEB = {
    "web/package.json": json.dumps({"scripts": {"test": "node test/run.js"}}),
    "web/one.js": "exports.one = 1;\n",
    "web/test/run.js": 'require("node:assert").equal(require("../one.js").one, 1);\n',
}
TESTED_CHANGE = {"calc.py": ("", "TWO = 2\n"), "tests/test_two.py": UNIT.format("self.assertEqual(calc.TWO, 2)")}


@pytest.mark.slow
def test_the_first_tests_of_another_language_are_run_for_the_change_that_brings_them(project):
    gates = Gates(project, SMALL, post_worktree_cmd="true", sandbox="off")

    assert not kinds(gates.submit(WEB))
    assert kinds(gates.submit(TESTED_CHANGE | {"web/one.js": "exports.one = 2;\n"})) == {"checks-failed"}
    assert kinds(gates.check("merge")) == {"checks-failed"}


def test_tests_for_which_no_command_is_detected_are_named_and_their_code_needs_an_answer(project):
    gates = Gates(project, SMALL | {"src/Calc.php": "<?php\n", "tests/CalcTest.php": "<?php\n"}, sandbox="off")

    assert "tests/CalcTest.php" in detail(gates.check("base"), "tests-not-run")
    assert "src/Calc.php" in detail(gates.submit(TESTED_CHANGE | {"src/Calc.php": "<?php }\n"}), "untested")


@pytest.mark.slow
def test_a_language_that_was_left_out_is_tried_again_at_the_next_start(project):
    gates = Gates(project, SMALL | WEB, post_worktree_cmd="true", sandbox="off")
    guesses = [part.id for part in detected(SMALL | WEB).parts if part.language == "javascript"]
    while not detected(SMALL | WEB, rejected=guesses).untested:
        guesses += [part.id for part in detected(SMALL | WEB, rejected=guesses).parts if part.language == "javascript"]
    gates.configure(rejected_guesses=tuple(guesses))

    found = gates.check("base")

    assert found.rejected_guesses == () and not found.findings


def detected(files, **options):
    return detect(Project(files, files.get), **options)


C_WITH_MAKE = {"Makefile": "test:\n\t./run\n", "a.c": "", "b.c": "", "tests/all.c": ""}
HELPER = {"scripts/test_generator.py": "def test_it(): pass\n"}
NO_TESTS_YET = {"web/package.json": json.dumps({"scripts": {"test": "vitest run"}}), "web/one.js": ""}


@pytest.mark.parametrize(
    ("files", "tested", "untested"),
    [
        (C_WITH_MAKE | HELPER, ["python", "shell"], []),
        (SMALL | WEB | {"package.json": "{}"}, ["python", "web/javascript"], []),
        (SMALL | NO_TESTS_YET, ["python"], ["web/javascript"]),  # Its runner would fail every run for lack of tests.
        (NO_TESTS_YET, ["web/javascript"], []),
        (SMALL | {"Cargo.toml": "", "src/lib.rs": ""}, ["python", "rust"], []),
        (SMALL | {"apps/api/pom.xml": "", "apps/api/A.java": "", "apps/api/ATest.java": ""}, ["python"], ["jvm"]),
        (SMALL | {"tests/fixtures/a.go": "", "tests/fixtures/a_test.go": ""}, ["python"], []),
        (SMALL | {"fast.c": "", "vendor/lib/test_lib.c": ""}, ["python"], []),
    ],
)
def test_each_language_with_tests_is_run_or_is_known_to_be_left_out(files, tested, untested):
    commands = detected(files)

    assert [part.name for part in commands.parts if part.test] == tested
    assert [part.name for part in commands.untested] == untested


MAKEFILE = """\
.PHONY: test unit docs
RUN = sh -e
export RUNNER = $(RUN)
test: unit app
unit:
# The quick ones.
\t$(RUNNER) tests/test.sh
app: a.c
\tcc a.c
docs:
\tbuild-docs
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("\t$(RUNNER)", "\t-$(RUNNER)", True),
        ("sh -e", "true", True),
        ("= $(RUN)", "= true", True),
        ("docs:", ".IGNORE:\ndocs:", True),
        ("docs:", "MAKEFLAGS += -i\ndocs:", True),
        ("quick", "fast", False),
        ("cc a.c", "cc a.c b.c", False),
        ("build-docs", "build-docs -q", False),
    ],
)
def test_all_of_a_makefile_that_decides_how_tests_run_is_compared(old, new, matters):
    before, after = (
        Shell().test_settings("Makefile", text, {"make"}) for text in (MAKEFILE, MAKEFILE.replace(old, new))
    )

    assert (before != after) == matters


def test_a_makefile_that_make_prefers_cannot_replace_the_tests_unnoticed(project):
    gates = Gates(project, SHELL | {"Makefile": f"test:\n\t{RUNS_THEM}\n"}, sandbox="off")

    assert "GNUmakefile" in detail(gates.submit({"GNUmakefile": "%:\n\ttrue\n"}), "runner-changed")


@pytest.mark.parametrize(
    ("pattern", "found"), [("test_two.py", {"runner-changed"}), ("test_none.py", {"runner-changed"}), ("test_*", set())]
)
def test_a_change_that_makes_another_command_the_detected_one_must_keep_the_tests_running(project, pattern, found):
    gates = Gates(project, SMALL, post_worktree_cmd="true", sandbox="off")
    makefile = f"test:\n\tpython3 -m unittest discover -s tests -p '{pattern}'\n"

    assert kinds(gates.submit(TESTED_CHANGE | {"Makefile": makefile})) == found


def test_a_change_that_brings_a_dependency_and_a_new_folder_gets_its_own_setup(project):
    gates = Gates(project, SMALL, sandbox="off")
    base = project.git("rev-parse", "HEAD")
    package = json.dumps({"scripts": {"test": "node --test"}})
    project.commit({"requirements.txt": "six\n", "web/package.json": package, "web/a.test.js": ""})

    commands = gates.checkouts.commands(gates.config, base, project.git("rev-parse", "HEAD"))

    assert "requirements.txt" in commands.setup


def test_one_of_the_projects_checks_that_fails_on_the_base_stops_the_run(project):
    gates = Gates(project, SMALL, UNITTEST, checks=("test -e LICENSE",), sandbox="off")

    assert "`test -e LICENSE`" in detail(gates.check("base"), "checks-failed")
    gates.configure(require_passing_base=False)
    assert not gates.check("base").findings
