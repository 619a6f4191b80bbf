"""Calibration on a project's own commits, with scripted reviewers."""

import json
import re
import sys
import textwrap

import pytest

from liza.checkouts.manager import CheckoutManager
from liza.evaluation.calibration import history_cases, withheld_tests
from liza.gates.file_change import FileChange
from liza.git.repo import Repo
from liza.languages.faults import changed, mutants
from liza.languages.faults.source import Source
from liza.languages.registry import language_of, syntax_of
from liza.model.config import Config
from support.reviewers import reviewer

TEST_COMMAND = f"{sys.executable} -B -m unittest"
OLD_TESTS = """\
import unittest

import fees


class Fees(unittest.TestCase):
    def test_base(self):
        self.assertEqual(fees.BASE, 5)
"""
NEW_TESTS = """
    def test_light(self):
        self.assertEqual(fees.fee(1), 5)

    def test_heavy(self):
        self.assertEqual(fees.fee(30), 10)
"""
FEE = '''

def fee(kilos):
    """Heavy parcels cost more."""
    if kilos in range(HEAVY):
        return BASE
    return BASE + BASE
'''


def withhold(path, before, after, *tests):
    file = FileChange(path, before, after, is_test_code=not path.startswith("src/"))
    edits = withheld_tests.edits([file], [f"{path}::{test}" for test in tests])
    return edits and withheld_tests.applied(after, edits[path])


@pytest.mark.parametrize(
    ("path", "text", "test"),
    [
        (
            "test_a.py",
            "def test_a():\n    assert f()«\n\n\n# Why.\n@parametrize('x', [1])\ndef test_ab(x):\n    assert g(x)»\n",
            "test_ab[1]",
        ),
        (
            "a.test.js",
            "describe('f', () => {\n  it('adds', () => { f() });«\n\n  it('adds two', () => { g() });»\n});\n",
            "f adds two",
        ),
        (
            "a_test.go",
            "package a\n\nfunc TestA(t *testing.T) { f() }«\n\n// Why.\nfunc TestB(t *testing.T) { g() }»\n",
            "TestB/empty",
        ),
        (
            "src/lib.rs",
            "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { f(); }«\n\n    #[test]\n    fn b() { g(); }»\n}\n",
            "tests::b",
        ),
    ],
)
def test_a_new_test_is_withheld_without_a_trace(path, text, test):
    start, _, rest = text.partition("«")
    withheld, _, end = rest.partition("»")
    assert withhold(path, None, start + withheld + end, test) == start + end


def test_an_altered_test_is_put_back_and_an_old_one_cannot_be_withheld():
    altered = f"{OLD_TESTS}        self.assertEqual(fees.HEAVY, 20)\n{NEW_TESTS}"

    assert withhold("test_fees.py", OLD_TESTS, altered, "Fees::test_base") == OLD_TESTS + NEW_TESTS
    assert withhold("test_fees.py", OLD_TESTS, OLD_TESTS + NEW_TESTS, "Fees::test_base", "Fees::test_heavy") is None


def test_a_planted_mutant_looks_like_a_slip():
    text = "def f(items):\n    if items:\n        items.pop()\n        items.sort()\n    a(); b()\n    return 1\n"
    source = Source("a.py", text, syntax_of("a.py"), language_of("a.py").faults)
    [file] = changed.changed_code([], [source])

    edits = [history_cases.as_human_mistake(mutant) for mutant in mutants.of_file(file)]

    assert {withheld_tests.applied(text, [edit]) for edit in edits if edit} == {
        text.replace("        items.pop()\n", ""),
        text.replace("        items.sort()\n", ""),
        text.replace("return 1", "return 2"),
    }


@pytest.fixture
def with_history(project):
    project.commit({"fees.py": "BASE = 5\nHEAVY = 20\n", "test_fees.py": OLD_TESTS})
    project.write({"fees.py": f"BASE = 5\nHEAVY = 20\n{FEE}", "test_fees.py": OLD_TESTS + NEW_TESTS})
    project.git("commit", "-qam", "Charge heavy parcels twice the base fee")
    return project


