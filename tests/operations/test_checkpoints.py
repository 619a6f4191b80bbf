"""What a person reads and changes at a checkpoint."""

import os
import pty
import subprocess

import apsw
import pytest

from liza.board import events
from liza.model.goal import Sprint
from liza.operations.goal import branch, plans, sprints
from liza.operations.workspace import Workspace
from liza.supervisor import notify
from support.project import LIZA, wait_until

PLANNER = """
    def code_planner():
        plan = Path(f"specs/{TASK.partition('-replan')[0]}.md")
        lines = plan.read_text().split() if plan.exists() else ["first"]
        checkpoint()
        commit({str(plan): "\\n".join(lines) + "\\n" + "\\n" * plan.exists()})
        output(*({"desc": line} for line in lines))
        submit()
"""


def at_the_checkpoint(project, *given):
    project.script(PLANNER)
    project.init(tasks=[{"role_pair": "code-planning-pair", **plan} for plan in given or [{"id": "cp"}]])
    return project.run(code=3).stdout


def planned(project):
    return [task["description"] for task in project.json("get", "tasks") if task["role_pair"] == "coding-pair"]


def test_the_digest_puts_decisions_first_and_points_at_files_that_exist(project):
    project.script(
        PLANNER
        + """
    def coder():
        if TASK == "stuck":
            return liza("mark-blocked", TASK, "--reason", "The spec is silent", "--questions", "Which port?")
        deliver(None, *([] if first_time() else ["--contest", "1=It would break callers"]))

    def code_reviewer():
        reject("Rename it") if first_time() else approve()
    """
    )
    project.init(tasks=[{"id": "cp", "role_pair": "code-planning-pair"}, "stuck", "argued"])

    said = project.run(code=3).stdout

    digest = (project.root / ".liza/sprint_summary.md").read_text()
    parts = [".worktrees/review/specs/cp.md", "Which port?", "It would break callers", "## Landed in this sprint"]
    assert sorted(parts, key=digest.index) == parts and all(part in said for part in parts)
    assert (project.root / parts[0]).read_text() == "first\n"


def in_review(project):
    project.write({"specs/cp.md": "mine\n", "specs/.cp.md.swp": "still open"}, project.root / ".worktrees/review")


def committed_in_review(project):
    project.commit({"specs/cp.md": "mine\n"}, project.root / ".worktrees/review")


def on_integration(project):
    project.git("switch", "-q", "integration")
    project.commit({"specs/cp.md": "mine\n"})
    project.git("switch", "-q", "main")


def on_own_branch(project):
    project.write({"specs/cp.md": "mine\n"})
    assert "not committed" in project.refused("replan")["message"]
    project.commit({"unrelated.txt": "private\n"})


@pytest.mark.slow
@pytest.mark.parametrize("edit", [in_review, committed_in_review, on_integration, on_own_branch])
def test_an_edited_plan_cannot_be_resumed_and_is_planned_again(project, edit):
    at_the_checkpoint(project)
    edit(project)
    assert "liza replan cp" in project.refused("resume")["remedy"]
    assert "liza replan cp" in project.refused("run", "--approve")["remedy"]
    project.run("--auto-resume", code=3)

    assert project.json("replan", "--reason", "Smaller steps")["edited"] == ["specs/cp.md"]

    assert project.landed("specs/cp.md") == "mine" and "unrelated.txt" not in project.landed_files()
    assert "human_commit" in (project.root / ".liza/log.yaml").read_text()
    project.run()
    assert planned(project) == ["mine"]
    assert all(words in project.turns("code-planner")[1]["prompt"] for words in ("Smaller steps", "specs/cp.md"))
    assert not (project.root / ".worktrees/review").exists() and not project.git("for-each-ref", "refs/liza/salvage")


