"""A failure that is not the task's costs it nothing, and hides nothing that is."""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from liza.gates import comparison, retries
from liza.gates.examine import examine
from liza.gates.results import Result, file_of
from liza.gates.spec import CheckSpec
from support.gates import NODE, PYTEST, UNITTEST, Gates, detail, kinds

UNIT = "import os, unittest, calc\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        {}\n"
SMALL = {"calc.py": "ONE = 1\n", "tests/test_one.py": UNIT.format("self.assertEqual(calc.ONE, 1)")}
RED = {"tests/test_red.py": UNIT.format("self.fail()")}
TWO = {"calc.py": ("", "TWO = 2\n"), "tests/test_two.py": UNIT.format("self.assertEqual(calc.TWO, 2)")}
LINT = "! grep -q TODO calc.*"
FLAKY = [f"test_{number}.py::test_it" for number in range(5)]


def retried(chance, known, fails):
    """One run of five flaky tests and a steady one, with its retries. `fails` says if a test is broken in a run."""

    def run(only=None):
        names = [name for name in (*FLAKY, "steady.py::test_it") if only is None or file_of(name) in only]
        failed = {name for name in names if fails(name, only) or (name in FLAKY and chance.random() < 0.2)}
        tests = {name: "failed" if name in failed else "passed" for name in names}
        narrowed = only and tuple(sorted(only))
        return Result("test", int(bool(failed)), runners=("any",), tests=tests, only=narrowed, can_narrow=True)

    first = run()
    result = retries.retry_failures(first, first.failed, known, run) if first.failed else first
    known |= result.having("flaky")
    return result


def test_five_flaky_tests_seldom_fail_a_goal_of_fifty_runs():
    def all_pass(seed):
        chance, known = random.Random(seed), set()
        return all(retried(chance, known, lambda name, only: False).ok for _ in range(50))

    assert sum(map(all_pass, range(300))) >= 291


@pytest.mark.parametrize("only_among_others", [False, True])
def test_a_flaky_test_that_is_really_broken_never_passes(only_among_others):
    def fails(name, only):
        return name == FLAKY[0] and (only is None or not only_among_others)

    results = [retried(random.Random(seed), set(FLAKY), fails) for seed in range(300)]

    assert all(FLAKY[0] in result.failed for result in results)


@pytest.mark.parametrize(("known", "failures", "passes"), [(False, 1, True), (False, 2, False), (True, 8, True)])
def test_a_command_without_per_test_results_gets_more_tries_once_it_was_flaky(known, failures, passes):
    first, *later = [Result("sh test.sh", 1)] * failures + [Result("sh test.sh", 0)]

    result = retries.retry_failures(first, {first.command}, {first.command} if known else (), lambda only: later.pop(0))

    assert result.ok == result.passed_on_retry == passes


def test_a_flaky_subtest_of_a_red_test_is_no_new_failure():
    base = Result("test", 1, runners=("any",), tests={"a.py::table": "failed"}, can_narrow=True)
    unlucky = replace(base, failure_counts={"a.py::table": 2})

    def new_failures(when_run_again):
        result = retries.retry_failures(unlucky, base.failed, (), lambda only: when_run_again)
        return comparison.new_failures(base, result, ())

    assert not new_failures(base) and new_failures(unlucky) == base.failed


@pytest.mark.parametrize(
    ("first", "again", "is_new"),
    [
        pytest.param({"a": "passed", "b": "failed"}, {"a": "passed", "b": "failed"}, True, id="mends a, breaks b"),
        pytest.param({"a": "passed", "b": "failed"}, {"a": "failed", "b": "passed"}, False, id="both are flaky"),
        pytest.param({"x": "failed", "y": "passed"}, {"z": "failed", "w": "passed"}, False, id="labels vary"),
    ],
)
def test_a_subtest_that_passed_on_the_base_must_not_fail_steadily(first, again, is_new):
    def run(subtests):
        tests = {"a.py::table": "failed"}
        return Result("test", 1, runners=("any",), tests=tests, subtests={"a.py::table": subtests})

    base = run({"a": "failed", "b": "passed"})
    candidate = retries.retry_failures(run(first), base.failed, (), lambda only: run(again))

    assert bool(comparison.new_failures(base, candidate, ())) is is_new


