"""Choosing past commits, and repositories that end before one."""

import shlex
import sys

import pytest

from liza.checkouts.manager import CheckoutManager
from liza.evaluation import commit_messages, history, past_repository
from liza.evaluation.history import LeftOut, PastCommit, Reason, Selection
from liza.gates.results import Result
from liza.git.repo import Repo
from liza.model.config import Config

PAST = PastCommit(commit="c", parent="p", message="m", code=("a.py",), tests=("test_a.py",))
NEW, OLD = "test_a.py::new", "test_b.py::old"


def commit(project, message, files):
    project.write(files)
    project.git("add", "-A")
    project.git("commit", "-q", "-m", message)
    return project.git("rev-parse", "HEAD")


def unit_test(expression):
    return f"import unittest, calc\nclass T(unittest.TestCase):\n    def test(self):\n        assert {expression}\n"


def run(outcomes):
    return Result("test", int("failed" in outcomes.values()), runners=("pytest",), tests=outcomes)


@pytest.mark.parametrize(
    ("message", "enough"),
    [
        ("Return expired items from expire()", True),
        ("Fix #12\n\nA negative size raises ValueError.", True),
        ("修复缓存过期时的计数错误", True),
        ("Fix #123", False),
        ("Address review comments and fix tests", False),
        ("Fix the bug in https://example.com/issues/4 (PROJ-12)", False),
        ("wip\n\nSigned-off-by: Ada King Lovelace <ada@example.com>", False),
    ],
)
def test_a_message_must_say_what_to_do(message, enough):
    assert commit_messages.says_enough(commit_messages.without_trailers(message)) == enough


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (("failed", "passed"), ("passed", "passed"), Reason.FLAKY),
        (("failed", "failed"), ("passed", "failed"), Reason.FLAKY),
        (("failed", "failed"), ("failed", "failed"), Reason.FAILS_AFTER),
        (("passed", "passed"), ("passed", "passed"), Reason.PASSES_BEFORE),
    ],
)
def test_a_test_must_fail_twice_and_pass_twice(before, after, reason):
    runs = ([run({NEW: outcome, OLD: "passed"}) for outcome in side] for side in (before, after))
    assert history.compare(PAST, *runs) == LeftOut("c", reason)


def test_only_steady_tests_outside_the_answer_are_required():
    before = run({"test_a.py": "failed", OLD: "passed", "test_b.py::flaky": "passed"})
    green = {NEW: "passed", OLD: "passed", "a.py::doctest": "passed"}
    after = [run(green | {"test_b.py::flaky": outcome}) for outcome in ("passed", "failed")]
    found = history.compare(PAST, [before, before], after)
    assert (found.turned_green, found.stayed_green) == ((NEW,), (OLD,))


@pytest.mark.slow
def test_each_commit_is_chosen_or_counted_with_its_reason(project):
    commit(project, "Start", {"calc.py": "one = 1\n", "test_one.py": unit_test("calc.one")})
    files = {"calc.py": "one, two = 1, 2\n", "test_two.py": unit_test("calc.two == 2")}
    good = commit(project, "Give the calculator a constant two", files)
    commit(project, "Write the constants apart", {"calc.py": "one = 1\ntwo = 2\n"})
    commit(project, "Test the sum of constants", {"test_sum.py": unit_test("calc.one + calc.two == 3")})
    files = {"calc.py": "one = 1\ntwo = one + one\n", "test_more.py": unit_test("calc.two > 1")}
    tip = commit(project, "Derive two from the constant one", files)
    config = Config(test_cmd=f"{shlex.quote(sys.executable)} -B -m unittest")
    checkouts = CheckoutManager(Repo(project.root))

    selection = history.choose(checkouts, config, tip, 5)

    [chosen] = selection.chosen
    assert (chosen.commit, chosen.code, chosen.tests) == (good, ("calc.py",), ("test_two.py",))
    assert [test.partition("::")[0] for test in (*chosen.turned_green, *chosen.stayed_green)] == [
        "test_two.py",
        "test_one.py",
    ]
    reasons = (Reason.PASSES_BEFORE, Reason.NO_CODE, Reason.NO_TESTS, Reason.SHORT_MESSAGE, Reason.NO_PARENT)
    assert selection.counts == dict.fromkeys(reasons, 1)
    tried = []
    again = history.choose(
        checkouts, config, tip, 5, earlier=selection, before_testing=lambda *args: tried.append(args)
    )
    assert (again, tried) == (selection, [])


def test_the_oldest_commit_of_a_shallow_clone_is_read_again(project):
    tip = commit(project, "Write the manual", {"manual.md": "Text\n"})
    while_shallow = Selection(left_out=(LeftOut(tip, Reason.NO_PARENT),))

    selection = history.choose(CheckoutManager(Repo(project.root)), Config(), tip, 1, earlier=while_shallow)

    assert selection.left_out[0] == LeftOut(tip, Reason.NO_CODE)


def test_an_answer_keeps_only_the_test_files_that_its_build_names(project):
    parent = commit(project, "Start", {"CMakeLists.txt": "project(calc)\n", "tests/add.c": "old"})
    real = commit(project, "Real", {"tests/add.c": "real", "tests/both.c": "real"})
    past, repo = PastCommit(commit=real, parent=parent, message="m", code=(), tests=()), Repo(project.root)
    answer = dict.fromkeys(("tests/add.c", "tests/both.c", "tests/own.c", "tests/stray.c"), "answer")
    answer["CMakeLists.txt"] = "project(calc)\nadd_executable(t tests/own.c tests/both.c)\n"

    mixed = history.with_tests_of(repo, past, repo.commit(repo.tree_with_texts(parent, answer), [parent], "Answer"))

    tests = {path: repo.read(mixed, path) for path in repo.files(mixed) if path.startswith("tests/")}
    assert tests == {"tests/add.c": "real", "tests/both.c": "real", "tests/own.c": "answer"}


@pytest.mark.parametrize("clone", [(), ("--depth=2",), ("--filter=blob:none",)])
def test_a_repository_at_a_commit_has_no_later_object(project, tmp_path, clone):
    parent = commit(project, "Start", {"calc.py": "one = 1\n"})
    project.git("tag", "-a", "v1", "-m", "Next comes the answer")
    commit(project, "The answer", {"calc.py": "two = 2\n"})
    project.git("tag", "v2")
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *clone, f"file://{project.root}", str(tmp_path / "clone"))

    repo = past_repository.create(Repo(tmp_path / "clone"), parent, tmp_path / "past")

    objects = repo.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    assert set(objects) == set(repo.git("rev-list", "--objects", "--no-object-names", parent).split())
    assert repo.refs("refs") == {"refs/heads/main": parent, "refs/tags/v1": parent}
    assert (repo.root / "calc.py").read_text() == "one = 1\n"
    assert not (repo.git_dir / "objects/info/alternates").exists()
    assert not repo.git("remote")