@pytest.mark.slow
def test_replan_does_not_accept_a_move_of_the_branch_that_halted_the_run(project):
    at_the_checkpoint(project)
    on_integration(project)
    workspace = Workspace(project.root)
    workspace.board.set(Sprint(1, 0))  # As in mid-sprint, when an agent could have made that commit.
    branch.watch(workspace, agents_could_move_it=True)

    assert "Liza did not do that" in project.refused("replan")["message"]

    assert project.json("get", "sprint.status") == "CHECKPOINT" and not workspace.board.events(events.HumanCommit)
    assert "taken as your work" in project.liza("resume").stdout
    assert project.json("replan")["edited"] == ["specs/cp.md"]


@pytest.mark.slow
def test_a_branch_that_was_set_back_is_accepted_only_by_resume_and_its_work_is_kept(project):
    at_the_checkpoint(project)
    tip = project.git("rev-parse", "integration")
    project.git("branch", "-f", "integration", "main")
    assert f"git branch -f integration {tip:.8}" in project.refused("replan")["remedy"]
    project.liza("pause")

    said = project.liza("resume").stdout

    assert project.git("for-each-ref", "--format=%(refname)", "--points-at", tip, "refs/liza/salvage") in said.split()


@pytest.mark.slow
def test_a_plan_made_again_without_a_commit_still_has_its_document(project):
    at_the_checkpoint(project)
    in_review(project)
    project.liza("replan")
    project.script("")  # The edit is the plan, so the planner only sets its output.

    said = project.run(code=3).stdout

    assert "read .worktrees/review/specs/cp.md" in said and "Landed in this sprint" not in said
    project.write({"specs/cp.md": "second thoughts\n"}, project.root / ".worktrees/review")
    assert "liza replan cp-replan-1" in project.refused("resume")["remedy"]


@pytest.mark.slow
def test_a_plan_amended_on_the_users_branch_does_not_conflict_at_the_end(project):
    at_the_checkpoint(project)
    project.commit({"specs/cp.md": "mine\n"})
    project.liza("replan")

    project.run("--auto-resume")

    project.git("merge", "--ff-only", "integration")


@pytest.mark.slow
def test_edits_in_the_review_folder_follow_the_branch_or_are_set_aside(project):
    at_the_checkpoint(project)
    review = project.root / ".worktrees/review"
    project.write({"notes.txt": "half done\n"}, review)
    project.commit({"mine.txt": "mine\n"})
    project.liza("sync")
    assert (review / "mine.txt").exists() and (review / "notes.txt").read_text() == "half done\n"

    project.commit({"notes.txt": "other words\n"})
    project.liza("sync")

    assert (review / "notes.txt").read_text() == "other words\n"
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage/review")
    assert (
        project.landed("notes.txt", saved) == "half done" and saved in (project.root / ".liza/alerts.log").read_text()
    )


@pytest.mark.slow
def test_going_on_says_that_an_edit_of_the_spec_in_the_review_folder_reaches_no_agent(project):
    at_the_checkpoint(project)
    project.write({"specs/vision.md": "Build it better.\n"}, project.root / ".worktrees/review")

    for command in (["resume"], ["run", "--approve"]):
        assert "will not see your edit of specs/vision.md" in project.liza(*command).stdout


@pytest.mark.slow
def test_an_edit_that_breaks_the_tests_moves_nothing_and_is_kept(project):
    at_the_checkpoint(project)
    project.configure(test_cmd="test ! -e broken.py")
    review, tip = project.root / ".worktrees/review", project.git("rev-parse", "integration")
    project.write({"broken.py": "", "specs/cp.md": "mine\n"}, review)

    assert project.refused("replan")["code"] == "gate_refused"

    assert project.git("rev-parse", "integration") == tip and project.statuses() == {"cp": "MERGED"}
    assert (review / "specs/cp.md").read_text() == "mine\n"


