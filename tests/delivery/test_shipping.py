"""Taking the user's commits in, and making a branch to publish."""

import shlex
import sys

import pytest

from liza.board import events
from liza.landing import human_commits
from liza.operations.goal import branch
from liza.operations.workspace import Workspace
from support.gates import UNITTEST
from support.project import wait_until

# Red once both files exist, or `bad` does.
TESTS = "test ! -e bad && ! { test -e mine.txt && test -e clash.txt; }"
PLANNER = """
    def code_planner():
        checkpoint()
        commit({"specs/plan.md": "# Plan\\n"})
        output({"desc": "Greet the user"})
        submit()
"""


def test_sync_merges_the_users_branch_once_and_only_if_it_passes(project):
    project.init("--test-cmd", TESTS, tasks=["a"])
    project.commit({"mine.txt": "mine\n"})

    assert project.json("sync")["moved"]
    assert not project.json("sync")["moved"]
    tip = project.git("rev-parse", "integration")
    project.commit({"bad": ""})

    assert project.refused("sync")["code"] == "gate_refused"
    assert project.refused("sync", "nowhere")["code"] == "not_found"
    assert project.git("rev-parse", "integration") == tip and project.landed("mine.txt") == "mine"


def test_a_sync_that_dies_after_moving_the_branch_is_still_the_humans(project, monkeypatch):
    project.init()
    project.commit({"mine.txt": "mine\n"})
    workspace = Workspace(project.root)
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(branch, "_record", lambda *_: sys.exit())
        human_commits.sync(workspace, "main", "ada")

    branch.watch(workspace, agents_could_move_it=True)

    assert [event.agent for event in workspace.board.events(events.HumanCommit, events.SprintCheckpoint)] == ["ada"]
    assert workspace.board.goal.tip == project.git("rev-parse", "main")


