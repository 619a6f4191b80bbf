"""Before any model is called: which commands work on the base, and what the user is told."""

import json

import pytest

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
    pull_request = (project.root / ".liza/pull_request.md").read_text().partition("## Not checked")[2]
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
