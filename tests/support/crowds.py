"""Large boards and long queues, for the tests that hold counts and for the benchmark."""

import time

from msgspec.structs import replace

from liza.board import events
from liza.model import pipeline_file
from liza.model.config import Route
from liza.model.evidence import Check, Evidence, Finding, Strength
from liza.model.review import Objection
from liza.model.task import Approval, Checkpoint, Handoff, Stage, Subtask, Task
from liza.operations.agent import seats, turns
from liza.operations.workspace import Workspace
from liza.supervisor import prompts
from support.project import wait_until

ROLES = list(pipeline_file.load(pipeline_file.built_in(), "built in").roles)

LONG = "Words that go on. " * 1000
VERBATIM = {"done_when": "It is done when " + "x" * 400, "objection": "It is wrong " + "y" * 400, "answer": "z" * 400}


def fill(project, count, *, waiting_for):
    """Nine tenths merged, with their history, and the rest waiting."""
    board, now = Workspace(project.root).board, time.time()
    commit = board.goal.tip
    history = [
        events.Claimed(),
        events.PreExecutionCheckpoint(LONG[:200], LONG[:200]),
        events.SubmittedForReview(commit),
        events.ReviewClaimed(commit),
        events.Approved(commit, LONG[:300]),
        events.Merged(commit),
    ]
    with board.transaction():
        for number in range(count):
            task = Task(
                id=f"old-{number}", role_pair="coding-pair", description=LONG[:200], done_when=LONG[:200], created=now
            )
            if number % 10 == 8:
                board.save(replace(task, depends_on=(waiting_for,)), events.Created())
                continue
            approvals = (Approval("code-reviewer-1", "claude", commit, now),)
            board.save(replace(task, stage=Stage.MERGED, merge_commit=commit, approvals=approvals), events.Created())
            for event in history:
                board.log(event, "coder-1", task.id)
    board.close()


def runs_to_merge(project, count, bad):
    """How often the tests run to empty a queue of approved tasks. `bad` passes alone and fails beside `t0`."""
    project.script("def code_reviewer(): note('held'), wait_for('go'), approve()")
    log = project.signals / "runs"
    command = f"echo >> {log}; test ! -e t0.txt -o ! -e {bad}.txt"
    names = [f"t{number}" for number in range(count)]
    tasks = [{"id": name, "priority": int(name != "t0")} for name in names]
    project.init("--test-cmd", command, "--max-instances", count, tasks=tasks, max_coder_iterations=1)
    run = project.spawn("run")
    wait_until(lambda: len(project.notes("held")) == count, timeout=200)
    project.liza("pause")
    project.signal("go")
    wait_until(lambda: set(project.statuses().values()) == {"CODE_APPROVED"})
    log.write_text("")
    project.liza("resume")
    assert run.wait(200) == (3 if bad else 0), run.output()
    assert project.landed_files() == {"specs/vision.md", *(f"{name}.txt" for name in names if name != bad)}
    return log.read_text().count("\n")


def briefs(project):
    """For each role, a turn on a task of a thousand, in which all that can be long is long."""
    project.commit({"specs/vision.md": "The spec goes on. " * 60_000, "LESSONS.md": LONG, "specs/lessons.md": LONG})
    project.liza("init", LONG[:19_000], "--default-cli", project.cli)
    workspace = Workspace(project.root)
    board, pipeline, tip = workspace.board, workspace.pipeline, workspace.board.goal.tip
    notes = (Handoff(0, "coder-1", "context_exhaustion", LONG, LONG, (LONG,), (LONG,), (LONG,)),)
    findings = (Finding("tests-changed", Strength.ANSWER, LONG),) * 20
    evidence = Evidence(findings, (Check("pytest", 1, 1, LONG),), tuple(f"specs/{n}.md" for n in range(1000)))
    small = Task(id="parent", role_pair="coding-pair", description=LONG[:300], done_when="Done", created=0)
    others = [f"t{number}" for number in range(1000)]
    large = replace(
        small,
        description=LONG,
        done_when=VERBATIM["done_when"],
        objections=(Objection(1, VERBATIM["objection"]),),
        answers=(VERBATIM["answer"],),
        scope=LONG,
        validation=(LONG,),
        parent_tasks=("parent",),
        output=(Subtask(LONG[:300], "Done", "src"),) * 200,
        checkpoint=Checkpoint(LONG, LONG),
        evidence=evidence,
        handoff_events=notes,
        handoff_pending=True,
        integration_failure=LONG,
        base_commit=tip,
        review_commit=tip,
    )
    specs, owner = {}, seats.this_process()
    with board.transaction():
        board.save(replace(small, stage=Stage.MERGED, evidence=evidence, handoff_events=notes))
        for name in others:
            board.save(
                replace(small, id=name, parent_tasks=("parent",), stage=Stage.BLOCKED, blocked_reason=LONG[:300])
            )
        causes = [f"blocked:{name}:0" for name in others]
        begun = [turns.begin(workspace, f"{pipeline.orchestrator}-1", None, Route("claude"), owner, causes)]
        for name, pair in pipeline.role_pairs.items():
            for role, stage in ((pair.doer, Stage.REJECTED), (pair.reviewer, Stage.SUBMITTED)):
                task = board.save(replace(large, id=f"{name}-{role}", role_pair=name, stage=stage))
                begun.append(turns.begin(workspace, f"{role}-1", task.id, Route("claude"), owner))
    for turn in begun:
        specs[turn.task or turn.role] = prompts.build_turn_spec(workspace, turn, log=False)
    return specs


def prompt_sizes(project):
    return {name: len((spec.contract + spec.prompt).encode()) for name, spec in briefs(project).items()}