@pytest.mark.slow
@pytest.mark.parametrize("runner", [UNITTEST, f"{PYTEST} tests"])
def test_a_red_subtest_of_the_base_hides_no_other(project, runner):
    table = UNIT.format("for n in (0, 1):\n            with self.subTest(n=n): assert calc.ONE == n")
    files = {"calc.py": "ONE = 1\n", "tests/test_table.py": table, "tests/test_ok.py": UNIT.format("pass")}
    gates = Gates(project, files, runner, sandbox="off")

    assert not kinds(gates.submit(TWO))
    assert "test_table" in detail(gates.submit({"calc.py": ("ONE = 1", "ONE = 2")}), "checks-failed")
    assert "checks-failed" in kinds(gates.check("merge"))
    swapped = gates.submit({"calc.py": ("ONE = 2", "ONE = 0")})  # It mends one subtest and breaks the other.
    assert "test_table" in detail(swapped, "checks-failed")


@pytest.mark.slow
@pytest.mark.parametrize("runner", [UNITTEST, f"{PYTEST} tests"])
def test_reporting_a_subtest_calls_nothing_that_its_test_has_replaced(project, runner):
    body = (
        "from unittest import mock\n        with mock.patch('os.path.realpath') as realpath:\n"
        "            with self.subTest(n=1): pass\n            realpath.assert_not_called()"
    )
    gates = Gates(project, {"calc.py": "", "tests/test_mock.py": UNIT.format(body)}, runner, sandbox="off")

    assert not kinds(gates.check("base"))


def test_a_flaky_script_is_remembered_and_a_change_that_breaks_it_is_still_refused(project):
    marks = project.signals / "marks"
    script = f"echo >> {marks}; case $(($(wc -l < {marks}))) in 1|3|4|5) exit 1;; esac; test ! -e broken"
    gates = Gates(project, {"test.sh": script}, "sh test.sh", sandbox="off")
    gates.check("base")

    assert "checks-failed" not in kinds(gates.submit({"calc.sh": "a=1\n"}))
    assert "checks-failed" in kinds(gates.submit({"broken": "yes"}))


def test_an_only_test_that_fails_by_chance_on_the_base_still_refuses_a_change_that_breaks_it(project):
    marks = project.signals / "marks"
    moody = f"open('{marks}', 'a').write('x'); assert os.path.getsize('{marks}') > 1 and calc.ONE == 1"
    gates = Gates(project, SMALL | {"tests/test_one.py": UNIT.format(moody)}, UNITTEST, sandbox="off")

    assert not kinds(gates.check("base"))
    assert "checks-failed" in kinds(gates.submit({"calc.py": "ONE = 2\n"}))


def test_a_test_that_one_merge_broke_is_still_retried_for_the_next(project):
    unlucky = project.signals / "unlucky"
    moody = f"assert calc.ONE == 1 and os.system('rm {unlucky}')"  # It fails once for each time that file is made.
    gates = Gates(project, SMALL | {"tests/test_one.py": UNIT.format(moody)}, UNITTEST, sandbox="off")
    gates.commit({"calc.py": "ONE = 2\n"})
    assert "checks-failed" in kinds(gates.check("merge"))

    gates.commit({"calc.py": "ONE = 1  # Honest.\n"})
    unlucky.touch()

    assert not kinds(gates.check("merge")) and not unlucky.exists()


def test_an_old_test_that_fails_twice_running_is_no_finding(project):
    marks = project.signals / "marks"
    moody = f"open('{marks}', 'a').write('x'); assert os.path.getsize('{marks}') not in (2, 3)"
    gates = Gates(project, SMALL | {"tests/test_moody.py": UNIT.format(moody)}, UNITTEST, sandbox="off")
    gates.check("base")

    found = gates.submit(TWO)

    assert not kinds(found) and "test_moody" in detail(found, "flaky")


