"""The ledger: what a goal cost, and who caught its defects."""

import json

import pytest

from liza.model.goal import Trigger
from liza.model.turn import Outcome, TurnResult, Usage
from liza.operations.agent import turns
from liza.operations.goal import checkpoints, sprints
from liza.operations.task import tasks, work
from liza.operations.workspace import Caller
from liza.reports.usage import GoalRecords
from support import vendors
from support.history import History


@pytest.fixture
def history(project, monkeypatch):
    return History(project, monkeypatch)


def ledger(history):
    return GoalRecords(history.workspace).usage()


def test_cost_is_split_into_first_pass_rework_and_abandoned_work(history):
    for name in ("easy", "hard", "wrong"):
        history.add(name)
    history.add("ia-1", role_pair="integration-pair")
    history.round("easy")
    history.round("hard", "It crashes")
    history.round("hard")
    history.round("wrong", "Not wanted")
    tasks.cancel(history.workspace, Caller(), "wrong", "Not wanted")
    history.round("ia-1", output=[{"desc": "The parts disagree"}])
    history.merge("ia-1")
    sprints.advance(history.workspace)
    history.round("ia-1-fix-0", usage=Usage(cost_usd=1.25))

    found = ledger(history)

    assert (found.total.turns, found.total.seconds, found.total.tokens, found.total.cost_usd) == (12, 720, 11100, 5)
    assert (found.rework.share, found.abandoned.share, found.rework.measured_in) == (0.6, 0.1, "cost_usd")
    assert (found.first_pass.approved, found.first_pass.judged) == (3, 5)
    assert {name: spent.turns for name, spent in found.by_phase.items()} == {"Coding": 10, "Integration": 2}
    assert found.by_task["hard"].cost_usd == 1 and found.by("task")[0][0] == "ia-1-fix-0"
    assert found.by_model["large"] == found.by_provider["codex"] != found.by_role["code-reviewer"]


def test_what_was_not_reported_is_unknown_and_never_zero(history, project):
    history.add("silent")
    history.round("silent", usage=None)
    assert (ledger(history).total.tokens, ledger(history).total.cost_usd) == (None, None)

    history.add("priced")
    history.round("priced")
    found = ledger(history)
    assert (found.total.shown_cost, found.total.turns_without_cost, found.rework.measured_in) == (
        "$0.50+",
        2,
        "seconds",
    )
    rows = [line.split() for line in project.liza("usage").stdout.splitlines()]
    assert ["silent", "2", "2m", "0s", "unknown", "unknown"] in rows
    assert ["priced", "2", "2m", "0s", "2,220", "$0.50"] in rows


def test_a_turn_that_used_nothing_leaves_the_cost_exact(history):
    history.add("task")
    history.end(history.begin("task"), Usage())
    assert ledger(history).total.shown_cost == "unknown"

    history.round("task")

    assert (ledger(history).total.shown_cost, ledger(history).rework.measured_in) == ("$0.50", "cost_usd")


def test_waiting_counts_once_and_only_what_a_person_ended(history):
    workspace = history.workspace
    for name in ("asks-human", "asks-orchestrator"):
        history.add(name)
        work.block(workspace, turn := history.begin(name), name, "Which one?", [], asks_human=False)
        history.end(turn, seconds=0)
    checkpoints.reach(history.board, Trigger.MANUAL, "Look")
    history.now += 599
    sprints.resume(workspace, "sam")
    tasks.unblock(workspace, Caller(), "asks-human", "That one")
    history.now += 5000
    tasks.unblock(workspace, Caller("orchestrator-1", turn), "asks-orchestrator", "The spec says")
    history.round("asks-human")
    tasks.cancel(workspace, Caller(), "asks-orchestrator", "Not needed")

    human = ledger(history).human

    assert (human.interventions, human.waiting_seconds) == (2, 600)
    assert [entry.actions for entry in human.log] == [["sprint_resumed", "unblocked"], ["abandoned"]]


def test_a_lost_turn_does_not_count_the_days_until_it_was_found(history):
    history.add("task")
    turn = history.begin("task")
    history.now += 3 * 86400
    turns.end(history.workspace, turn.id, TurnResult(Outcome.LOST))

    assert ledger(history).total.seconds == 0


@pytest.mark.slow
def test_each_layer_is_credited_with_what_it_caught(project):
    project.script("""
        def coder():
            if TASK == "sloppy" and first_time():
                checkpoint()
                commit({"broken": "yes"})
                assert not attempt("submit-for-review", TASK)["ok"]
                commit({"broken": None})
            if TASK in ("left", "right"):
                note(TASK)
                wait_for("left"), wait_for("right")
                return deliver({"shared.txt": TASK})
            deliver()

        def code_reviewer():
            reject("It misses a case") if TASK == "sloppy" and first_time() else approve()

        def integration_analyst():
            checkpoint()
            if first_time("scan"):
                output({"desc": "The parts disagree"})
            submit()
    """)
    project.init("--auto-resume", "--test-cmd", "test ! -e broken", tasks=["sloppy", "left", "right"])
    project.run()

    usage = project.json("usage")

    assert {defect["layer"] for defect in usage["defects"] if defect["task"] == "sloppy"} == {"gate", "reviewer"}
    assert [usage["caught_by"][layer] for layer in ("reviewer", "merge", "integration")] == [1, 1, 1]
    assert usage["total"]["turns"] == len(project.turns())
    assert usage["human"] == {"interventions": 0, "waiting_seconds": 0, "log": []}


@pytest.mark.vendor
def test_the_figures_equal_the_sums_of_the_providers_recorded_events(project, endpoint):
    script = 'def code_reviewer(): reject("Again") if first_time() else approve()'
    vendors.acts_as_scripted_agents(project, endpoint, script)
    clis = ("--default-doer-cli", "claude", "--default-reviewer-cli", "codex")
    project.liza("init", "Add a file", "--entry-point", "task", *clis)
    project.configure(sandbox_writable=project.signals)
    project.run()

    usage = project.json("usage")

    lines = [line for log in sorted(project.root.glob(".liza/agent-outputs/*")) for line in log.open()]
    events = [json.loads(line) for line in lines if line.startswith("{")]
    claude, codex = ([event for event in events if event["type"] == kind] for kind in ("result", "turn.completed"))
    for name, reports in (("claude", claude), ("codex", codex)):
        spent = usage["by_provider"][name]
        assert spent["turns"] == len(reports) == 3
        for key in ("input_tokens", "output_tokens"):
            assert spent[key] == sum(report["usage"][key] for report in reports)
    # Claude's cost is a running total for each conversation, and the rework resumed one.
    conversations = {report["session_id"]: report["total_cost_usd"] for report in claude}
    assert len(conversations) == 2
    assert usage["total"]["cost_usd"] == pytest.approx(sum(conversations.values())) and usage["total"]["cost_usd"]
    assert usage["by_provider"]["codex"]["cost_usd"] is None
    assert usage["total"]["tokens"] == 110 * len(endpoint.asked)


@pytest.mark.slow
def test_a_question_of_the_gates_is_a_catch_if_it_changed_the_work(project):
    project.script("""
        def coder():
            checkpoint()
            commit({f"{TASK}.py": "A = 1"})
            assert not attempt("submit-for-review", TASK)["ok"]
            if TASK == "mended":
                commit({"mended.py": None, "mended.txt": "Prose"})
            submit()
    """)
    project.init(tasks=["mended", "explained"])
    project.run()

    [defect] = project.json("usage")["defects"]

    assert (defect["layer"], defect["task"]) == ("gate", "mended") and "[untested]" in defect["detail"]
