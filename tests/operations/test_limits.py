"""Each configured limit ends in a blocked task with its cause, never in a loop."""

import pytest
from msgspec.structs import replace

from liza.model.task import Stage
from liza.operations.workspace import Workspace
from support.project import wait_until


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["max_review_cycles", "max_coder_iterations"])
def test_endless_rejection_blocks_the_task_and_only_a_human_lifts_that(project, limit):
    project.script("""
        def code_reviewer():
            approve() if "One more try" in PROMPT else reject("Still wrong")

        def orchestrator():
            note("lifted", attempt("unblock-task", "a", "--reason", "Again")["ok"])
    """)
    project.init(tasks="a", **{limit: 2})

    assert limit in project.run(code=3).stdout
    assert (len(project.turns("coder")), project.notes("lifted")) == (2, [False])

    project.liza("unblock-task", "a", "--reason", "One more try")
    project.run()


def test_a_doer_and_the_orchestrator_cannot_hand_a_task_to_and_fro_for_ever(project):
    project.script("""
        def coder(): liza("mark-blocked", TASK, "--reason", "Unclear")
        def orchestrator(): note("lifted", attempt("unblock-task", "a", "--reason", "Just do it")["ok"])
    """)
    project.init(tasks="a")

    assert "a is BLOCKED: Unclear" in project.run(code=3).stdout
    assert project.notes("lifted") == [True, True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("pair", ["coding-pair", "code-planning-pair"])
def test_an_orchestrator_cannot_answer_each_blocked_task_with_a_new_one_for_ever(project, pair):
    project.script(f"""
        def coder(): liza("mark-blocked", TASK, "--reason", "Unclear")

        def orchestrator():
            known = liza("get", "tasks")
            liza("cancel-task", known[-1]["id"], "Start over")
            liza("add-task", "--id", f"t{{len(known)}}", "--desc", "Again", "--done", "Done", "--role-pair", "{pair}")
    """)
    project.init("--auto-resume", tasks="a", max_turns=20)

    assert "blocked_replacement_chain" in project.run(code=3).stdout
    assert len(project.turns("coder")) == 3


@pytest.mark.slow
def test_a_chain_of_urgent_discoveries_ends_with_the_human(project):
    project.script("""
        def coder():
            liza("log-discovery", f"More to do after {task()['id']}", "--urgency", "immediate")
            deliver()

        def orchestrator():
            liza("add-task", "--id", f"t{len(liza('get', 'tasks'))}", "--desc", "More", "--done", "Done")
    """)
    project.init(tasks="a", max_turns=20)

    assert project.run().stdout.count("URGENT DISCOVERY") == 3
    assert len(project.turns("orchestrator")) == 2


def test_an_escalation_does_not_get_a_task_past_its_review_cycles(project):
    project.script("""
        def coder(): deliver(None, *["--contest", f"1=Harm {time.time()}"] * bool(task()["objections"]))
        def code_reviewer(): reject("Wrong", *["--rule", "1=escalate:Which is meant?"] * bool(task()["objections"]))
    """)
    project.init(tasks="a", max_review_cycles=2)

    output = project.run(code=3).stdout
    assert "max_review_cycles" in output and "Which is meant?" in output
    assert project.turns("orchestrator") == []  # It could not lift this block.


def test_an_agent_that_does_not_settle_is_reminded_once_and_then_counts_as_crashed(project):
    project.script("def coder(): pass")
    project.init(tasks="a", crash_restart_threshold=2)

    assert "without settling" in project.run(code=3).stdout
    assert ["### Reminder" in turn["prompt"] for turn in project.turns("coder")] == [False, True, False]


def test_a_reviewer_that_crashes_approves_nothing(project):
    project.script("def code_reviewer(): sys.exit('out of memory')")
    project.init(tasks="a", crash_restart_threshold=2)

    assert "out of memory" in project.run(code=3).stdout
    assert project.statuses() == {"a": "BLOCKED"} and "a.txt" not in project.landed_files()


def test_a_handoff_reaches_the_next_turn_at_no_cost_up_to_its_limit(project):
    project.script("def coder(): liza('handoff', TASK, 'Half done', 'Do the rest')")
    project.init(tasks="a", max_handoffs=1)

    assert "max_handoffs" in project.run(code=3).stdout
    assert ["Do the rest" in turn["prompt"] for turn in project.turns("coder")] == [False, True]
    assert project.task("a")["iteration"] == 1


@pytest.mark.slow
def test_one_seat_takes_tasks_by_priority_and_then_by_the_longest_chain(project):
    tasks = ["free", "head", {"id": "tail", "depends": ["head"], "priority": 5}, {"id": "urgent", "priority": 0}]
    project.init("--max-instances", "1", tasks=tasks)

    project.run()

    assert [(turn["task"], turn["agent"]) for turn in project.turns("coder")] == [
        (task, "coder-1") for task in ("urgent", "head", "free", "tail")
    ]


@pytest.mark.slow
def test_a_base_that_cannot_be_tested_stops_the_run_before_any_turn(project):
    project.init("--test-cmd", "no-such-runner", tasks="a")

    assert "no-such-runner" in project.run(code=3).stdout
    assert not project.turns()


@pytest.mark.slow
def test_a_checkpoint_that_passes_by_itself_lets_no_turn_past_a_broken_base(project):
    project.init("--test-cmd", "no-such-runner", "--auto-resume", tasks="a")
    project.liza("sprint-checkpoint")

    project.run(code=3)

    assert project.events("a") == ["created"]


@pytest.mark.slow
def test_a_seat_stays_alive_and_obeys_a_stop_while_the_base_is_tested(project):
    project.init("--test-cmd", "sleep 1000", tasks="a", heartbeat_interval=1)
    seat = project.spawn("agent", "coder")
    wait_until(lambda: "First the tests" in seat.output())
    first = project.json("get", "agents.coder-1.heartbeat")

    wait_until(lambda: project.json("get", "agents.coder-1.heartbeat") != first)
    project.liza("stop")

    assert seat.wait(30) == 0


@pytest.mark.slow
def test_a_review_that_waits_for_a_blocked_task_does_not_keep_the_run_waiting(project):
    project.script("def coder(): liza('mark-blocked', TASK, '--reason', 'Unclear')")
    project.init(tasks=["plan", {"id": "built", "depends": ["plan"]}])
    board = Workspace(project.root).board
    board.save(replace(board.task("built"), stage=Stage.SUBMITTED))  # As when its plan is being made again.

    assert "plan is BLOCKED" in project.run(code=3, timeout=60).stdout
