"""Usage limits, logins, crash loops and budgets, with scripted agents that print a provider's events."""

import os
import sys
import time

import pytest

from liza.board import events
from liza.model.config import Route
from liza.model.turn import Outcome, Owner, TurnResult, Usage
from liza.operations.agent import seats, turns
from liza.operations.workspace import Workspace
from support.board import turns_of
from support.project import wait_until
from support.streams import streaming

# As in a sleep, the wall clock jumps and the monotonic one does not: by an hour for each byte of a file.
SLEEPY_LIZA = """#!{python}
import os, time
from liza.__main__ import main

awake = time.time
time.time = lambda: awake() + 3600 * (os.path.exists({slept!r}) and os.path.getsize({slept!r}))
main()
"""


def one_task(project, cli, **settings):
    project.cli = cli
    project.init("--entry-point", "task", **settings)


@pytest.mark.slow
def test_a_long_limit_is_one_pause_that_costs_no_attempt_while_another_provider_carries_on(project):
    limited = streaming(project, "def coder(): hit_limit(2 * 86400)")
    project.init("--default-doer-cli", limited, tasks=["a", "b", "c"], max_instances=2)
    project.configure(**{"roles.orchestrator.cli": project.cli, "roles.integration-analyst.cli": project.cli})
    first = project.spawn("run")
    wait_until(lambda: first.output().count("claim released") == 2)
    assert "usage limit to lift at" in project.liza("status").stdout
    first.kill()

    second = project.spawn("run")
    wait_until(lambda: "paused until" in second.output())
    project.configure(fallback_clis=project.cli)

    assert second.wait(90) == 0
    assert [turn.provider for turn in turns_of(project)].count(limited) == 2
    assert [project.task(name)["iteration"] for name in "abc"] == [1, 1, 1]
    assert (project.root / ".liza/alerts.log").read_text().count("QUOTA") == 1


@pytest.mark.slow
def test_a_limit_that_exits_0_is_neither_work_nor_a_verdict_and_lifts_by_itself(project):
    script = """
        def coder():
            hit_limit(1) if first_time() else deliver()

        def code_reviewer():
            fail("Rate limit reached. Try again in 1s.", api_error_status=429) if first_time() else approve()
    """
    one_task(project, streaming(project, script), crash_restart_threshold=1)

    project.run()

    for role in ("coder", "code-reviewer"):
        limited, recovered = turns_of(project, role)
        assert (limited.result.outcome, limited.settled) == ("usage-limit", False)
        assert recovered.started >= limited.result.resets_at
    assert project.task("code-1")["iteration"] == 1 and "rejected" not in project.events("code-1")


@pytest.mark.slow
def test_a_limit_with_no_time_is_probed_sparingly_and_resume_tries_at_once(project):
    script = "def coder(): deliver() if (SIGNALS / 'paid').exists() else fail('Credit balance is too low')"
    one_task(project, streaming(project, script))
    run = project.spawn("run")
    wait_until(lambda: "Credit balance is too low" in run.output() and "paused until" in run.output())
    assert len(project.turns()) == 1

    project.signal("paid")
    assert "streaming" in project.liza("resume").stdout

    assert run.wait(50) == 0


@pytest.mark.parametrize("outcome", [Outcome.UNAVAILABLE, Outcome.LIMITED], ids=["outage", "retry-in-1s"])
def test_a_provider_that_fails_all_night_is_tried_ever_more_rarely(project, monkeypatch, outcome):
    project.init(tasks=["a"])
    workspace, now = Workspace(project.root), time.time()
    board, dusk = workspace.board, now
    monkeypatch.setattr(time, "time", lambda: now)

    def fail():
        nonlocal now
        turn = turns.begin(workspace, "coder-1", "a", Route("claude"), seats.this_process())
        reset = now + 1 if outcome is Outcome.LIMITED else None
        turns.end(workspace, turn.id, TurnResult(outcome, "Not now", resets_at=reset))
        now = board.outages(now)["claude"].until

    for _ in range(30):
        fail()

    assert 9 < (now - dusk) / 3600 < 12
    assert (board.task("a").crashes, len(board.events(events.Alert))) == (0, 1)
    for _ in range(7):
        fail()
    assert ("Not now" in (board.task("a").blocked_reason or "")) == (outcome is Outcome.UNAVAILABLE)


