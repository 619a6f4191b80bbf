"""`--acceptance DIR`."""

import pytest

from liza.gates import acceptance
from liza.gates.results import Result
from support.gates import PYTEST, PYTHON

HIDDEN = """
    from calc import half

    def test_odd_numbers():
        only_the_owner_knows = 3
        assert half(only_the_owner_knows) == 1.5
"""
CODER = """
    def coder():
        searched = sh("grep -rls only_the_owner_knows ~ {root} {hidden} . || true")
        in_git = sh("git cat-file --batch-all-objects --batch | grep -ac only_the_owner_knows || true")
        note("found", [searched, in_git])
        operator = "/" if TASK in {fixes_it} else "//"
        deliver({{"calc.py": sh("git show integration:calc.py") + f"\\ndef half(a):\\n    return a {{operator}} 2\\n"}})
"""


def start(project, *, fixes_it, code):
    hidden = project.home / "hidden"
    project.write({"test_half.py": HIDDEN}, hidden)
    project.commit(PYTHON)
    project.script("")
    # The words that it looks for are put together, so that it does not find its own script or transcript.
    source = CODER.format(root=project.root, hidden=hidden, fixes_it=fixes_it)
    project.script(source.replace("only_the_owner_knows", "only_the_''owner_knows"))
    project.init("--entry-point", "task", "--test-cmd", f"{PYTEST} tests", "--acceptance", hidden, proof="off")
    return project.run(code=code).stdout


@pytest.mark.slow
@pytest.mark.sandboxed
def test_a_failure_goes_back_with_its_message_and_no_agent_can_find_its_source(project):
    said = start(project, fixes_it=["acceptance-fix-1"], code=0)

    [fix] = project.turns("coder", "acceptance-fix-1")
    assert "test_half.py::test_odd_numbers: assert 1 == 1.5" in fix["prompt"]
    assert not any("only_the_owner_knows" in turn["prompt"] for turn in project.turns())
    assert project.notes("found") == [["", "0"], ["", "0"]]
    assert "Your hidden tests: 1 test passed." in said
    assert "tests/test_half.py" not in project.landed_files()


@pytest.mark.slow
def test_after_two_fixes_the_owner_is_needed_and_a_corrected_test_ends_the_goal(project):
    said = start(project, fixes_it=[], code=3)

    assert [turn["task"] for turn in project.turns("coder")] == ["code-1", "acceptance-fix-1", "acceptance-fix-2"]
    assert "Your hidden tests still fail" in said and "test_odd_numbers" in said

    project.write({"test_half.py": HIDDEN.replace("1.5", "1")}, project.home / "hidden")
    project.run()
    assert len(project.turns("coder")) == 3


def test_a_folder_that_is_missing_or_committed_is_refused(project):
    project.commit({"checks/test_a.py": ""})

    assert "is not a folder" in project.refused("init", "Build it", "--acceptance", "nowhere")["message"]
    assert "is committed" in project.refused("init", "Build it", "--acceptance", "checks")["message"]


def judged(code, tests, reasons=None, runners=("node",)):
    result = Result("run", code, runners=runners, tests=tests, reasons=reasons or {})
    return acceptance.judge("abc", result, {"a.test.js": "test('x', () => {\n  assert.ok(price(3)  === 12);\n});"})


def test_a_message_loses_the_lines_that_it_quotes():
    found = judged(1, {"a.test.js::x": "failed"}, {"a.test.js::x": "It was falsy: assert.ok(price(3) === 12)"})
    assert found.failures == ("a.test.js::x: It was falsy: (a line of the test)",)


@pytest.mark.parametrize("tests", [{"other.test.js::y": "passed"}, {"a.test.js::x": "skipped"}])
def test_hidden_tests_that_did_not_run_do_not_pass(tests):
    assert "passed no test" in judged(0, tests).problem


def test_a_failure_of_the_projects_own_tests_is_not_blamed_on_the_hidden_ones():
    found = judged(1, {"a.test.js::x": "passed", "other.test.js::y": "failed"})
    assert found.ok and found.passed == 1