@pytest.mark.slow
def test_sync_lands_beside_a_run_without_looking_like_a_foreign_move(project):
    project.script("""
        def code_reviewer():
            note("reviewing"), wait_for("synced"), approve()
    """)
    project.init("--sandbox", "off", tasks=["a"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("reviewing"))
    project.commit({"mine.txt": "mine\n"})

    project.liza("sync")
    project.signal("synced")

    assert run.wait(90) == 0, run.output()
    assert project.landed_files() >= {"a.txt", "mine.txt"}


@pytest.mark.slow
def test_a_conflict_becomes_a_task_and_then_the_work_can_be_shipped(project):
    project.script("""
        def coder():
            if TASK != "a":
                note("conflict", Path("a.txt").read_text())
            deliver({"a.txt": "agent\\n" if TASK == "a" else "both\\n"})
    """)
    project.init(tasks=["a"])
    project.run()
    project.commit({"a.txt": "human\n"})
    assert "liza sync" in project.refused("ship")["remedy"]

    task = project.json("sync")["task_id"]
    assert project.json("sync")["task_id"] == task and project.landed("a.txt") == "agent"
    project.run()

    assert all(word in project.notes("conflict")[0] for word in ("<<<<<<<", "human", "agent"))
    project.git("merge-base", "--is-ancestor", "main", "integration")
    assert project.landed("a.txt", project.json("ship")["branch"]) == "both"


@pytest.mark.slow
def test_a_follow_up_to_squashed_work_ships_only_its_own_change(project):
    project.script("""
        def coder():
            deliver({"a.txt": "first", "old.txt": "old"} if TASK == "code-1" else {"a.txt": "second", "old.txt": None})
    """)
    project.liza("do", "Write", "--cli", project.cli, "--set", f"sandbox_writable={project.signals}")
    project.liza("ship")
    assert "It was shipped as liza/write." in project.liza("status").stdout
    project.git("merge", "--squash", "liza/write")
    project.commit({"mine.txt": "mine"})
    assert "was merged" in project.refused("ship")["remedy"]

    project.liza("followup", "Rewrite")
    assert project.liza("status").stdout.endswith(" ship\n")
    shipped = project.json("ship")["commit"]

    assert project.git("diff", "--name-status", "main", shipped).split() == ["M", "a.txt", "D", "old.txt"]
    assert project.git("rev-parse", f"{shipped}^@") == project.git("rev-parse", "liza/write", "main")


@pytest.mark.slow
def test_what_joins_a_complete_goal_can_be_shipped_but_is_scanned_before_a_run_calls_it_clean(project):
    project.init(tasks=["a"])
    project.run()
    project.commit({"mine.txt": "mine\n"})

    project.liza("sync")

    assert "--draft" not in project.json("ship")["commands"][1]
    project.run(), project.run()
    assert [turn["task"] for turn in project.turns("integration-analyst")] == ["ia-1", "ia-2"]

    project.git("switch", "-q", "integration")
    project.commit({"by-hand.txt": ""})
    project.git("switch", "-q", "main")
    project.run()
    project.git("branch", "-D", "integration")
    project.run()
    assert len(project.turns("integration-analyst")) == 3


@pytest.mark.slow
def test_ship_makes_a_checked_branch_on_the_current_base_and_pushes_nothing(project):
    project.script(PLANNER)
    project.git("init", "-q", "--bare", str(project.folder / "remote"))
    project.git("remote", "add", "origin", str(project.folder / "remote"))
    project.init("--auto-resume", "--test-cmd", TESTS, tasks=[{"id": "cp", "role_pair": "code-planning-pair"}])
    assert "nothing to add" in project.refused("ship")["message"]
    project.run()
    project.commit({"mine.txt": "later\n"})
    before = project.git("rev-parse", "main", "integration")

    whole = project.json("ship")
    small = project.json("ship", "--branch", "small", "--squash", "--without-plans")

    assert whole["branch"] == "liza/build-it"
    assert project.landed_files("liza/build-it") == {"specs/vision.md", "specs/plan.md", "cp-code-0.txt", "mine.txt"}
    assert project.landed_files("small") == {"specs/vision.md", "cp-code-0.txt", "mine.txt"}
    assert project.git("rev-parse", "small^@") == project.git("rev-parse", "main")
    text = (project.root / ".liza/pull_request.md").read_text()
    assert all(part in text for part in ("Build it", "Greet the user", "code-reviewer-1", TESTS, "Accepted findings"))
    assert "## Cost\n\n- Cost: unknown" in text and "- First pass: 100%" in text
    assert small["commands"][0] == "git push -u origin small"
    assert shlex.split(small["commands"][1])[:7] == ["gh", "pr", "create", "--base", "main", "--head", "small"]
    assert project.git("ls-remote", "origin") == "" and project.git("status", "--porcelain") == ""
    assert project.git("rev-parse", "main", "integration") == before

    assert project.json("ship")["commit"] == whole["commit"]
    project.git("branch", "theirs", "main")
    assert "exists" in project.refused("ship", "--branch", "theirs")["message"]


@pytest.mark.slow
def test_ship_refuses_work_that_is_red_only_on_the_current_base(project):
    project.init("--test-cmd", TESTS, tasks=["a"])
    project.git("switch", "-q", "integration")
    project.commit({"clash.txt": ""})
    project.git("switch", "-q", "main")
    assert "--draft" in project.json("ship", "--branch", "early")["commands"][1]
    project.commit({"mine.txt": ""})

    assert project.refused("ship", "--branch", "late")["code"] == "gate_refused"
    assert project.git("branch", "--list", "late") == ""


NAMED = "import unittest\n\nclass Case(unittest.TestCase):\n    def test_{}(self):\n        pass\n"


@pytest.mark.slow
def test_a_test_that_was_renamed_with_leave_or_by_the_user_stays_accepted(project):
    project.commit({"tests/test_a.py": NAMED.format("old"), "tests/test_b.py": NAMED.format("old")})
    project.script(f"""
        def coder():
            checkpoint()
            commit({{"tests/test_a.py": {NAMED.format("new")!r}}})
            liza("submit-for-review", TASK, "--explain", "tests-removed=Renamed")

        def code_reviewer():
            liza("submit-verdict", TASK, "APPROVED", "--accept", "tests-removed")
    """)
    project.init("--test-cmd", UNITTEST, tasks="a")
    project.run()

    assert project.json("ship")["commit"]
    project.commit({"tests/test_b.py": NAMED.format("mine")})
    assert project.json("sync")["moved"]