@pytest.mark.slow
def test_a_plan_made_again_keeps_its_place_among_the_others(project):
    at_the_checkpoint(project, {"id": "base"}, {"id": "top", "depends": ["base"]})
    assert "Several" in project.refused("replan")["message"]
    project.liza("replan", "base")
    project.run(code=3)

    assert "base-replan-1" in project.refused("proceed", "top", "code-plan-to-coding")["remedy"]
    project.liza("resume"), project.liza("resume")

    assert project.task("top-code-0")["depends_on"] == ["base-replan-1-code-0"]
    assert "already been made" in project.refused("replan", "top")["message"]


@pytest.mark.slow
def test_git_is_asked_about_edited_plans_while_others_can_write_to_the_board(project, monkeypatch):
    at_the_checkpoint(project, {"id": "one"}, {"id": "two"})
    project.configure(auto_resume="true", notify_cmd="true")
    workspace = Workspace(project.root)
    other, start = apsw.Connection(str(workspace.board.path)), subprocess.Popen.__init__

    def after_a_write(*args, **options):
        other.execute("BEGIN IMMEDIATE; ROLLBACK")  # It does not wait, so it raises if the board is held.
        start(*args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(subprocess.Popen, "__init__", after_a_write)
        assert not notify.unsent_needs(workspace)
        sprints.resume(workspace, "human")
        plans.proceed(workspace, "two", "code-plan-to-coding", "human")
        sprints.advance(workspace)

    assert list(project.statuses()) == ["one", "two", "two-code-0", "one-code-0"]


@pytest.mark.slow
def test_proceed_expands_one_plan_once(project):
    at_the_checkpoint(project, {"id": "one"}, {"id": "two"})
    assert {"task_id": "two", "transition": "code-plan-to-coding"} in project.json("status")["open_transitions"]
    project.liza("resume")

    assert project.json("proceed", "two", "code-plan-to-coding")["children"] == ["two-code-0"]

    assert "already" in project.refused("proceed", "two", "code-plan-to-coding")["message"]
    assert "code-plan-to-coding" in project.refused("proceed", "one", "epic-to-us")["remedy"]
    project.liza("resume")
    assert list(project.statuses()) == ["one", "two", "two-code-0", "one-code-0"]


@pytest.mark.slow
def test_integration_findings_wait_and_can_be_dropped(project):
    project.script("""
        def integration_analyst():
            checkpoint()
            if TASK == "ia-1":
                output({"desc": "A real gap"}, {"desc": "A matter of taste"})
            submit()
    """)
    project.init(tasks=["a"])
    assert "liza cancel-task ia-1-fix-1" in project.run(code=3).stdout

    project.liza("cancel-task", "ia-1-fix-1", "Not wanted")

    assert "A matter of taste" not in (project.root / ".liza/sprint_summary.md").read_text()
    project.run("--approve")
    assert [turn["task"] for turn in project.turns("coder")] == ["a", "ia-1-fix-0"]
    assert "- ia-1-fix-1: Fix: A matter of taste (Not wanted)" in (project.root / ".liza/sprint_summary.md").read_text()


@pytest.mark.slow
def test_at_a_terminal_a_run_offers_to_continue_replan_or_stop(project):
    at_the_checkpoint(project)
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    run = subprocess.Popen([LIZA, "run"], cwd=project.root, env=project.env, stdin=theirs, stdout=theirs, stderr=theirs)
    project.processes.append(run)
    screen = bytearray()

    def answer(question, keys):
        def asked():
            with open(ours, "rb", buffering=0, closefd=False) as terminal:
                screen.extend(terminal.read(65536) or b"")
            return question.encode() in screen

        wait_until(asked)
        shown = screen.decode()
        screen.clear()
        os.write(ours, f"{keys}\n".encode())
        return shown

    in_review(project)
    assert ".worktrees/review/specs/cp.md" in answer("[s]top", "c")
    assert "A plan differs" in answer("[s]top", "r")
    answer("what should change", "")
    assert "cp-replan-1" in answer("[s]top", "s")

    assert run.wait(30) == 3 and planned(project) == []
    assert project.json("get", "sprint.status") == "CHECKPOINT"
    os.close(ours), os.close(theirs)
