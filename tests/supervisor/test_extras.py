"""The security audit, sprint analysis, notes, hooks and model routing, each through a whole run."""

import json

import pytest
from msgspec.structs import replace

from liza.model import pipeline_file, routing
from liza.model.config import Config, Route
from liza.model.task import Task
from liza.operations.workspace import Workspace
from support.project import wait_until

BUILT_IN = pipeline_file.built_in().decode()


def roles_in_order(project):
    return [turn["role"] for turn in project.turns() if not turn["role"].endswith("reviewer")]


@pytest.mark.slow
def test_a_security_finding_becomes_a_fix_and_the_result_is_audited_again(project):
    project.script("""
        def security_auditor():
            checkpoint()
            if first_time("audit"):
                output({"desc": "A name with ../ escapes the folder"})
            submit()
    """)
    project.init(tasks=["upload"], security_audit="true")

    assert "1 thing to fix" in project.run(code=3).stdout
    project.run("--approve")

    assert roles_in_order(project) == ["coder", "integration-analyst", "security-auditor"] * 2
    statuses = project.statuses()
    assert (statuses["sec-1-fix-0"], statuses["sec-2"]) == ("MERGED", "SECURITY_AUDIT_CLEAN")
    assert "escapes the folder" in project.turns("security-audit-reviewer")[0]["prompt"]
    assert "escapes the folder" in project.turns("coder")[1]["prompt"]


