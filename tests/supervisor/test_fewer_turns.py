"""Planning that fits the goal, and scans that converge."""

import re

import pytest

from support import small_goal
from support.project import LIZA

pytestmark = pytest.mark.slow


def test_a_small_goal_takes_14_turns_and_one_stop_and_ships_its_lesser_findings(project):
    stops = small_goal.play(project, LIZA)

    assert (len(project.turns()), stops) == (14, 1)
    assert {row["result"] for row in project.json("get", "requirements")} == {"passed"}
    project.liza("ship")
    pull_request = (project.root / ".liza/pull_request.md").read_text()
    assert "total has no docstring" in pull_request and "returns a float" in pull_request
    assert "3 findings: 1 for fix tasks, and 2 for the known issues" in pull_request
    assert "Add a plan: Price a basket" in project.git("log", "--format=%s", "integration")
    assert re.search(r"on this very commit.*\n- .* 6 passed", project.turns("integration-analyst")[0]["prompt"])


SCAN = """
    def finding(name, severity, command):
        return {"desc": name, "done_when": "It is there", "scope": ".", "severity": severity, "validation": [command]}

    def coder():
        made = task()["description"].removeprefix("Make ")
        if made == "c":  # It undoes the other fix.
            wait_until_merged("ia-1-fix-0")
            sh("git fetch -q $ROOT integration && git merge -q FETCH_HEAD && git rm -q a")
        deliver({made: "made"})

    def wait_until_merged(name):
        while liza("get", "tasks", name)["status"] != "MERGED":
            time.sleep(0.1)

    def integration_analyst():
        checkpoint()
        if TASK == "ia-1":
            output(finding("Make a", "high", "true"))
            note("refused", attempt("submit-for-review", TASK)["error"]["message"])
            output(finding("Make a", "low", "test -f a"), finding("Make b", "high", "test -f b"))
        submit()

    def integration_reviewer():
        if TASK != "ia-1":
            return approve()
        verdict = ("submit-verdict", TASK, "APPROVED", "--regrade", "0=high", "--drop-finding", "1=Nobody needs b")
        unshown = json.dumps(finding("Make c", "high", "true"))
        note("refused", attempt(*verdict, "--add-finding", unshown)["error"]["message"])
        liza(*verdict, "--add-finding", json.dumps(finding("Make c", "high", "test -f c")))
"""


def test_the_reviewer_amends_a_scan_and_a_fix_that_was_undone_is_scanned_again(project):
    project.script(SCAN.replace("$ROOT", str(project.root)))
    project.init(tasks=["first"])

    project.run()  # With no stop: a command shows each finding.

    assert ["finding 0 passes" in message for message in project.notes("refused")] == [True, True]
    fixes = [task["description"] for task in project.json("get", "tasks") if "-fix-" in task["id"]]
    assert fixes == ["Make a", "Make c"]
    assert "Check what has changed since ia-1: `git diff " in project.task("ia-2")["description"]


def test_a_plan_goes_to_coders_whole_or_not_at_all_and_never_ahead_of_its_foundations(project):
    project.script("""
        def architect():
            checkpoint()
            direct = {"desc": "Part", "done_when": "It works", "scope": "src", "coding_allocation": True}
            entries = [direct, direct | {"coding_allocation": False}] if TASK == "below" else [direct]
            note(TASK, attempt("set-task-output", TASK, "--output", "-", stdin=json.dumps(entries))["error"]["message"])
            output({})
            submit()
    """)
    plan = {"role_pair": "architecture-pair"}
    project.init(tasks=[{"id": "below", **plan}, {"id": "above", "depends": ["below"], **plan}])

    project.run(code=3)

    assert "Only some entries" in project.notes("below")[0]
    assert "builds on below" in project.notes("above")[0]


def test_an_accepted_finding_is_asked_about_again_only_if_its_file_changed(project):
    project.script("""
        def coder():
            turn = task()["iteration"]
            code = {} if turn == 2 else {"a.py": f"A = {turn}"}
            deliver({"notes.txt": str(turn), **code}, "--caveat", f"Round {turn}")

        def code_reviewer():
            turn = task()["iteration"]
            note("asked", [finding["kind"] for finding in task()["findings"] if not finding["accepted_earlier"]])
            if turn < 3:
                return reject("Once more", "--accept", "untested")
            liza("submit-verdict", TASK, "APPROVED", "--accept", "untested", "--reservation", "A has no comment")
    """)
    project.init(tasks=["one"])

    said = project.run().stdout

    assert ["untested" in kinds for kinds in project.notes("asked")] == [True, False, True]
    assert "Round 3 (a caveat of coder-" in said and "Round 1" not in said
    assert "A has no comment (a reservation of code-reviewer-" in said
