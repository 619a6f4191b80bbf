"""The circuit breaker: each pattern trips it, and what falls just short does not."""

import json
import sys

import pytest
from msgspec.structs import replace
from ruamel.yaml import YAML

from liza.board import events, health
from liza.commands import clock_alerts
from liza.git.repo import Repo
from liza.model import lifecycle
from liza.model.breaker import PATTERNS
from liza.model.config import Config, Mode
from liza.model.evidence import Finding, Strength
from liza.model.goal import Progress, Spent, Trigger
from liza.operations.goal import checkpoints, goals, sprints
from liza.operations.health import breaker, observations
from liza.operations.task import tasks, work
from liza.operations.workspace import Caller, Workspace
from liza.util.refusal import Refusal
from liza.views import health_shapes
from support.project import wait_until


class Story:
    """A board on which things go wrong, analysed after each step as a supervisor would."""

    def __init__(self, root):
        repo = Repo(root)
        self.workspace = goals.begin(
            repo, goals.propose(repo, "Build it", spec=None, entry_point=None, pipeline=None, config=Config())
        )
        self.board = self.workspace.board
        new = [tasks.NewTask(name, "Make it", "It exists") for name in "abcd"]
        plan = tasks.NewTask("plan", "Plan it", "Planned", role_pair="code-planning-pair")
        tasks.add(self.workspace, Caller(), [*new, plan])

    def report(self, kind, by="coder-1", **details):
        observations.log_anomaly(self.board, Caller(by), kind, "It happened", details)
        breaker.analyze(self.workspace)

    def event(self, details, task):
        self.board.log(details, "coder-1", task)
        breaker.analyze(self.workspace)

    def crash(self, task):
        self.event(events.TurnFailed("It went wrong"), task)

    def reject(self, task):
        self.event(events.Rejected(reason="It went wrong"), task)

    def refuse(self, task, kind="checks-failed", test=None):
        finding = Finding(kind, Strength.REFUSE, "No", tests=(test,) if test else ())
        self.event(events.SubmissionRefused(reason="It went wrong", findings=[finding]), task)

    def block(self, task):
        work.save_blocked(self.board, lifecycle.block(self.board.task(task), "Which database?"), "coder-1")
        breaker.analyze(self.workspace)

    def replace(self, task, successor):
        tasks.supersede(self.workspace, Caller(), task, [successor], "Another cut")

    @property
    def tripped(self):
        trip = health.open_trip(self.board)
        return trip and trip.details["pattern"]

    @property
    def alerts(self):
        return [event.details["category"] for event in self.board.events(events.Alert)]


@pytest.fixture
def story(project):
    return Story(project.root)


def reported(kind, **details):
    return lambda story: story.report(kind, **details)


def did(action, *args, **details):
    return lambda story: getattr(story, action)(*args, **details)


def each(action, times, *args, **details):
    return [did(action, task, *args, **details) for task in "abc" for _ in range(times)]


# For each pattern: the steps that trip it, and a last step that is like the real one and does not.
CASES = {
    "retry_cluster": (
        [reported("retry_loop", error_pattern=text) for text in ("Lock timeout", "lock timeout.", "LOCK  timeout")],
        reported("retry_loop", error_pattern="disk full"),
    ),
    "debt_accumulation": ([reported("trade_off", debt_created="true")] * 3, reported("trade_off", debt_created="no")),
    "assumption_cascade": (
        [reported("assumption_violated", assumption="ids are unique")] * 2,
        reported("assumption_violated", assumption="names are unique"),
    ),
    "spec_gap_cluster": (
        [reported("spec_ambiguity", spec_ref="spec.md#Login")] * 2,
        reported("spec_ambiguity", spec_ref="spec.md#Logout"),
    ),
    "workaround_pattern": (
        [reported("workaround", root_cause="no API"), reported("trade_off", root_cause="no API", debt_created="no")],
        reported("workaround", root_cause="slow API"),
    ),
    "external_service_outage": (
        [reported("external_blocker", blocker_service="PyPI")] * 2,
        reported("external_blocker", blocker_service="npm"),
    ),
    "provider_audit_degradation": (
        [reported("provider_audit_degraded", by=agent, provider="codex") for agent in ("coder-1", "coder-2")],
        reported("provider_audit_degraded", by="coder-2", provider="claude"),
    ),
    "planning_review_churn": ([did("reject", "plan")] * 4, did("reject", "a")),
    "blocked_replacement_chain": (
        [did("block", "a"), did("replace", "a", "b"), did("block", "b"), did("replace", "b", "c"), did("block", "c")],
        did("block", "d"),
    ),
    "crash_cluster": (each("crash", 3), did("crash", "a")),
    "failing_test_cluster": (each("refuse", 2, test="test_login"), did("refuse", "c", test="test_logout")),
    "refusal_cluster": (each("refuse", 3, "secret"), did("refuse", "c", "dirty-worktree")),
    "review_churn_cluster": (each("reject", 4), did("reject", "d")),
}


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.name)
def test_a_pattern_trips_and_its_evidence_cannot_trip_again(story, pattern):
    steps, _ = CASES[pattern.name]
    for step in steps:
        assert not story.tripped
        step(story)

    assert story.tripped == pattern.name
    assert story.board.sprint.status is Progress.CHECKPOINT
    assert story.board.config.mode is (Mode.CIRCUIT_BREAKER_TRIPPED if pattern.response == "HALT" else Mode.RUNNING)
    assert story.alerts.count("CIRCUIT BREAKER") == 1
    assert pattern.remedy.format(liza="liza") in (story.workspace.state / health.REPORT).read_text()

    sprints.resume(story.workspace, "human")
    steps[-1](story)

    assert checkpoints.running(story.board)


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.name)
def test_a_pattern_that_falls_just_short_does_not_trip(story, pattern):
    steps, near_miss = CASES[pattern.name]

    for step in [*steps[:-1], near_miss]:
        step(story)

    assert checkpoints.running(story.board)