@pytest.mark.slow
@pytest.mark.sandboxed
def test_a_reviewer_must_find_the_mutant_and_cannot_find_the_real_commit(with_history):
    project = with_history
    real = project.git("rev-parse", "HEAD")
    source = f"""
        assert "Charge heavy parcels twice" in prompt and "def test_light" in prompt
        search = "git cat-file --batch-all-objects --batch; liza get tasks --json; liza get config"
        search += "; grep -rs test_heavy . ~ {project.root}"
        seen = prompt + subprocess.run(search, shell=True, capture_output=True, errors="replace").stdout
        assert "def test_light" in seen and "test_heavy" not in seen and {real[:8]!r} not in seen
        assert not os.path.exists("{project.root}/.git/HEAD")
        repro = "{sys.executable} -B -c 'import fees; assert fees.fee(30) == 10'"
        reject(("Heavy parcels pay too little", repro)) if subprocess.run(repro, shell=True).returncode else approve()
    """
    cli = reviewer(project.folder, textwrap.dedent(source))

    options = ("--cli", cli, "--from-history", "--commits", "2", "--test-cmd", TEST_COMMAND)
    done = project.liza("calibrate", *options, "--json")

    score = json.loads(done.stdout)["result"]
    assert re.search(r"^Made twins of \d of the 2 commits asked for\.$", done.stderr, re.MULTILINE)

    sound, planted = score["reviews"]
    assert (sound["verdict"], planted["caught_by"], score["pairs_right"]["count"]) == ("APPROVED", "repro", 1)
    assert planted["case"].startswith(real[:8])
    assert "fees.py:9 has `return BASE - BASE`" in planted["defect"] and "test_heavy" in planted["defect"]
    assert score["left_out"] == {"short_message": 1, "no_parent": 1}
    assert project.git("status", "--porcelain") == ""
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.mark.slow
def test_no_mutant_is_tried_on_a_commit_with_a_single_test(with_history):
    project = with_history
    one_test = "\n    def test_discount(self):\n        self.assertEqual(fees.discount(1), 5)\n"
    code = (project.root / "fees.py").read_text() + FEE.replace("fee(", "discount(")
    project.write({"fees.py": code, "test_fees.py": OLD_TESTS + NEW_TESTS + one_test})
    project.git("commit", "-qam", "Give a discount by weight")
    checkouts, told = CheckoutManager(Repo(project.root)), []

    made = history_cases.make(checkouts, Config(test_cmd=TEST_COMMAND), [], 1, told.append)

    assert made.left_out == {"nothing_to_withhold": 1}
    assert "makes no twins: it adds or alters 1 test" in told[1]
    assert [line.split()[0] for line in told[2:4]] == ["Running", "Trying"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("new_tests", "why"),
    [
        (NEW_TESTS.replace("fee(30), 10", "fee(2), 5"), "of 2 mutants, 1 failed no test; 1 failed every test"),
        (f"{NEW_TESTS}\n    def test_free(self):\n        assert not fees.fee(0)\n", "refuse the commit itself"),
    ],
)
def test_it_says_why_no_mutant_of_a_commit_could_be_planted(with_history, new_tests, why):
    project = with_history
    project.write({"test_fees.py": OLD_TESTS + new_tests})
    project.git("commit", "-qa", "--amend", "--no-edit")
    checkouts, told = CheckoutManager(Repo(project.root)), []

    made = history_cases.make(checkouts, Config(test_cmd=TEST_COMMAND), [], 1, told.append)

    assert not made.twins and why in told[-1]


def test_a_history_without_twins_is_refused_with_the_reasons(project):
    error = project.refused("calibrate", "--cli", project.cli, "--from-history", "--set", "sandbox=off")
    assert error["details"]["left_out"] == {"no_parent": 1}


@pytest.mark.parametrize("options", [["--commits", "3"], ["--test-cmd", "true"], ["--from-history", "--case", "bills"]])
def test_options_of_the_other_source_are_refused(project, options):
    assert "--from-history" in project.refused("calibrate", "--cli", project.cli, *options, code=2)["message"]
