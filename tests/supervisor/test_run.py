"""A goal, from the first command to the integration branch."""

import json
import subprocess

import pytest
from ruamel.yaml import YAML

from support.project import LIZA, wait_until

PLANNED = """
    def orchestrator():
        liza("add-task", "--id", "cp-1", "--role-pair", "code-planning-pair", "--desc", "Plan", "--done", "Planned")

    def code_planner():
        checkpoint()
        commit({"specs/plans/cp-1.md": "# One\\n# Two\\n"})
        output({"plan_ref": "specs/plans/cp-1.md#One"}, {"depends_on": [0]})
        submit()
"""


def snapshot(project):
    files = (path for path in project.root.rglob("*") if path.is_file())
    ours = (".liza", ".worktrees", ".git")
    mine = {path: path.read_bytes() for path in files if path.relative_to(project.root).parts[0] not in ours}
    return mine, [(project.root / ".git" / name).read_bytes() for name in ("index", "HEAD", "config", "refs/stash")]


def test_one_command_takes_a_goal_to_the_integration_branch(project):
    cli = project.script("")

    done = project.run("Add a file", "--entry-point", "task", "--cli", cli, "--sandbox", "off")

    assert project.statuses() == {"code-1": "MERGED", "ia-1": "INTEGRATION_ANALYSIS_CLEAN"}
    assert "code-1.txt" in project.landed_files()
    assert "NO TESTS" in done.stdout and "git merge integration" in done.stdout
    message = project.git("log", "-1", "--format=%B", "integration")
    assert "code-1" in message and "Do code-1" in message and "code-reviewer-1" in message
    assert not list((project.root / ".worktrees").iterdir())


def test_a_plan_waits_for_the_human_and_takes_two_resumes(project):
    project.script(PLANNED)
    project.init()

    stopped = project.run(code=3)

    assert "liza run --approve" in stopped.stdout
    assert project.json("get", "goal.entry_point") == "technical-spec"
    assert project.statuses() == {"cp-1": "MERGED"}
    assert project.json("resume")["sprint"]["status"] == "COMPLETED"
    project.run(code=3)
    assert project.json("resume")["sprint"]["id"] == "sprint-2"
    project.run()
    second = project.task("cp-1-code-1")
    assert (second["status"], second["depends_on"]) == ("MERGED", ["cp-1-code-0"])
    assert "specs/plans/cp-1.md#One" in project.turns("coder")[0]["prompt"]
    assert len(project.turns("orchestrator")) == 1


@pytest.mark.slow
def test_approve_passes_one_checkpoint_and_auto_resume_all(project):
    project.script(PLANNED.replace("code-planning-pair", "architecture-pair").replace('"cp-1"', '"ar-1"'))
    project.init()
    project.run(code=3)

    project.run("--approve", code=3)
    assert project.statuses() == {"ar-1": "MERGED", "ar-1-cp-0": "MERGED"}

    project.run("--auto-resume")
    assert project.statuses()["ar-1-cp-0-code-1"] == "MERGED"


def test_a_rejection_comes_back_with_its_objections(project):
    project.script("""
        def code_reviewer():
            reject("Round one", "--objection", "No greeting::say hello") if first_time() else approve()
    """)
    project.init(tasks=["greet"])

    project.run()

    first, second = (turn["prompt"] for turn in project.turns("coder"))
    assert "No greeting" not in first
    assert "1. [open] No greeting" in second and "say hello" in second
    task = project.task("greet")
    assert (task["status"], task["iteration"], task["review_cycles_total"]) == ("MERGED", 2, 1)


def test_a_master_plan_needs_two_reviews_that_do_not_see_each_other(project):
    project.script("""
        def code_plan_reviewer():
            if TASK == "cpm-1":
                note("seen", json.dumps(task()) + PROMPT)
            liza("submit-verdict", TASK, "APPROVED", "--reason", "my private grounds")
    """)
    project.init("--auto-resume", tasks=[{"id": "cpm-1", "role_pair": "code-planning-main-pair"}])

    project.run()

    assert len(project.task("cpm-1")["approvals"]) == 2
    assert ["my private grounds" in seen for seen in project.notes("seen")] == [False, False]
    assert project.statuses()["cpm-1-cp-0-code-0"] == "MERGED"