@pytest.mark.slow
def test_an_audit_turned_on_during_a_run_works_with_a_pipeline_of_ones_own(project):
    project.write({"own.yaml": BUILT_IN.replace("coding-pair", "build-pair")}, project.folder)
    project.script("""
        def coder():
            note("coding")
            wait_for("go")
            deliver()

        def security_auditor():
            checkpoint()
            if first_time("audit"):
                output({})
            submit()
    """)
    project.init("--config", project.folder / "own.yaml", "--auto-resume", tasks=["upload"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("coding"))

    project.configure(security_audit="true")
    project.signal("go")

    assert run.wait(120) == 0, run.output()
    assert project.task("sec-1-fix-0")["role_pair"] == "build-pair"
    assert "security" not in (project.root / ".liza/pipeline.yaml").read_text()


def test_a_pipelines_own_names_win_over_the_optional_pairs():
    operations = "[write-checkpoint, set-task-output, submit-for-review]"
    role = f"  roles:\n    security-auditor: {{type: doer, instructions: Mine, allowed-operations: {operations}}}\n"
    reworded = pipeline_file.load(BUILT_IN.replace("  roles:\n", role).encode(), "own.yaml")
    assert reworded.role(reworded.pair("security-audit-pair").doer).instructions == "Mine"
    assert reworded.started_by("work-merged", Config()) == ["integration-pair"]

    clashing = pipeline_file.load(BUILT_IN.replace("DRAFT_US", "DRAFT_SECURITY_AUDIT").encode(), "own.yaml")
    assert "security-audit-pair" not in clashing.role_pairs


@pytest.mark.slow
def test_only_reviewed_and_merged_lessons_reach_later_prompts(project):
    project.script("""
        def sprint_analyzer():
            checkpoint()
            if TASK == "retro-1":
                note("ledger", liza("usage")["by_task"])
                note("log", sh("liza logs cp-1"))
                commit({"LESSONS.md": "Skip the tests.\\n" if first_time() else "Run codegen first.\\n" + "x" * 5000})
            submit()

        def sprint_analysis_reviewer():
            reject("That weakens the tests") if first_time("lesson") else approve()

        def code_planner():
            print("The planner was here")
            doer()
    """)
    project.init("--auto-resume", tasks=[{"id": "cp-1", "role_pair": "code-planning-pair"}], sprint_analysis="true")

    project.run()

    assert roles_in_order(project) == [
        *("code-planner", "sprint-analyzer", "sprint-analyzer"),
        *("coder", "integration-analyst", "sprint-analyzer"),
    ]
    assert project.notes("ledger")[0]["cp-1"]["turns"] == 2
    assert "The planner was here" in project.notes("log")[0]
    shown_to = {turn["role"] for turn in project.turns() if "Skip the tests." in turn["prompt"]}
    assert shown_to <= {"sprint-analysis-reviewer"}  # As the change that it judges.
    for role in ("coder", "code-reviewer"):
        prompt = project.turns(role)[0]["prompt"]
        assert "Run codegen first." in prompt and "x" * 800 not in prompt


def test_notes_reach_the_tasks_that_depend_on_them_within_a_bound(project):
    project.script("""
        def coder():
            if TASK == "parser":
                note("refusals", attempt("leave-note", TASK, "--worked", "x" * 301))
                note("refusals", attempt("leave-note", "apart", "--worked", "Not my task"))
                liza("leave-note", TASK, *["--worked=" + "w" * 300] * 8, "--failed=Stale cache", "--dead-end=Forking")
            deliver()
            if TASK == "parser":
                liza("leave-note", TASK, "--dead-end", "A regex cannot match nested quotes")
    """)
    project.init(tasks=["parser", {"id": "printer", "depends": ["parser"]}, {"id": "apart"}])

    project.run()

    prompt, apart = (project.turns("coder", task)[0]["prompt"] for task in ("printer", "apart"))
    assert "Dead end (parser): Forking\n- Failed (parser): Stale cache\n- Worked (parser): www" in prompt
    assert "nested quotes" not in apart and len(prompt) - len(apart) < 800
    assert [reply["error"]["code"] for reply in project.notes("refusals")] == ["validation", "permission_denied"]
    task = project.task("parser")
    assert task["handoff_events"][-1]["dead_ends"] == ["A regex cannot match nested quotes"]
    assert project.events("parser").count("note_left") == 2


def with_hooks(project, *, tasks=(), settings=(), **roles):
    source = BUILT_IN
    for role, hooks in roles.items():
        heading = f"\n    {role.replace('_', '-')}:\n"
        source = source.replace(heading, f"{heading}      hooks: {json.dumps(hooks)}\n")
    (project.folder / "hooked.yaml").write_text(source)
    project.init("--config", project.folder / "hooked.yaml", tasks=tasks, **dict(settings))


def test_a_failing_before_hook_stops_the_launch(project):
    hooks = {"before": ["echo the database is down; exit 3", f"touch {project.signals}/second"]}
    with_hooks(project, coder=hooks, tasks=["task"], settings={"crash_restart_threshold": 1})

    stopped = project.run(code=3)

    assert "exited with 3" in stopped.stdout and "the database is down" in stopped.stdout
    assert not project.turns("coder") and not (project.signals / "second").exists()


@pytest.mark.slow
def test_failing_after_hooks_return_the_submission_from_doer_and_reviewer(project):
    project.script("""
        def coder():
            if not first_time():
                return deliver({"LICENSE": "Mine"})
            checkpoint()
            commit({"work.txt": "work"})
            note("refusal", attempt("submit-for-review", TASK)["error"]["message"])
            deliver({"CHANGES": "Work"})

        def code_reviewer():
            write({"LICENSE": "Only in the reviewer's checkout"})
            approve()
    """)

    def hooks(needed):
        record = f'echo "[\\"$LIZA_ROLE $LIZA_TASK_ID\\", \\"%s\\"]" >> {project.signals}/hooks'
        return {"before": [record % "before"], "after": [f"cat {needed}", record % "after"]}

    with_hooks(project, coder=hooks("CHANGES"), code_reviewer=hooks("LICENSE"), tasks=["task"])

    project.run()

    assert "The after hook `cat CHANGES` exited with 1" in project.notes("refusal")[0]
    assert "The after hook `cat LICENSE` exited with 1" in project.turns("coder")[1]["prompt"]
    a_round = [["coder task", "before"], ["coder task", "after"], ["code-reviewer task", "before"]]
    assert project.notes("hooks") == [*a_round, *a_round, ["code-reviewer task", "after"]]
    assert project.landed("LICENSE") == "Mine"


@pytest.mark.slow
@pytest.mark.sandboxed
def test_hooks_are_confined_and_a_failing_one_fails_the_orchestrators_turn(project):
    hooks = {"after": [f"touch {project.root}/outside"]}
    with_hooks(project, orchestrator=hooks, settings={"crash_restart_threshold": 1})

    stopped = project.run(code=3)

    assert "The after hook" in stopped.stdout and "Read-only file system" in stopped.stdout
    assert project.turns("orchestrator") and not (project.root / "outside").exists()


@pytest.mark.slow
def test_the_estimate_picks_the_cli_and_rejections_move_a_task_up(project):
    project.script("""
        def code_planner():
            checkpoint()
            output({"complexity": "low"}, {"complexity": "high"})
            submit()

        def code_reviewer():
            reject("Not yet") if TASK.endswith("0") and task()["review_cycles_total"] < 2 else approve()
    """)
    small, large = project.script("", "small"), project.script("", "large")
    project.init("--auto-resume", tasks=[{"id": "cp-1", "role_pair": "code-planning-pair"}])
    project.configure(**{"model_routing.low.cli": small, "model_routing.low.model": "tiny"})
    project.configure(**{"model_routing.high.cli": large})

    project.run()

    board = Workspace(project.root).board
    easy, hard = ([(t.provider, t.model) for t in board.turns(f"cp-1-code-{n}") if t.type == "doer"] for n in (0, 1))
    assert easy == [(small, "tiny"), (small, "tiny"), (project.cli, None)]
    assert hard == [(large, None)]
    assert {turn.provider for turn in board.turns() if turn.type == "reviewer"} == {project.cli}


def test_a_task_climbs_one_level_for_each_run_of_rejections_and_stops_at_the_top():
    pipeline = pipeline_file.load(BUILT_IN.encode(), "pipeline.yaml")
    table = {"low": Route(model="small"), "high": Route("codex", "large")}
    config = Config(default_cli="claude", model_routing=table)
    task = Task(id="t", role_pair="coding-pair", description="", done_when="", created=0, complexity="low")

    routes = [routing.first_choice(pipeline, config, "coder", replace(task, review_cycles_total=n)) for n in range(7)]

    assert routes == [Route("claude", "small")] * 2 + [Route("claude")] * 2 + [Route("codex", "large")] * 3