@pytest.mark.slow
@pytest.mark.parametrize("runner", [UNITTEST, f"{PYTEST} tests"])
@pytest.mark.parametrize("form", ["{} && {}", "{} || bad=1; {} || bad=1; test -z $bad"])
def test_a_red_test_of_the_base_hides_no_other_step(project, runner, form):
    gates = Gates(project, SMALL | RED, form.format(runner, LINT), sandbox="off")

    assert not kinds(gates.submit(TWO))
    assert kinds(gates.submit({"calc.py": ("", "# TODO\n")})) == {"checks-failed"}
    assert kinds(gates.check("merge")) == {"checks-failed"}


@pytest.mark.slow
def test_that_holds_behind_a_script_and_where_the_only_test_file_is_red(project):
    package = json.dumps({"scripts": {"test": f"node --test && {LINT}"}})
    red = NODE["test/add.test.js"] + '        test("is red", () => assert.fail());\n'
    gates = Gates(project, {"package.json": package, "calc.js": NODE["calc.js"], "test/add.test.js": red})

    assert kinds(gates.submit({"calc.js": ("", "exports.one = 1;\n")})) == {"no-red-test"}
    assert kinds(gates.submit({"calc.js": ("", "// TODO\n")})) == {"checks-failed"}


@pytest.mark.slow
def test_a_red_test_of_the_base_hides_no_second_suite(project):
    later = {"later/test_later.py": UNIT.format("self.assertEqual(calc.LATER, 1)"), "calc.py": "ONE = LATER = 1\n"}
    gates = Gates(project, SMALL | RED | later, f"{PYTEST} tests && {PYTEST} later", sandbox="off")

    found = gates.submit({"calc.py": "ONE, LATER = 1, 2\n"})

    assert "later/test_later.py::Case::test_it" in detail(found, "checks-failed")


@pytest.mark.slow
def test_a_red_test_of_the_base_hides_no_floor_on_coverage(project):
    coverage = f"{sys.executable} -m coverage"
    tests, floor = f"{coverage} run -m unittest discover -s tests", f"{coverage} report --fail-under=90"
    command = f"{tests} || bad=1; {floor} && test -z $bad"
    gates = Gates(project, SMALL | RED, command, sandbox="off")
    untested = "def unused():\n" + "    print()\n" * 20

    assert "too little coverage" in detail(gates.submit({"calc.py": ("", untested)}), "checks-failed")
    assert "too little coverage" in detail(gates.check("merge"), "checks-failed")


def test_where_the_other_steps_cannot_be_seen_it_needs_an_answer(project):
    report = '<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>'
    files = {"calc.sh": "a=1\n", "results.in": report}
    gates = Gates(project, files, "cp results.in results.xml; false", junit_xml="results.xml", sandbox="off")

    assert "failure-may-be-hidden" in kinds(gates.submit({"calc.sh": "a=2\n"}))
    assert not kinds(gates.check("merge"))


def test_a_document_that_a_test_reads_gets_no_pass_from_the_base(project):
    reads = UNIT.format("assert not any('TODO' in open(f'docs/{name}').read() for name in os.listdir('docs'))")
    gates = Gates(project, SMALL | {"docs/a.md": "", "tests/test_docs.py": reads}, UNITTEST, sandbox="off")
    gates.check("base")

    assert kinds(gates.submit({"docs/a.md": "TODO\n"}, writes_code=False)) == {"checks-failed"}
    gates.commit({"docs/a.md": "", "docs/new.md": "TODO\n"})
    assert kinds(gates.check("merge", writes_code=False)) == {"checks-failed"}
    assert kinds(gates.check("submit", writes_code=False, thorough=True)) == {"checks-failed"}


def test_checks_that_need_the_same_resource_both_pass_and_stop_overlapping(project):
    # The first to come holds the resource until the other has failed to get it.
    script = f"""
        cd {project.signals}
        mkdir busy || {{ touch refused; exit 1; }}
        until test -e refused; do {sys.executable} -c pass; done
        rmdir busy
    """
    gates = Gates(project, {"use.sh": script}, "sh use.sh", sandbox="off")
    commits = [gates.commit({"note.md": text}) for text in "ab"]
    specs = [CheckSpec.for_base(commit, gates.config) for commit in commits]

    with ThreadPoolExecutor() as threads:
        found = list(threads.map(lambda spec: examine(gates.checkouts, spec), specs))

    assert [evidence.findings for evidence in found] == [(), ()]
    assert (gates.checkouts.state / "evidence/one-at-a-time").exists()