@pytest.mark.slow
def test_a_cohort_follows_supersessions_and_ignores_the_abandoned(project):
    project.script("""
        def epic_planner():
            checkpoint()
            output({}, {}, {})
            submit()
    """)
    project.init(tasks=[{"id": "ep-1", "role_pair": "epic-planning-pair"}])
    project.run(code=3)
    project.liza("resume")
    project.liza("resume")
    project.add({"id": "better", "role_pair": "us-writing-pair"})
    project.liza("supersede-task", "ep-1-uw-0", "better", "--reason", "badly cut")
    project.liza("cancel-task", "ep-1-uw-1", "not needed")

    project.run(code=3)
    project.liza("resume")
    project.liza("resume")

    assert sorted(project.task("ep-1-arm")["parent_tasks"]) == ["better", "ep-1-uw-2"]


def test_integration_findings_become_fixes_until_a_scan_is_clean(project):
    project.script("""
        def integration_analyst():
            checkpoint()
            if TASK == "ia-1":
                output({"desc": "The parts disagree"})
            submit()
    """)
    project.init(tasks=["a"])

    project.run(code=3)
    assert project.statuses()["ia-1-fix-0"] == "DRAFT_CODE"
    project.run("--approve")

    assert list(project.statuses().values()) == ["MERGED", "MERGED", "MERGED", "INTEGRATION_ANALYSIS_CLEAN"]


@pytest.mark.slow
def test_running_out_of_scans_is_not_success(project):
    project.script("""
        def integration_analyst():
            checkpoint(), output({}), submit()
    """)
    project.init("--auto-resume", tasks=["a"], max_global_integration_generations=2)

    assert "max_global_integration_generations 3" in project.run(code=3).stdout
    assert len(project.turns("integration-analyst")) == 2


def test_work_that_an_agent_cancelled_needs_a_human_even_under_auto_resume(project):
    project.script("""
        def coder():
            liza("mark-blocked", TASK, "--reason", "Too hard")

        def orchestrator():
            liza("cancel-task", "hard", "Not worth it")
    """)
    project.init("--auto-resume", tasks=["hard"])

    assert "gave up hard" in project.run(code=3).stdout
    project.liza("resume")
    assert "Given up: hard" in project.run().stdout


def test_naming_merged_work_as_the_successor_gives_a_task_up(project):
    project.script("""
        def coder():
            deliver() if TASK == "easy" else liza("mark-blocked", TASK, "--reason", "Too hard")

        def orchestrator():
            liza("supersede-task", "hard", "easy", "--reason", "Close enough")
    """)
    project.init("--auto-resume", tasks=["easy", {"id": "hard", "depends": ["easy"]}])

    assert "gave up hard" in project.run(code=3).stdout


def test_a_blocked_task_wakes_the_orchestrator_once_and_then_asks_the_human(project):
    project.script("""
        def coder():
            if "Use Postgres" in PROMPT:
                return deliver()
            liza("mark-blocked", TASK, "--reason", "The spec is silent", "--questions", "Which DB?")
    """)
    project.init(tasks=["store", {"id": "api", "depends": ["store"]}])

    assert "Which DB?" in project.run(code=3).stdout
    project.run(code=3)
    assert ["Which DB?" in turn["prompt"] for turn in project.turns("orchestrator")] == [True]
    assert project.json("status")["waiting"]["api"] == "store to merge"

    project.liza("cancel-task", "api", "later")
    project.liza("unblock-task", "store", "--reason", "Use Postgres")
    project.run()


