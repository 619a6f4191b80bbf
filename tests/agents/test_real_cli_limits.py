"""Each real CLI through rework, a failed login and its limits. Only the model is scripted."""

import os
import pty
import select
import subprocess
import termios
import time

import pytest

from support import vendors
from support.board import turns_of
from support.endpoint import Fail
from support.project import LIZA, wait_until

pytestmark = pytest.mark.vendor
REJECTS_ONCE = """
    def code_reviewer():
        reject("The heliotrope is missing") if first_time() else approve()
"""


def begin(project, endpoint, doer, source="", **settings):
    """One task, with the real CLI as its doer."""
    vendors.acts_as_scripted_agents(project, endpoint, source)
    project.liza("init", "Add a file", "--entry-point", "task", "--cli", project.cli, "--default-doer-cli", doer)
    project.configure(sandbox_writable=project.signals, **settings)


def fails_first(endpoint, failure):
    usual = endpoint.model
    endpoint.model = lambda asked: failure() if len(endpoint.asked) == 1 else usual(asked)


@pytest.mark.parametrize("cli", ["claude", "codex", "opencode", "gemini", "qwen", "acp:opencode acp"])
def test_rework_resumes_the_conversation_and_each_turn_counts_its_own_tokens(project, endpoint, cli):
    begin(project, endpoint, cli, REJECTS_ONCE)

    project.run(timeout=280)

    assert "code-1.txt" in project.landed_files()
    first, second = (turn.result for turn in turns_of(project, "coder"))
    assert (first.outcome, second.outcome) == ("finished", "finished")
    assert first.session.id == second.session.id
    rework = next(asked.text for asked in endpoint.asked if "The heliotrope is missing" in asked.text)
    assert "Done." in rework
    assert first.usage.tokens == second.usage.tokens == (110 if cli.startswith("acp:") else 220)
    assert second.usage.cost_usd == (pytest.approx(first.usage.cost_usd) if cli == "claude" else None)


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_conversation_that_the_cli_has_lost_starts_afresh_at_no_cost(project, endpoint, cli):
    forgets = """
        def code_reviewer():
            if first_time():
                sh("rm -r ~/.claude/projects || rm -r ~/.codex/sessions")
                return reject("Again")
            approve()
    """
    # Under a cap the review waits for the doer to exit, so nothing writes the conversation back.
    begin(project, endpoint, cli, forgets, sandbox="off", max_tokens=10**6)

    project.run()

    first, second = (turn.result for turn in turns_of(project, "coder"))
    assert second.outcome == "finished" and first.session.id != second.session.id


@pytest.mark.parametrize(
    ("cli", "fix"),
    [
        ("claude", "claude auth login"),
        ("codex", "codex login"),
        ("opencode", "opencode auth login"),
        ("gemini", "/auth"),
        ("qwen", "/auth"),
    ],
)
def test_a_failed_login_stops_the_run_with_the_command_that_fixes_it(project, endpoint, cli, fix):
    begin(project, endpoint, cli)
    project.env.pop("CLAUDE_CODE_MAX_RETRIES")  # By default it would go on for three minutes.
    logged_in = endpoint.model
    endpoint.model = lambda asked: Fail(401, {"error": {"type": "authentication_error", "message": "Invalid API key"}})

    assert fix in project.run(code=3).stdout.splitlines()[-1]

    assert len(turns_of(project, "coder")) == 1
    if cli in ("claude", "codex"):
        endpoint.model = logged_in
        project.run()
        assert project.task("code-1")["iteration"] == 1


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_usage_limit_is_waited_out_across_a_restart(project, endpoint, cli):
    begin(project, endpoint, cli)
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")  # Limits come with subscriptions.

    def limit():
        reset, prefix = int(time.time()) + 5, "anthropic-ratelimit-unified"
        headers = {f"{prefix}-status": "rejected", f"{prefix}-reset": reset}
        headers[f"{prefix}-representative-claim"] = "five_hour"
        return Fail(429, {"error": {"type": "usage_limit_reached", "message": "Limit", "resets_at": reset}}, headers)

    fails_first(endpoint, limit)
    run = project.spawn("run")
    wait_until(lambda: "paused until" in run.output())
    run.kill()

    project.run()

    limited, recovered = turns_of(project, "coder")
    assert (limited.result.outcome, recovered.result.outcome) == ("usage-limit", "finished")
    assert limited.started < limited.result.resets_at <= recovered.started
    assert project.task("code-1")["iteration"] == 1


def test_opencode_waiting_out_a_long_retry_after_is_at_its_limit(project, endpoint):
    begin(project, endpoint, "opencode", agent_progress_timeout=60, max_turns=1)  # Time enough for it to start.
    endpoint.model = lambda asked: Fail(429, {"error": {"message": "Rate limit reached"}}, {"retry-after": 10800})

    assert "opencode is paused until" in project.run(code=3).stdout

    assert [turn.result.outcome for turn in turns_of(project)] == ["usage-limit"]


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_an_outage_pauses_the_provider_and_costs_the_task_nothing(project, endpoint, cli):
    begin(project, endpoint, cli, crash_restart_threshold=1)
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    fails_first(endpoint, lambda: Fail(500, {"error": {"type": "api_error", "message": "Something broke"}}))

    assert "paused until" in project.run().stdout

    assert [turn.result.outcome for turn in turns_of(project, "coder")] == ["unavailable", "finished"]


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_full_context_is_handed_to_a_fresh_conversation(project, endpoint, cli):
    begin(project, endpoint, cli)
    error = {"type": "invalid_request_error", "code": "context_length_exceeded"}
    fails_first(endpoint, lambda: Fail(400, {"error": error | {"message": "prompt is too long: 9 tokens > 8 maximum"}}))

    project.run()

    full, fresh = turns_of(project, "coder")
    assert (full.result.outcome, fresh.session) == ("context-full", None)
    assert "handoff_resumed" in project.events("code-1")


def test_the_screen_of_codex_opens_on_the_task_and_reaches_the_board(project, endpoint):
    project.init(tasks=["a"])
    endpoint.runs("liza mark-blocked a --reason heliotrope")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (30, 100))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    command = [
        LIZA,
        "agent",
        "coder",
        "--cli",
        "codex",
        "--model",
        "scripted",
        "-i",
    ]  # For a real one it offers a newer.
    project.processes.append(
        subprocess.Popen(command, cwd=project.root, env=project.env | {"TERM": "xterm"}, **streams)
    )

    def answered():
        while select.select([screen], [], [], 0)[0]:
            if b"\x1b[6n" in os.read(screen, 65536):  # It asks where the cursor is.
                os.write(screen, b"\x1b[1;1R")
        return any(asked.follows_tool for asked in endpoint.asked)

    wait_until(answered)
    assert project.task("a")["blocked_reason"] == "heliotrope"
