"""What is known to be wrong reaches the end of a goal."""

import pytest

from liza.model import scans
from liza.model.task import Subtask

NOTICES = """
    def coder():
        if TASK == "first":
            liza("log-discovery", "export.py drops the last row", "--severity", "high")
            liza("log-discovery", "export.py drops the last row")
            liza("log-discovery", "The help text is stale", "--severity", "low")
        deliver()
"""


def listed(project):
    return [(issue["id"], issue["severity"]) for issue in project.json("status")["known_issues"]]


@pytest.mark.slow
def test_a_serious_issue_needs_the_human_and_one_command_makes_work_of_it(project):
    project.script(NOTICES)
    project.init(tasks=["first"], auto_resume=True)

    said = project.run(code=3).stdout
    assert "liza fix-issue disc-1" in said and "The help text is stale" in said
    assert listed(project) == [("disc-1", "high"), ("disc-2", "low")]

    project.liza("fix-issue", "disc-1")
    said = project.run("--approve").stdout

    assert "drops the last row" in project.turns("coder", "fix-disc-1")[0]["prompt"]
    assert listed(project) == [("disc-2", "low")]
    assert "Known issues:\n- disc-2 [low] The help text is stale" in said
    assert "2 tasks landed" in said
    assert project.git("log", "-1", "--format=%s", "integration") == "Fix: export.py drops the last row"


@pytest.mark.slow
def test_a_serious_issue_that_the_human_accepts_stays_listed(project):
    project.script(NOTICES)
    project.init(tasks=["first"])
    project.run(code=3)

    assert "disc-1 [high] export.py drops the last row" in project.run("--approve").stdout


@pytest.mark.slow
def test_only_the_human_can_dismiss_a_serious_issue(project):
    project.script("""
        def coder():
            liza("log-discovery", "Passwords are logged", "--severity", "critical")
            liza("log-discovery", "Passwords are logged", "--severity", "low", "--urgency", "immediate")
            deliver()

        def orchestrator():
            while liza("get", "tasks", "first")["status"] != "MERGED":
                time.sleep(0.1)
            for disposition in ("first", "dismissed"):
                note("settled", liza("set-discovery-disposition", "disc-1", disposition)["converted_to_task"])
    """)
    project.init(tasks=["first"])

    assert "Serious known issues are open: disc-1" in project.run(code=3).stdout
    assert project.notes("settled") == ["deferred", "deferred"]
    assert listed(project) == [("disc-1", "critical")]
    project.liza("set-discovery-disposition", "disc-1", "dismissed")
    assert listed(project) == []


@pytest.mark.slow
def test_neither_a_question_for_the_human_nor_a_note_for_a_task_wakes_the_orchestrator(project):
    project.script("""
        def coder():
            if first_time():
                return liza("mark-blocked", TASK, "--reason", "Undecided", "--questions", "Euros?", "--for-human")
            deliver()
    """)
    project.init(tasks=["price"])
    project.liza("add-human-note", "price", "Round half up")

    assert "Euros?" in project.run(code=3).stdout
    project.liza("unblock-task", "price", "--reason", "Yes")
    project.run()

    assert project.turns("orchestrator") == []
    first, second = (turn["prompt"] for turn in project.turns("coder"))
    assert "Round half up" in first and "Yes (Asked: Euros?)" in second


def test_giving_up_the_only_task_is_not_called_complete(project):
    project.init(tasks=["only"])
    project.liza("cancel-task", "only", "Not needed")

    for said in (project.run().stdout, project.liza("status").stdout):
        assert "nothing was built" in said and "is complete" not in said
    assert "(nothing built)" in project.liza("ls").stdout


@pytest.mark.slow
def test_a_plan_whose_only_task_is_given_up_is_not_called_complete(project):
    project.script("""
        def code_planner():
            checkpoint()
            commit({"specs/plan.md": "# Plan"})
            output({})
            submit()
    """)
    project.init(tasks=[{"id": "plan", "role_pair": "code-planning-pair"}])
    project.run(code=3)
    project.liza("resume")
    project.liza("resume")
    [coding] = set(project.statuses()) - {"plan"}
    project.liza("cancel-task", coding, "Not needed")

    for said in (project.run().stdout, project.liza("status").stdout):
        assert "nothing was built" in said and "is complete" not in said
    assert "(nothing built)" in project.liza("ls").stdout


def test_the_least_turns_count_the_tasks_that_are_there(project):
    project.init(tasks=["a", "b", "c"])
    project.liza("stop")

    assert "at least 8;" in project.run(code=3).stdout  # Two for each, and two for the scan.


def finding(name, **fields):
    return Subtask(name, "It works", "src", **fields)


def test_only_harm_a_broken_requirement_or_an_ungraded_finding_becomes_a_task():
    findings = [
        finding("typo", severity="low"),
        finding("data loss", severity="critical"),
        finding("R2 is missing", severity="medium", covers=("R2",), depends_on=(0, 1)),
        finding("slow", severity="medium"),
        finding("ungraded"),
    ]

    fixes, lesser = scans.split(findings)

    assert [(fix.desc, fix.depends_on) for fix in fixes] == [
        ("data loss", ()),
        ("R2 is missing", (0,)),
        ("ungraded", ()),
    ]
    assert [issue.desc for issue in lesser] == ["typo", "slow"]