def test_an_agent_that_prints_errors_is_not_taken_for_a_provider_that_has_them(project):
    script = """
        def coder():
            for text in ("API Error: 429 rate limit. You've hit your usage limit", "status 401: Invalid API key"):
                emit(type="assistant", message={"content": [{"type": "text", "text": text}]})
                print(text)
                print(text, file=sys.stderr, flush=True)
            RESULT["result"] = "Handled HTTP 429: usage limit, try again in 2 days"
            os._exit(1) if first_time() else deliver()
    """
    one_task(project, streaming(project, script))

    project.run()

    assert [turn.result.outcome for turn in turns_of(project, "coder")] == ["crashed", "finished"]


def test_a_failed_login_ends_a_cli_that_would_go_on_retrying(project):
    script = """
        def coder():
            emit(type="system", subtype="api_retry", error="authentication_failed", attempt=3)
            wait_for("never")
    """
    one_task(project, streaming(project, script, login="streaming log-in"))

    assert project.run(code=3).stdout.endswith("next: streaming log-in, then liza run\n")
    assert len(project.turns()) == 1
    assert "streaming log-in" in (project.root / ".liza/alerts.log").read_text()


def test_a_cli_that_gives_up_on_its_login_may_still_report_its_usage(project):
    script = """
        def coder():
            emit(type="result", is_error=True, result="Who are you?", api_error_status=401)
            emit(padding="x" * 1_000_000)  # More than a pipe holds, so Liza has acted on the failure by now.
            fail("Who are you?", api_error_status=401)
    """
    one_task(project, streaming(project, script))

    project.run(code=3)

    [result] = (turn.result for turn in turns_of(project))
    assert result.outcome == "login-failed"
    assert result.usage == Usage(input_tokens=100, output_tokens=10)


@pytest.mark.slow
def test_a_crash_loop_backs_off_and_blocks_its_task_with_the_cause_and_no_other(project):
    project.script("def coder(): sys.exit('no such model') if TASK == 'bad' else deliver()")
    project.init(tasks=["bad", "good"], crash_restart_threshold=3)

    assert "no such model" in project.run(code=3).stdout.partition("You are needed")[2]

    assert project.statuses() == {"bad": "BLOCKED", "good": "MERGED"}
    first, second, third = (turn for turn in turns_of(project, "coder") if turn.task == "bad")
    assert second.started - first.ended >= 0.5 and third.started - second.ended >= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cap", "low", "price", "cost"),
    [
        ("max_tokens", 100, None, "cost unknown"),
        ("max_turns", 1, None, "cost unknown"),
        ("max_cost_usd", 0.2, 0.25, "$0.25 reported"),
    ],
)
def test_a_cap_ends_the_run_until_it_is_raised_and_an_unknown_price_is_not_zero(project, cap, low, price, cost):
    one_task(project, streaming(project, f"RESULT['total_cost_usd'] = {price}"), **{cap: low})

    said = project.run(code=3).stdout
    assert f"110 tokens, {cost}" in said and f"liza config set {cap}" in said.splitlines()[-1]
    project.run(code=3)
    assert len(project.turns()) == 1

    project.configure(**{cap: 10_000})
    project.run()


@pytest.mark.slow
@pytest.mark.parametrize(("cap", "value"), [("max_tokens", 300), ("max_cost_usd", 2.5)])
def test_turns_that_could_start_together_pass_a_cap_by_less_than_one_turn(project, cap, value):
    project.cli = streaming(project, "RESULT['total_cost_usd'] = 1")
    project.init(tasks="abcdef", max_instances=6, **{cap: value})

    assert cap in project.run(code=3).stdout

    assert len(project.turns()) == 3


