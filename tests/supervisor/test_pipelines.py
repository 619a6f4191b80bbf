"""A pipeline of the user's own, with the cardinalities that take whole tasks forward."""

import pytest

from liza.model import pipeline_file
from liza.util.refusal import Refusal
from support.project import wait_until

PIPELINE = """
    pipeline:
      roles:
        lead: {type: orchestrator, allowed-operations: [add-tasks]}
        coder: {type: doer, allowed-operations: [write-checkpoint, submit-for-review]}
        writer: {type: doer, allowed-operations: [write-checkpoint, submit-for-review]}
        reviewer: {type: reviewer, allowed-operations: [submit-verdict]}
      role-pairs:
        build:
          doer: coder
          reviewer: reviewer
          states: {initial: B0, executing: B1, submitted: B2, reviewing: B3, approved: B4, rejected: B5}
        docs:
          doer: writer
          reviewer: reviewer
          states: {initial: D0, executing: D1, submitted: D2, reviewing: D3, approved: D4, rejected: D5}
      sub-pipelines:
        main:
          steps: [build, docs]
          transitions:
            - {name: doc, from: build.approved, to: docs.initial, trigger: auto, cardinality: CARDINALITY}
      entry-points: {main: main.build}
"""


def start(project, cardinality, *tasks):
    project.write({"own.yaml": PIPELINE.replace("CARDINALITY", cardinality)})
    project.init("--config", "own.yaml", tasks=tasks)


def test_one_to_one_follows_code_that_met_the_gates_for_code(project):
    project.script("""
        def coder():
            checkpoint()
            note("empty", attempt("submit-for-review", TASK)["ok"])
            deliver()
    """)
    start(project, "one-to-one", "a")

    project.run()

    assert project.statuses() == {"a": "MERGED", "a-doc": "MERGED"} and project.notes("empty") == [False]
    task = project.turns("writer")[0]["prompt"].partition("## How to work")[2]
    assert "Its task was: Make a" in task and "liza handoff" not in task


def test_a_cohort_follows_supersessions_and_ignores_the_abandoned(project):
    start(project, "many-to-one", "kept", "old", "new", "gone")
    project.liza("supersede-task", "old", "new", "--reason", "Cut better")
    project.liza("cancel-task", "gone", "Not needed")

    project.run()

    [turn] = project.turns("writer")
    assert sorted(project.task(turn["task"])["parent_tasks"]) == ["kept", "new"]


def test_a_pair_with_a_clean_state_may_find_nothing_to_follow_up(project):
    back = "{name: fix, from: docs.approved, to: build.initial, trigger: auto, cardinality: per-subtask}"
    own = PIPELINE.replace("CARDINALITY}", f"one-to-one}}\n            - {back}").replace("D5}", "D5, clean: CLEAN}")
    project.write({"own.yaml": own.replace("write-checkpoint,", "write-checkpoint, set-task-output,")})
    project.init("--config", "own.yaml", tasks=["a" * 120])

    project.run()

    assert list(project.statuses().values()) == ["MERGED", "CLEAN"]


def test_transitions_that_could_never_end_are_refused_at_the_start(project):
    back = "{name: again, from: docs.approved, to: build.initial, trigger: auto, cardinality: one-to-one}"
    project.write({"own.yaml": PIPELINE.replace("CARDINALITY}", f"one-to-one}}\n            - {back}")})

    assert "build -> docs -> build" in project.refused("init", "Go", "--config", "own.yaml")["message"]


def test_a_reference_that_no_output_could_have_is_refused_at_the_start():
    wrong = pipeline_file.built_in().replace(b"output-ref: plan_ref", b"output-ref: plan")

    with pytest.raises(Refusal, match="plan_ref"):
        pipeline_file.load(wrong, "own.yaml")


@pytest.mark.slow
def test_an_edit_of_the_pipeline_waits_for_the_run_that_is_going(project):
    project.script("def coder(): note('started'), wait_for('go'), deliver()")
    start(project, "one-to-one", "a")
    run = project.spawn("run")
    wait_until(lambda: project.notes("started"))
    frozen = project.root / ".liza/pipeline.yaml"
    states = "{initial: N0, executing: N1, submitted: N2, reviewing: N3, approved: N4, rejected: N5}"
    pair = f"role-pairs:\n    new: {{doer: writer, reviewer: reviewer, states: {states}}}"
    frozen.write_text(frozen.read_text().replace("role-pairs:", pair))
    add = ("add-task", "--id", "b", "--desc", "B", "--done", "B", "--role-pair", "new")

    assert "takes effect once" in project.liza(*add, code=1).stderr
    project.signal("go")
    assert run.wait(60) == 0
    project.liza(*add)


def test_a_name_that_could_not_be_part_of_an_id_is_refused_at_the_start(project):
    project.write({"own.yaml": PIPELINE.replace("CARDINALITY", "one-to-one").replace("name: doc", "name: write it up")})

    assert "'write it up' becomes part of an id" in project.refused("init", "Go", "--config", "own.yaml")["message"]