def test_a_run_leaves_a_dirty_checkout_byte_for_byte(project):
    project.commit({"kept.txt": "one\n", "staged.txt": "one\n"})
    project.write({"kept.txt": "stashed\n"})
    project.git("stash")
    project.write({"kept.txt": "edited\n", "staged.txt": "staged\n", "loose.txt": "untracked\n"})
    project.git("add", "staged.txt")
    project.script("""
        def coder():
            deliver({"kept.txt": f"{TASK}\\n"})
    """)
    before = snapshot(project)

    project.init(tasks=["a", "b"])
    project.run()

    assert snapshot(project) == before
    assert project.git("status", "--porcelain").split() == ["M", "kept.txt", "M", "staged.txt", "??", "loose.txt"]


@pytest.mark.slow
def test_seats_in_their_own_terminals_share_the_board_and_never_a_task(project):
    names = [f"t{number}" for number in range(16)]
    project.init("--max-instances", "8", tasks=names)
    project.liza("pause")
    roles = ["coder"] * 8 + ["code-reviewer"] * 2 + ["integration-analyst", "integration-reviewer"]
    seats = [project.spawn("agent", role) for role in roles]
    wait_until(lambda: len(project.json("get", "agents")) == len(roles))

    project.liza("resume")

    assert [seat.wait(120) for seat in seats] == [0] * len(roles)
    assert sorted(turn["task"] for turn in project.turns("coder")) == sorted(names)
    assert len({turn["agent"] for turn in project.turns("coder")}) > 1
    assert project.landed_files() >= {f"{name}.txt" for name in names}


def test_the_views_show_the_board_in_yaml(project):
    awkward = 'yes: "no" # [x]\n\ttab \x1b[31m é \u2028 \x85'
    project.init(tasks=[{"id": "a", "desc": awkward, "done": "123"}])
    project.run()

    state, log = (YAML(typ="safe").load(project.root / ".liza" / name) for name in ("state.yaml", "log.yaml"))

    task = next(task for task in state["tasks"] if task["id"] == "a")
    assert (task["description"], task["done_when"], task["status"]) == (awkward, "123", "MERGED")
    assert task["history"] == project.task("a")["history"]
    assert state["config"] == json.loads(project.liza("get", "config", "--format", "json").stdout)
    assert [entry["seq"] for entry in log] == list(range(1, len(log) + 1))
    assert {"timestamp", "agent", "action", "task", "detail"} < set(next(e for e in log if e["action"] == "merged"))


@pytest.mark.slow
def test_a_run_needs_neither_an_input_nor_a_reader_of_its_output(project):
    project.init()
    project.liza("add-task", "--id=a", "--desc=D", "--done=D", "--spec", "vision.md#Vision", cwd=project.root / "specs")

    command = ["sh", "-c", '"$0" run <&- | head -1', LIZA]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)

    assert not done.stderr
    assert (project.task("a")["status"], project.task("a")["spec_ref"]) == ("MERGED", "specs/vision.md#Vision")


@pytest.mark.slow
def test_a_variable_names_a_cli_only_where_nothing_else_does(project):
    project.env["LIZA_DEFAULT_CLI"] = "exec:false"
    project.init(tasks="a")
    project.env["LIZA_DEFAULT_DOER_CLI"] = project.script("note('own', TASK)", "own")
    coder = project.spawn("agent", "coder")
    wait_until(lambda: project.notes("own"))
    coder.terminate(), coder.wait()
    del project.env["LIZA_DEFAULT_DOER_CLI"]

    project.run()

    assert project.json("config", "get", "default_cli") == project.cli


def test_a_run_that_starts_in_a_pause_says_what_it_waits_for(project):
    project.liza("init", "Build it", "--default-cli", project.cli)
    project.liza("pause")

    run = project.spawn("run")

    wait_until(lambda: "liza resume" in run.output())


def test_init_takes_the_usual_spec_for_a_single_task_too(project):
    assert project.json("init", "Fix it", "--entry-point", "task")["spec_ref"] == "specs/vision.md"