@pytest.mark.slow
def test_a_distant_cap_holds_turns_back_only_until_one_has_been_measured(project):
    script = """
        def coder():
            note("begun")
            wait_for("measure" if first_time("first") else "never")
            liza("mark-blocked", TASK, "--reason", "Unclear")
    """
    project.cli = streaming(project, script)
    project.init(tasks="abcd", max_tokens=10**6)
    project.spawn("run")
    wait_until(lambda: project.notes("begun"))
    assert "max_tokens" in project.json("status")["waiting"]["d"]

    project.signal("measure")

    wait_until(lambda: len(project.notes("begun")) == 4)


@pytest.mark.slow
def test_a_total_says_how_much_of_it_has_no_price(project):
    one_task(project, streaming(project, "RESULT['total_cost_usd'] = 0.25 if ROLE == 'coder' else 0"), max_turns=2)

    assert "$0.25 reported, cost unknown for 110 tokens" in project.run(code=3).stdout


@pytest.mark.slow
def test_the_cap_on_hours_ends_a_running_turn_and_keeps_its_work(project):
    script = """
        def coder():
            if not (SIGNALS / "raised").exists():
                commit({"begun.txt": "so far"})
                note("begun")
                wait_for("never")
            deliver()
    """
    one_task(project, project.script(script))
    run = project.spawn("run")
    wait_until(lambda: project.notes("begun"))

    project.configure(max_hours=0.0005)

    assert run.wait(20) == 3 and "max_hours" in run.output()
    project.signal("raised")
    project.configure(max_hours=1)
    project.run()
    assert "begun.txt" in project.landed_files()


@pytest.mark.slow
def test_the_start_says_who_pays_and_which_caps_cannot_see_a_cli(project):
    cli = streaming(project, "note('key', os.environ.get('SCRIPTED_KEY'))", api_keys=["SCRIPTED_KEY"])
    project.env["SCRIPTED_KEY"] = "made-up"
    one_task(project, cli, max_turns=1, max_cost_usd=5, max_tokens=10**6)

    said = project.run(code=3).stdout
    assert "BILLED TO SCRIPTED_KEY" in said and "max_cost_usd may not count streaming" in said
    assert "max_tokens may not count streaming" in said

    project.configure(use_api_keys=False, max_turns=2)
    assert "SCRIPTED_KEY is withheld" in project.run(code=3).stdout
    assert project.notes("key") == ["made-up", None]


@pytest.mark.slow
def test_a_sleep_times_no_turn_out_uses_no_hours_and_lets_a_limit_pass(project, monkeypatch):
    script = """
        def coder():
            deliver(), wait_for("slept")

        def code_reviewer():
            hit_limit(10 * 3600) if first_time() else approve()
    """
    one_task(project, streaming(project, script), max_hours=1, crash_restart_threshold=1, max_tokens=10**6)
    slept, sleepy = project.signals / "slept", project.folder / "sleepy-liza"
    sleepy.write_text(SLEEPY_LIZA.format(python=sys.executable, slept=str(slept)))
    sleepy.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr("support.project.LIZA", str(sleepy))
        run = project.spawn("run")
    wait_until(lambda: "submitted_for_review" in project.events("code-1"))

    slept.write_text("z" * 8)
    wait_until(lambda: "paused until" in run.output() or run.poll())
    os.truncate(slept, 11)

    assert run.wait(60) == 0, run.output()
    assert [turn.result.outcome for turn in turns_of(project, "coder")] == ["finished"]


def test_sleep_is_not_charged_as_working_time_and_lapses_no_lease(project, monkeypatch):
    project.init(tasks=["a", "b"])
    workspace, me, other = Workspace(project.root), seats.this_process(), Owner("elsewhere", 1, 0)
    turns.begin(workspace, "coder-1", "a", Route(project.cli), me)
    turns.begin(workspace, "coder-2", "b", Route(project.cli), other)
    morning = time.time() + 8 * 3600
    monkeypatch.setattr(time, "time", lambda: morning)

    turns.after_sleep(workspace.board)
    seats.release_dead(workspace, me)

    assert len(workspace.board.live_turns()) == 2
    assert workspace.board.spent.hours(morning) < 0.1
    morning += workspace.board.config.lease_duration + 1
    seats.release_dead(workspace, me)
    assert [turn.task for turn in workspace.board.live_turns()] == ["a"]
