"""The recipes of docs/recipes.md, typed as they stand there."""

import json

import pytest

from support.project import wait_until

pytestmark = pytest.mark.slow

NO_TEST = ("--explain", "untested=It is text", "--explain", "no-red-test=It is text")
CRASH_SCENE = """
    def coder():
        if first_time():
            commit({"committed.txt": "one\\n"}), write({"loose.txt": "two\\n"})
            note("working"), wait_for("never")
        deliver()
"""


def test_start_agents_watch_them_and_stop(project):
    project.script("""
        def orchestrator():
            liza("add-task", "--id", "cp-1", "--role-pair", "code-planning-pair", "--desc", "Plan", "--done", "Yes")

        def coder():
            note("working"), wait_for("never")
    """)
    project.init("--entry-point", "technical-spec", "--auto-resume")
    roles = ["orchestrator", "code-planner", "code-plan-reviewer", "coder", "code-reviewer"]
    agents = [project.spawn("agent", role) for role in roles]
    wait_until(lambda: project.notes("working") and len(project.json("get", "agents")) == 5)

    assert "IMPLEMENTING_CODE" in project.liza("get", "tasks", "--format", "table").stdout
    row = next(
        line for line in project.liza("get", "agents", "--format", "table").stdout.splitlines() if "WORKING" in line
    )
    assert row.startswith("coder-1") and "cp-1-code-0" in row
    assert "cp-1-code-0" in project.liza("status").stdout
    assert (project.root / ".liza/alerts.log").exists()
    project.liza("stop", "--reason", "Done for today")

    assert [agent.wait(60) for agent in agents] == [0] * 5
    assert project.json("get", "agents") == [] and project.statuses()["cp-1-code-0"] == "DRAFT_CODE"


def test_pause_adjust_and_resume(project):
    project.script("""
        def coder():
            note("working"), wait_for("paused"), deliver()
    """)
    project.init("--auto-resume", tasks=["a", {"id": "b", "depends": ["a"]}])
    run = project.spawn("run")
    wait_until(lambda: project.notes("working"))

    project.liza("pause", "--reason", "Rewording b")
    project.signal("paused")
    wait_until(lambda: project.statuses()["a"] == "CODE_TO_REVIEW" and not project.json("get", "agents"))
    state = project.root / ".liza/state.yaml"
    state.write_text(state.read_text().replace("Make b", "Make a better b"))
    assert project.liza("validate").stdout == "VALID\n"
    assert "paused" in project.json("status")["waiting"]["a"]
    assert run.poll() is None and not project.turns("code-reviewer")
    project.liza("resume")

    assert run.wait(90) == 0, run.output()
    assert "Make a better b" in project.turns("coder", "b")[0]["prompt"]


def test_handle_a_rejection_by_hand(project):
    project.script("""
        def code_reviewer():
            approve() if Path("greeting.txt").exists() else reject("There is no greeting")
    """)
    project.init(tasks=["a"])
    coder = project.spawn("agent", "coder")
    wait_until(lambda: project.statuses()["a"] == "CODE_TO_REVIEW" and not project.json("get", "agents.active_count"))
    coder.terminate(), coder.wait(30)
    reviewer = project.spawn("agent", "code-reviewer")
    wait_until(lambda: project.statuses()["a"] == "CODE_REJECTED")
    assert "There is no greeting" in project.liza("get", "a.rejection_reason").stdout
    assert project.json("get", "a.review_cycles_total") == 1

    assert "There is no greeting" in project.liza("claim-task", "a", "coder-1").stdout
    worktree = project.root / ".worktrees/a"
    project.commit({"greeting.txt": "hello\n"}, worktree)
    commit = project.git("rev-parse", "HEAD", cwd=worktree)
    project.liza("submit-for-review", "a", commit, "--agent-id", "coder-1", *NO_TEST)

    wait_until(lambda: project.statuses()["a"] == "MERGED")
    assert project.landed_files() >= {"a.txt", "greeting.txt"} and reviewer.poll() is None


@pytest.mark.parametrize("recover", [("recover-task", "a"), ("recover-agent", "coder-1"), None])
def test_recover_from_a_crash(project, recover):
    project.script(CRASH_SCENE)
    project.init(tasks=["a"])
    agent = project.spawn("agent", "coder")
    wait_until(lambda: project.notes("working"))
    if recover:
        assert "--force" in project.refused(*recover)["remedy"]
    agent.kill(), agent.wait()
    assert "coder-1 is gone" in project.json("status")["waiting"]["a"]

    if recover:
        assert [agent["id"] for agent in project.json("get", "agents", "--zombies")] == ["coder-1"]
        assert project.refused("validate")["remedy"] == "liza recover-agent coder-1"
        project.liza(*recover), project.liza(*recover)
        assert project.statuses() == {"a": "DRAFT_CODE"} and project.json("get", "agents") == []
        assert len(project.git("for-each-ref", "refs/liza/salvage/a").splitlines()) == 1
        project.liza("validate")
    else:
        project.spawn("agent", "coder", "--agent-id", "coder-1")
        wait_until(lambda: project.statuses()["a"] == "CODE_TO_REVIEW")

    project.run()
    assert project.landed_files() >= {"committed.txt", "loose.txt"}