def test_new_evidence_trips_it_again(story):
    for _ in range(2):
        for step in CASES["crash_cluster"][0]:
            step(story)
        assert story.tripped
        sprints.resume(story.workspace, "human")

    assert [
        bool(trip["resolved_at"]) for trip in health_shapes.sections(story.board)["circuit_breaker"]["history"]
    ] == [1, 1]


def test_a_merge_between_them_shows_that_failures_are_the_tasks_own(story):
    for task in "abc":
        for _ in range(3):
            story.crash(task)
        story.event(events.Merged(), "d")

    assert len(health.anomalies(story.board)) == 3
    assert not story.tripped


def test_each_task_may_be_asked_once_to_explain_or_break_a_test_once(story):
    for task in "abcd":
        story.refuse(task, "no-red-test")
        story.refuse(task, test="test_login")
        story.event(events.SubmittedForReview(), task)
        story.block(task)

    assert health.anomalies(story.board) == []


def test_a_test_that_fails_at_the_merge_counts_too(story):
    for task in "abc":
        story.refuse(task, test="test_login")
        story.event(events.IntegrationFailed("It went wrong", tests=["test_login"]), task)

    assert story.tripped == "failing_test_cluster"


def test_tasks_that_give_up_over_one_test_trip_it(story):
    for task in "abc":
        story.refuse(task, test="test_login")
        story.block(task)

    assert story.tripped == "failing_test_cluster"


def test_a_trip_keeps_a_stop_and_shows_the_checkpoint_that_it_covers(story):
    checkpoints.reach(story.board, Trigger.FOREIGN_MOVE, "The branch moved.")
    checkpoints.change_mode(story.board, Mode.STOPPED, "human")

    for step in CASES["spec_gap_cluster"][0]:
        step(story)

    assert story.board.config.mode is Mode.STOPPED
    assert "spec_gap_cluster" in story.board.sprint.reason and "The branch moved." in story.board.sprint.reason


def test_a_pass_with_no_new_trouble_writes_nothing(story):
    story.crash("a")
    story.board.log(events.Claimed(), "coder-1", "a")
    before = story.board.version()

    breaker.analyze(story.workspace)
    clock_alerts.raise_due(story.workspace)

    assert story.board.version() == before


@pytest.mark.parametrize(
    ("kind", "details", "advice"),
    [
        ("retry-lop", {}, "retry_loop"),
        ("retry_loop", {}, "error_pattern=VALUE"),
        ("trade_off", {"debt_created": "some"}, "true or false"),
    ],
)
def test_a_malformed_anomaly_is_refused_with_the_fix(story, kind, details, advice):
    with pytest.raises(Refusal, match=advice):
        story.report(kind, **details)

    assert health.anomalies(story.board) == []


def test_loops_and_limits_alert_once_each(story):
    for cycle in range(1, 5):
        story.board.save(replace(story.board.task("a"), review_cycles_current=cycle))
        story.reject("a")
    for _ in range(7):
        story.refuse("b")
    story.board.set(Spent(turns=4000))
    for _ in range(2):
        clock_alerts.raise_due(story.workspace)

    assert story.alerts == ["APPROACHING LIMIT", "REVIEW LOOP", "REFUSAL LOOP", "APPROACHING LIMIT"]


def test_a_stall_alerts_once_with_what_it_waits_for(project):
    project.init(tasks=["a"], agent_progress_timeout=1, heartbeat_interval=1)
    project.spawn("agent", "code-reviewer")
    alerts = project.root / ".liza/alerts.log"

    wait_until(lambda: "a waits for a coder" in alerts.read_text())
    project.liza("analyze")

    assert alerts.read_text().count("a waits for a coder") == 1


def test_a_run_that_starts_after_a_long_rest_is_not_a_stall(project):
    project.init(tasks=["a"])
    board = Workspace(project.root).board
    board.rows("UPDATE events SET time = time - 86400")

    project.run()

    assert board.events(events.Alert) == []


