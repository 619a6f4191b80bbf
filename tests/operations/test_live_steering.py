"""Telling, taking, giving, looking and pausing, while agents work."""

import json

import psutil
import pytest

from support.project import wait_until

pytestmark = pytest.mark.slow

WORKS_UNTIL_STEERED = """
    def coder():
        if "FINISH" in PROMPT:
            return deliver(None, "--caveat", "It is slow")
        if first_time():
            commit({"done.txt": "committed\\n"}), write({"loose.txt": "half\\n"})
        note("working"), wait_for("never")
"""


def start(project, script, **settings):
    project.script(script)
    project.init(tasks=["a"], **settings)
    return project.spawn("run")


def working(project, count, name="working"):
    """Wait until this many turns have got that far."""
    wait_until(lambda: len(project.notes(name)) >= count)


def assert_merged_at_no_cost(project, run):
    assert run.wait(60) == 0, run.output()
    task = project.task("a")
    assert (task["status"], task["iteration"], task["review_cycles_total"]) == ("MERGED", 1, 0)
    assert "turn_failed" not in project.events("a")


def test_a_doer_and_a_reviewer_are_told_paused_and_go_on_at_no_cost(project):
    reviewer = """
    def code_reviewer():
        if "Mind the SQL" not in PROMPT:
            note("reviewing"), wait_for("never")
        approve()
    """
    run = start(project, WORKS_UNTIL_STEERED + reviewer, crash_restart_threshold=1, max_coder_iterations=1)
    working(project, 1)

    told = project.json("tell", "a", "Use {{ tabs }} and `$HOME`")
    assert (told["delivery"], told["interrupted"]) == ("interrupted", ["coder-1"])
    working(project, 2)
    assert project.json("pause", "--now")["interrupted"] == ["coder-1"]
    assert project.statuses() == {"a": "DRAFT_CODE"}
    assert "liza resume" in project.liza("tell", "a", "-", stdin="Then FINISH").stdout
    project.liza("resume")
    working(project, 1, "reviewing")
    assert project.json("tell", "a", "Mind the SQL")["role"] == "code-reviewer"

    assert_merged_at_no_cost(project, run)
    assert project.landed("loose.txt") == "half"
    last = project.turns("coder")[-1]["prompt"]
    assert "Use {{ tabs }} and `$HOME`" in last and "interrupted the last turn" in last and "Reminder" not in last
    assert "followup" in project.refused("tell", "a", "Too late")["remedy"]
    assert "+half" in project.liza("diff", "a").stdout
    assert project.json("diff")["landed"]["files"] == ["a.txt", "done.txt", "loose.txt"]


def test_a_task_is_taken_changed_and_given_back_while_the_run_waits(project):
    run = start(project, WORKS_UNTIL_STEERED)
    working(project, 1)
    assert "liza take a" in project.refused("give", "a")["remedy"]

    taken = project.json("take", "a")
    assert (taken["interrupted"], taken["uncommitted"]) == (["coder-1"], ["loose.txt"])
    assert not [
        child for child in psutil.Process(run.pid).children(recursive=True) if "script.py" in str(child.cmdline())
    ]
    worktree = project.root / taken["worktree"]
    project.write({"mine.txt": "by hand\n"}, worktree)
    project.git("add", "mine.txt", cwd=worktree)
    project.git("commit", "-qm", "Mine", cwd=worktree)
    assert project.json("take", "a")["agent_id"] == taken["agent_id"]
    project.write({"loose.txt": "whole\n"}, worktree)
    assert "liza give a" in project.liza("status").stdout
    project.liza("pause")
    before = project.git("status", "--porcelain=v2", "--branch", cwd=worktree)
    given = project.json("give", "a", "Now FINISH", cwd=worktree)
    assert given["uncommitted"] == ["loose.txt"] and "done.txt" not in given["stat"]
    assert project.git("status", "--porcelain=v2", "--branch", cwd=worktree) == before
    project.liza("resume")

    assert_merged_at_no_cost(project, run)
    prompt = project.turns("coder")[-1]["prompt"]
    assert all(part in prompt for part in ("2 files changed", "+by hand", "-half", "+whole"))
    assert (project.landed("mine.txt"), project.landed("loose.txt")) == ("by hand", "whole")
    assert "It is slow (a caveat of coder-1 " in run.output()


