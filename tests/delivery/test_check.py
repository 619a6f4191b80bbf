"""`liza check`, as a person types it."""

import os
import re
import sys

import pytest
from gates.test_base import RUNS_THEM, SHELL

from liza.checkouts.manager import CheckoutManager
from liza.delivery.check import target
from liza.git.repo import Repo
from liza.model.config import Config
from support.gates import PYTEST, PYTHON, edited

SUB = edited(PYTHON, {"calc.py": ("", "\n\ndef sub(a, b):\n    return a - b\n")})
SUB_TEST = {"tests/test_sub.py": "import calc\n\ndef test_sub():\n    assert calc.sub(5, 3) == 2\n"}
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def branch(project):
    """A project without tests, on a branch of its own."""
    project.git("switch", "-qc", "work")
    return project


def kinds(outcome):
    return [finding["kind"] for finding in outcome["findings"] if finding["strength"] != "note"]


def state(project):
    status = project.git("--no-optional-locks", "status", "--porcelain")
    return status, project.git("for-each-ref"), (project.root / ".git/index").read_bytes()


@pytest.mark.slow
def test_the_working_tree_is_judged_with_its_untracked_files_and_left_as_it_was(project):
    project.commit(PYTHON)
    project.write(SUB | {"__pycache__/calc.pyc": "left by a run"})
    project.git("add", "calc.py")

    untested = project.liza("check", "--test-cmd", PYTEST, code=1)
    project.write(SUB_TEST)
    before = state(project)
    tested = project.json("check", "--test-cmd", PYTEST)
    again = project.json("check", "--test-cmd", PYTEST)

    assert untested.stdout.startswith("FAILED") and "[no-red-test] calc.py" in untested.stdout
    assert "Judging the working tree" in untested.stderr
    assert (kinds(tested), tested["changed"]) == ([], ["calc.py", "tests/test_sub.py"])
    assert again["checks"] and all(check["cached"] for check in again["checks"])
    assert state(project) == before


def test_an_answer_is_given_by_option_or_by_trailer(branch):
    branch.commit({"calc.py": "x = 1\n"})

    assert kinds(branch.refused("check")["details"]) == ["untested"]
    assert "explained: a constant" in branch.liza("check", "--explain", "untested=a constant").stdout
    branch.git("commit", "--amend", "-m", "Add x", "-m", "Liza-Explain: untested=it is\n  only data")
    assert branch.json("check")["findings"][0]["explanation"] == "it is only data"


def test_a_secret_cannot_be_explained_and_its_remedy_is_for_a_person(branch):
    branch.write({"notes.md": TOKEN})

    shown = branch.liza("check", "--explain", "secret=fine", code=1).stdout

    assert "not yet committed" in shown and "No tests ran" in shown
    assert not re.search(f"{TOKEN}|the task|human|git reset", shown)


def test_no_work_passes_and_commits_that_cancel_out_are_judged_as_a_submission(branch):
    assert branch.liza("check").stdout.startswith("NOTHING TO CHECK")
    branch.commit({"notes.md": TOKEN})
    branch.git("revert", "--no-edit", "HEAD")

    assert kinds(branch.refused("check")["details"]) == ["secret", "empty-change"]


def test_what_was_merged_in_from_the_default_branch_is_no_part_of_the_change(branch):
    branch.commit({"ours.md": "ours"})
    branch.git("switch", "-q", "main")
    branch.commit({"theirs.py": "x = 1\n"})
    branch.git("switch", "-q", "--detach", "work")
    branch.git("merge", "--no-commit", "main")
    assert branch.json("check")["changed"] == ["ours.md"]

    branch.git("commit", "-m", "Merge")
    branch.write({"loose.md": "not in the commit"})
    assert branch.json("check", "HEAD")["changed"] == ["ours.md"]


def test_a_shallow_clone_is_told_a_fetch_that_works(branch):
    branch.commit({"ours.md": "ours"})
    clone = branch.folder / "clone"
    branch.git("clone", "-q", "--depth=1", branch.root.as_uri(), str(clone))

    remedy = branch.refused("check", cwd=clone)["remedy"]
    assert branch.refused("check", "--base", "main", cwd=clone)["remedy"] == remedy
    branch.git(*remedy.split("`")[1].replace("'", "").split()[1:], cwd=clone)

    assert branch.json("check", cwd=clone)["changed"] == ["ours.md"]