def test_recover_an_agent_and_start_it_again(project):
    project.script(CRASH_SCENE)
    project.init(tasks=["a"])
    agent = project.spawn("agent", "coder")
    wait_until(lambda: project.notes("working"))

    try:
        pid = project.json("recover-agent", "coder-1", "--force", "--cli", project.cli)["pid"]
        assert agent.wait(30) == 0
        wait_until(lambda: project.statuses()["a"] == "CODE_TO_REVIEW")
        assert project.json("get", "agents.coder-1.pid") == pid
    finally:
        project.liza("stop")
        wait_until(lambda: not project.json("get", "agents"))


def test_call_a_checkpoint_read_it_and_go_on(project):
    project.script("""
        def coder():
            note("working"), wait_for("called"), deliver()
    """)
    project.init(tasks=["a"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("working"))

    project.liza("sprint-checkpoint")
    project.signal("called")

    assert run.wait(60) == 3 and not project.turns("code-reviewer")
    assert "a: Make a (CODE_TO_REVIEW)" in (project.root / ".liza/sprint_summary.md").read_text()
    assert project.json("get", "metrics")["task_submitted_for_review_count"] == 1
    assert project.json("resume")["sprint"]["status"] == "IN_PROGRESS"
    project.run()


def test_answer_the_circuit_breaker(project):
    project.script("""
        def coder():
            if not (SIGNALS / "fixed").exists():
                sys.exit("the toolchain is missing")
            deliver()
    """)
    project.init("--auto-resume", tasks=["a", "b", "c"])
    project.run(code=3)

    assert project.json("analyze")["triggered"]
    assert project.json("get", "sprint.status") == "CHECKPOINT"
    assert "the toolchain is missing" in (project.root / ".liza/circuit_breaker_report.md").read_text()
    project.signal("fixed")
    project.liza("resume")

    project.run()
    assert not project.json("analyze")["triggered"]


def test_repair_a_failed_integration_by_hand(project):
    project.script("""
        def coder():
            deliver({"shared.txt": f"{TASK}\\n"})
    """)
    project.init(tasks=["a", "b"])
    coder = project.spawn("agent", "coder")
    wait_until(lambda: set(project.statuses().values()) == {"CODE_TO_REVIEW"})
    coder.terminate(), coder.wait(30)
    project.spawn("agent", "code-reviewer")
    wait_until(lambda: project.statuses() == {"a": "MERGED", "b": "INTEGRATION_FAILED"})

    assert "shared.txt" in project.liza("claim-task", "b", "coder-2").stdout
    worktree = project.root / ".worktrees/b"
    assert "<<<<<<<" in (worktree / "shared.txt").read_text()
    project.commit({"shared.txt": "a and b\n"}, worktree)
    project.liza("submit-for-review", "b", *NO_TEST, cwd=worktree)

    wait_until(lambda: project.statuses()["b"] == "MERGED")
    assert project.landed("shared.txt") == "a and b" and len(project.turns("code-reviewer", "b")) == 2


def test_query_the_board_from_a_script(project):
    project.init(tasks=["a"])
    project.run()
    project.add("b")

    def get(*words):
        return project.liza("get", *words).stdout.strip()

    assert (get("config.mode"), get("sprint.status"), get("sprint.metrics.tasks_done")) == (
        "RUNNING",
        "IN_PROGRESS",
        "2",
    )
    assert [task["id"] for task in json.loads(get("tasks", "--format", "json"))] == ["a", "ia-1", "b"]
    assert get("tasks", "--active", "--field", "id,status", "--format", "value") == "b\tDRAFT_CODE"
    assert get("a.status") == "MERGED" and get("sprint.progress_percent") == "67"
    assert "id: " in get("tasks", "a")


def test_supersede_a_task(project):
    project.init(tasks=["big", "elsewhere", {"id": "after", "depends": ["big", "elsewhere"]}])

    for part in ("part-1", "part-2"):
        project.liza("add-task", "--id", part, "--desc", "One half", "--done", "It works")
    project.liza("supersede-task", "big", "part-1,part-2", "--reason", "Too large", "--changed", "Two halves")
    project.liza("supersede-task", "elsewhere", "--reason", "Done", "--recoverability-command", "touch ran")
    project.run()

    assert project.task("after")["depends_on"] == ["part-1", "part-2"]
    assert project.task("elsewhere")["history"][-1]["recoverability_command"] == "touch ran"
    assert not (project.root / "ran").exists()
    assert [project.statuses()[name] for name in ("big", "elsewhere", "after")] == [
        "SUPERSEDED",
        "SUPERSEDED",
        "MERGED",
    ]


def test_cancel_a_task_in_progress(project):
    project.script(CRASH_SCENE)
    project.init(tasks=["a"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("working"))

    saved = project.json("cancel-task", "a", "No longer needed")["salvaged"]

    assert project.landed_files(saved) >= {"committed.txt", "loose.txt"}
    assert not (project.root / ".worktrees/a").exists() and project.json("get", "agents") == []
    assert run.wait(60) == 0 and project.statuses() == {"a": "ABANDONED"}
    assert {"event": "abandoned", "agent": "human", "reason": "No longer needed"}.items() <= next(
        entry for entry in project.task("a")["history"] if entry["event"] == "abandoned"
    ).items()