def test_a_submission_is_taken_back_from_the_gates_from_review_and_from_the_merge_queue(project):
    script = """
    def code_reviewer():
        note("reviewing"), wait_for("judge"), approve()
    """
    project.script(script)
    hold = f"test ! -e a.txt || test -e {project.signals}/pass || {{ echo 1 >> {project.signals}/gates; sleep 60; }}"
    project.init(tasks=["a"], checks=json.dumps([hold]))
    run = project.spawn("run")
    working(project, 1, "gates")
    project.signal("pass")

    assert project.json("tell", "a", "At the gates")["delivery"] == "withdrawn"
    working(project, 1, "reviewing")
    assert project.json("tell", "a", "In review", "--doer")["interrupted"] == ["code-reviewer-1"]
    working(project, 2, "reviewing")
    project.liza("pause")
    project.signal("judge")
    wait_until(lambda: project.task("a")["approvals"])
    assert project.json("tell", "a", "Approved")["delivery"] == "withdrawn"
    project.liza("resume")

    assert_merged_at_no_cost(project, run)
    prompts = [turn["prompt"] for turn in project.turns("coder")[1:]]
    said = [[text for text in ("At the gates", "In review", "Approved") if f"human: {text}" in p] for p in prompts]
    assert said == [["At the gates"], ["At the gates", "In review"], ["Approved"]]


def test_notes_last_until_the_review_and_answers_stay_as_one_line(project):
    project.script("""
    def coder():
        if first_time():
            return liza("mark-blocked", TASK, "--reason", "Unclear", "--questions", "Which unit?", "--for-human")
        deliver()
    def code_reviewer():
        reject("Not yet") if first_time() else approve()
    """)
    project.init(tasks=["a"])
    assert "liza run" in project.liza("tell", "a", "Start with the parser").stdout
    project.run(code=3)
    assert project.json("tell", "a", "Metres.\n" + "Here is why. " * 50)["delivery"] == "unblocked"

    project.run()

    _, answered, reworking = (turn["prompt"] for turn in project.turns("coder"))
    first_review, second_review = (turn["prompt"] for turn in project.turns("code-reviewer"))
    for prompt in (answered, first_review):
        assert "Start with the parser" in prompt and prompt.count("Here is why") == 50
    for prompt in (reworking, second_review):
        [line] = [line for line in prompt.splitlines() if "Here is why" in line]
        assert "Start with the parser" not in prompt and "Metres." in line and len(line) < 250


def test_after_a_killed_run_a_task_can_be_told_and_taken(project):
    run = start(project, WORKS_UNTIL_STEERED)
    working(project, 1)
    run.kill(), run.wait()

    assert project.json("tell", "a", "FINISH")["delivery"] == "noted"
    assert project.json("take", "a")["uncommitted"] == ["loose.txt"]
    assert "liza give a" in project.run(code=3).stdout
    assert "You changed no file" in project.liza("give", "a").stdout

    assert_merged_at_no_cost(project, project.spawn("run"))


def test_diff_shows_all_the_work_as_text_and_changes_nothing(project):
    project.init(tasks=["a", "b", "unbegun"])
    for task in ("a", "b"):
        project.liza("take", task)
    worktree = project.root / ".worktrees/a"
    project.commit({"committed.txt": "one\n", ".gitignore": "*.log\n", ".gitattributes": "* diff=own\n"}, worktree)
    project.write({"staged.txt": "two\n"}, worktree)
    project.git("add", "staged.txt", cwd=worktree)
    project.write({"new/é.txt": "\x1b[2Jthree\x07\n", "specs/vision.md": "four\n", "ignored.log": "five\n"}, worktree)
    for key in ("diff.external", "diff.own.command", "diff.own.textconv", "core.fsmonitor"):
        project.git("config", key, f"touch {project.signals}/ran", cwd=worktree)
    index = (worktree / ".git/index").read_bytes()
    (project.root / ".worktrees/b/.git/index").write_text("damaged")

    shown = project.liza("diff", "a").stdout

    assert all(
        line in shown.splitlines() for line in ("+one", "+two", "+three", "+four", "-Build it.", "+++ b/new/é.txt")
    )
    assert "five" not in shown and not (project.signals / "ran").exists()
    assert (worktree / ".git/index").read_bytes() == index
    assert "+one" not in project.liza("diff", "a", "--stat").stdout
    assert "No change" in project.liza("diff", "unbegun").stdout
    a, b = project.json("diff")["tasks"]
    assert "+three\n" in a["patch"] and "recover-task b" in b["note"]
    assert project.refused("diff", "missing")["code"] == "not_found"