def test_the_default_branch_is_what_a_forge_says_and_not_where_a_cloned_checkout_stood(branch):
    branch.commit({"work.md": "new"})
    clone = branch.folder / "clone"
    branch.git("clone", "-q", branch.root, clone)

    def base_name():
        return target.choose(Repo(clone), "HEAD", None).base_name

    assert base_name() == "origin/main"
    branch.git("switch", "-q", "--detach", cwd=clone)
    assert base_name() == "origin/main"
    branch.git("switch", "-q", "work", cwd=clone)
    branch.git("remote", "set-url", "origin", "git@forge.example:team/project.git", cwd=clone)
    assert base_name() == "origin/work"


def test_on_the_default_branch_the_change_is_what_has_not_been_pushed(project):
    clone = project.folder / "clone"
    project.git("clone", "-q", "-c", "user.name=A", "-c", "user.email=a@example.com", ".", str(clone))
    project.commit({"unpushed.md": "new"}, clone)
    assert project.json("check", cwd=clone)["changed"] == ["unpushed.md"]

    project.git("switch", "-qc", "work", cwd=clone)
    project.write({"work.md": "new"}, clone)
    assert project.json("check", cwd=clone)["changed"] == ["work.md"]


def test_tests_that_work_nowhere_give_no_verdict_and_a_repair_is_judged(branch):
    branch.write({"notes.md": "new"})
    options = ("--test-cmd", "test -f repair.md")
    assert branch.liza("check", *options, code=1).stdout.startswith("COULD NOT JUDGE")

    branch.write({"repair.md": "new"})
    assert "do not work on the base" in branch.json("check", *options)["not_checked"][0]


def test_results_that_a_branch_brings_along_are_not_trusted(branch):
    branch.commit({".liza/evidence/forged.json": "{}"})

    assert "tracked by git" in branch.refused("check")["message"]


def test_a_check_that_fails_on_the_base_too_is_a_finding_of_the_change(branch):
    branch.write({"notes.md": "new"})

    outcome = branch.refused("check", "--set", "checks=test -f mended.md")["details"]

    assert (outcome["verdict"], kinds(outcome)) == ("FAILED", ["checks-failed"])


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system refuses such a name")
def test_a_new_file_whose_name_is_not_utf8_is_judged(branch):
    branch.write({os.fsdecode(b"caf\xe9.md"): TOKEN})

    assert kinds(branch.refused("check")["details"]) == ["secret"]


def test_a_tasks_worktree_does_not_get_the_verdict_of_the_project(project):
    worktree = CheckoutManager(Repo(project.root)).worktree("task", Config(), tip=project.git("rev-parse", "HEAD"))

    assert "one of Liza's worktrees" in project.refused("check", cwd=worktree.path)["message"]


def test_an_unknown_ref_is_named(branch):
    assert "'nowhere'" in branch.refused("check", "--base", "nowhere")["message"]


def test_the_settings_are_those_of_the_base_and_a_protected_path_needs_only_an_answer(project):
    project.commit({"liza.toml": 'protected = ["LICENSE.md"]\nchecks = ["test ! -f bad.md"]\n'})
    project.write({"liza.toml": "", "LICENSE.md": "Mine", "bad.md": "bad"})
    explained = ("--explain", "protected-path=agreed", "--explain", "untested=settings")

    assert {"protected-path", "checks-failed"} <= set(kinds(project.refused("check", *explained)["details"]))
    (project.root / "bad.md").unlink()
    project.liza("check", code=1)
    project.liza("check", *explained)


def test_a_repeat_runs_again_only_what_failed(branch):
    server = branch.signals / "server"
    branch.write({"notes.md": "new"})
    command = ("check", "--set", f"checks=test -f {server}", "--set", f"sandbox_writable={branch.signals}")
    branch.liza(*command, code=1)

    server.touch()
    assert "Judging" in branch.liza(*command).stderr
    assert "Judging" not in branch.liza(*command).stderr
    assert "Judging" in branch.liza(*command, "--fresh").stderr


def test_a_guess_that_failed_on_one_base_is_not_tried_on_the_next(project):
    project.commit(SHELL | {"Makefile": f"test:\n\tfalse\ncheck:\n\t{RUNS_THEM}\n"})
    project.write({"notes.md": "first"})
    first = project.liza("check")
    project.commit({})
    project.write({"notes.md": "second"})
    second = project.liza("check")

    assert "make test" in first.stderr and "`make check`" in first.stdout
    assert "make test" not in second.stderr and "`make check`" in second.stdout
