"""What the report and the pull request open with, and what counts as a defect."""

from types import SimpleNamespace

from liza.delivery import pull_request
from liza.git.private import Work
from liza.landing.commit_messages import CommitMessages
from liza.model.evidence import Cause, Evidence, checks_failed
from liza.model.goal import Landing
from liza.model.review import Verdict
from liza.model.task import Checkpoint
from liza.operations.goal import branch
from liza.operations.health import known_issues
from liza.operations.task import work
from liza.reports.html import diff, page
from liza.reports.usage import GoalRecords
from support.history import PASSED, History


def test_both_open_with_the_change_its_proof_and_its_faults_and_end_with_the_cost(project, monkeypatch):
    project.commit({"specs/vision.md": "# Vision\n\n- FR-1: It greets the user.\n"})
    history = History(project, monkeypatch)
    workspace, base = history.workspace, history.board.goal.tip
    history.add("task", "Add work\n\nIn much more detail")
    history.submit(doer := history.begin("task"))
    history.end(doer)
    work.judge(workspace, history.begin("task", "reviewer"), "task", Verdict(approves=True))
    approved = history.board.task("task")
    assert CommitMessages(workspace).of_task(approved).startswith("Add work\n\nDo task\n\nLiza-Task: task\n")
    branch.land(workspace, Landing(base, history.commit, {"task": history.commit}, True), [approved])
    known_issues.add(history.board, "coder-1", "task", "It loses the last line")
    shipment = SimpleNamespace(base=base, commit=history.commit, base_branch="main", left_out=[])

    markdown = pull_request.text(workspace, shipment, PASSED)
    html = page.render(GoalRecords(workspace)).partition("<main>")[2]

    in_order = ["What changed", "Add work (", "What proves it", "12 passed", "gave no reason", "Known to be wrong"]
    in_order += ["It loses the last line", "Where to look", "work.txt", "Cost"]
    for text in (markdown, html):
        places = [text.index(words) for words in in_order]
        assert places == sorted(places) and "It greets the user" in text
    assert "much more detail" not in markdown
    assert '<tr class="added"><td><td>1<td>work</td>' in html


def test_lines_of_a_diff_that_look_like_its_headers_are_kept():
    patch = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -4,2 +4,2 @@ def f():\n same\n--- old\n+++ new\n\\ No newline"

    assert diff.parse(patch)[1:] == [
        ("same", 4, 4, "same"),
        ("removed", 5, None, "-- old"),
        ("added", None, 5, "++ new"),
    ]


def test_a_false_alarm_is_no_defect_and_one_bug_counts_once(project, monkeypatch):
    history = History(project, monkeypatch)
    workspace = history.workspace
    project.commit({"bug.txt": ""})
    buggy = project.git("rev-parse", "HEAD")
    history.add("task")
    doer = history.begin("task")
    work.write_checkpoint(workspace, doer, "task", Checkpoint("Do it", "Run the tests"))
    for commit, finding in [
        (buggy, checks_failed(Cause.TESTS, "1 failed in 0.1s", tests=["test_sum"])),
        (buggy, checks_failed(Cause.TESTS, "1 failed in 0.2s", tests=["test_sum"])),
        (buggy, checks_failed(Cause.LIZA, "The disk is full")),
        (history.commit, checks_failed(Cause.TESTS, "A port was busy", tests=["test_port"])),
    ]:
        submitted = work.submit(workspace, doer, "task", Work(commit), {}, {})
        work.conclude_checks(workspace, submitted, Evidence((finding,)))
    history.end(doer)
    history.round("task", "I misread this")
    history.round("task")
    history.merge("task")

    [defect] = GoalRecords(workspace).usage().defects

    assert (defect.layer, defect.detail) == ("gate", "[checks-failed] 1 failed in 0.1s")