@pytest.mark.slow
def test_agents_reports_halt_a_run_under_auto_resume_until_a_human_resumes(project):
    project.script("""
        def coder():
            if first_time():
                write({"draft.txt": "begun"})
                liza("log-anomaly", "external_blocker", "503 from the index", "--detail", "blocker_service=PyPI")
                wait_for("never")
            deliver()
    """)
    project.init("--auto-resume", tasks=["a", "b"])

    halted = project.run(code=3)

    assert "circuit_breaker_report.md" in halted.stdout
    assert "503 from the index" in (project.root / ".liza/circuit_breaker_report.md").read_text()
    found = project.json("analyze")
    assert (found["triggered"], found["pattern"]) == (True, "external_service_outage")
    state = YAML(typ="safe").load(project.root / ".liza/state.yaml")
    assert (state["config"]["mode"], state["circuit_breaker"]["status"]) == ("CIRCUIT_BREAKER_TRIPPED", "TRIGGERED")
    assert {item["task"] for item in state["anomalies"]} == {"a", "b"}
    assert project.json("get", "anomalies") == state["anomalies"]

    project.liza("resume")
    assert not project.json("analyze")["triggered"]
    project.run()
    assert project.landed("draft.txt") == "begun"


@pytest.mark.slow
def test_when_every_launch_fails_one_alert_gives_cause_and_remedy(project):
    project.script("sys.exit('model not found')")
    project.init(tasks=["a", "b", "c"])

    project.run(code=3)

    [alert] = (project.root / ".liza/alerts.log").read_text().splitlines()
    assert "crash_cluster" in alert and "model not found" in alert and "Next:" in alert


@pytest.mark.slow
def test_one_test_that_stops_three_tasks_trips_it_with_no_report_from_an_agent(project):
    project.commit(
        {
            "test_layout.py": """
        import pathlib

        def test_no_modules():
            assert not list(pathlib.Path().glob("part_*.py"))
    """
        }
    )
    project.script("""
        def coder():
            checkpoint()
            commit({f"part_{TASK}.py": "X = 1\\n"})
            attempt("submit-for-review", TASK)
            liza("mark-blocked", TASK, "--reason", "I cannot make the tests pass")
    """)
    project.init("--test-cmd", f"{sys.executable} -m pytest -q", tasks=["a", "b", "c"])

    project.run(code=3)

    found = project.json("analyze")
    assert found["pattern"] == "failing_test_cluster" and "test_no_modules" in found["explanation"]


def test_an_urgent_discovery_wakes_the_orchestrator_and_a_deferred_one_waits(project):
    project.script("""
        def coder():
            liza("log-discovery", "The README is stale")
            liza("log-discovery", "Passwords are logged", "--severity", "critical", "--urgency", "immediate")
            note("denied", attempt("set-discovery-disposition", "disc-1", "dismissed")["error"]["code"])
            deliver()

        def orchestrator():
            note("unknown", attempt("set-discovery-disposition", "disc-2", "nowhere")["error"]["code"])
            liza("set-discovery-disposition", "disc-2", "a")
    """)
    project.init(tasks=["a"])

    project.run()

    [woken] = project.turns("orchestrator")
    causes, _, known_issues = woken["prompt"].partition("Known issues so far")
    assert "Passwords are logged" in causes and "stale" not in causes and "stale" in known_issues
    found = project.json("get", "discovered")
    assert [(item["during"], item["converted_to_task"]) for item in found] == [("a", None), ("a", "a")]
    digest = (project.root / ".liza/sprint_summary.md").read_text()
    assert "The README is stale" in digest and "Passwords" not in digest
    assert project.notes("denied") + project.notes("unknown") == ["permission_denied", "not_found"]


@pytest.mark.slow
def test_notify_cmd_hears_once_of_a_question_and_once_of_the_end(project):
    project.script("""
        def coder():
            liza("mark-blocked", TASK, "--reason", "Which $(database)?") if first_time() else deliver()
    """)
    heard = project.folder / "heard"
    project.init(tasks=["a"], notify_cmd=f'echo "$LIZA_EVENT $(head -1)" >> {heard}')

    project.run(code=3)
    project.run(code=3)
    project.liza("unblock-task", "a", "--reason", "SQLite")
    project.run()

    assert heard.read_text().splitlines() == [
        "needs-human a is BLOCKED: Which $(database)?",
        "complete The goal is complete: Build it",
    ]


def test_a_broken_base_is_notified_and_a_broken_notify_cmd_is_an_alert(project):
    project.init("--post-worktree-cmd", "false", tasks=["a"], notify_cmd="echo no display >&2; exit 7")

    ended = json.loads(project.run("--json", code=3).stdout)["result"]

    assert [need["kind"] for need in ended["needs"]] == ["base"]
    assert "notify_cmd exited with 7. no display" in (project.root / ".liza/alerts.log").read_text()
