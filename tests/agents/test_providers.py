"""The catalog, and reading what CLIs say."""

import io
import json
import os
import re
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from liza.agents.providers import catalog, failures
from liza.agents.providers.base import Launch, ToolCall
from liza.agents.transcript import Transcript
from liza.util.refusal import Refusal
from support.board import turns_of
from support.project import wait_until
from support.streams import streaming


@pytest.fixture
def in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("purchase more credits or try again at 11:41 AM.", "2026-12-25 11:41"),
        ("try again at 12:05 PM.", "2026-12-25 12:05"),
        ("try again at 10:30 AM.", "2026-12-25 10:30:35"),
        ("try again at Dec 28th, 2026 5:44 PM.", "2026-12-28 17:44"),
        ("try again at Jan 2nd, 2027 12:01 AM.", "2027-01-02 00:01"),
        ("You've hit your limit · resets 3am (UTC)", "2026-12-26 03:00"),
        ("resets Dec 27 at 9am (Asia/Tokyo)", "2026-12-27 00:00"),
        ("Your quota will reset after 2h3m4s.", "2026-12-25 12:33:24"),
        ("try again in 2 days, 3 hours and 1 minute.", "2026-12-27 13:31:20"),
        ("try again in 20ms", "2026-12-25 10:30:21"),
        ("try again at Feb 31st, 2027 1:00 AM", None),
        ("resets 3pm (No/Where)", None),
        ("try again later", None),
    ],
)
def test_a_reset_given_as_prose(in_utc, message, expected):
    assert failures.reset_time(message, moment("2026-12-25 10:30:20")) == (expected and moment(expected))


def opencode_error(name, **data):
    return {"type": "error", "error": {"name": name, "data": data}}


def copilot_error(kind, message):
    return {"type": "session.error", "data": {"errorType": kind, "message": message}}


def pi_error(message):
    return {"type": "agent_end", "messages": [{"stopReason": "error", "errorMessage": message}]}


def failed(message):
    return {"type": "result", "status": "error", "is_error": True, "error": {"message": message}}


@pytest.mark.parametrize(
    ("cli", "event", "outcome", "timed"),
    [
        ("codex", {"type": "turn.failed", "error": {"message": "last status: 429"}}, "usage-limit", False),
        ("codex", {"type": "turn.failed", "error": {"message": "high demand"}}, "unavailable", False),
        ("codex", {"type": "turn.failed", "error": {"message": "status 400: no such model"}}, "crashed", False),
        ("claude", failed("API Error: 529 Overloaded"), "unavailable", False),
        ("claude", failed("No") | {"api_error": "connection_failed"}, "unavailable", False),
        (
            "claude",
            failed("OAuth token revoked · Please run /login") | {"api_error_status": 403},
            "login-failed",
            False,
        ),
        ("codex", {"type": "turn.failed", "error": {"message": "Your team is out of credits."}}, "usage-limit", False),
        ("codex", {"type": "turn.failed", "error": {"message": "The model is at capacity."}}, "unavailable", False),
        ("codex", {"type": "error", "message": "Reconnecting... status 401"}, "crashed", False),
        (
            "opencode",
            opencode_error("APIError", message="Slow", statusCode=429, responseHeaders={"retry-after": "9"}),
            "usage-limit",
            True,
        ),
        ("opencode", opencode_error("ContextOverflowError"), "context-full", False),
        ("gemini", failed("You exceeded your current quota. Suggested retry after 7384s."), "usage-limit", True),
        ("gemini", failed("[API Error: No] To increase your limits, request a quota increase"), "usage-limit", False),
        ("gemini", failed("The input token count (5) exceeds the maximum"), "context-full", False),
        ("gemini", failed("This client is no longer supported for Gemini Code Assist."), "login-failed", False),
        ("copilot", copilot_error("quota", "No credits are left"), "usage-limit", False),
        ("copilot", copilot_error("rate_limit", "Please try again in 2 hours."), "usage-limit", True),
        ("copilot", copilot_error("context_limit", "Too much"), "context-full", False),
        ("copilot", copilot_error("quota", "Of a subagent") | {"agentId": "helper"}, "crashed", False),
        ("pi", pi_error("500: Something broke"), "unavailable", False),
        ("pi", pi_error("401: No") | {"willRetry": True}, "crashed", False),
        ("qwen", failed("Quota exhausted: wait"), "usage-limit", False),
        ("qwen", failed("[API Error: 400 The maximum context length is 9]"), "context-full", False),
        ("acp:agent", {"error": "No", "code": -32000}, "login-failed", False),
        ("acp:agent", {"stop": "refusal", "usage": None}, "crashed", False),
        ("cursor", {"type": "result", "is_error": False}, "finished", False),
    ],
)
def test_the_outcome_comes_from_the_event_and_not_the_exit_code(cli, event, outcome, timed):
    transcript = Transcript(catalog.provider(cli), None, None)
    transcript.on_stdout(json.dumps(event))

    result = transcript.result(0, None)

    assert (result.outcome, bool(result.resets_at)) == (outcome, timed)


def test_a_time_out_while_the_cli_waits_for_the_network_is_an_outage():
    transcript = Transcript(catalog.provider("codex"), None, None)

    transcript.on_stdout(json.dumps({"type": "error", "message": "Reconnecting... waiting for network"}))
    assert transcript.overdue("silence").outcome == "unavailable"

    transcript.on_stdout(json.dumps({"type": "item.started"}))
    assert transcript.overdue("silence").outcome == "timed-out"


@pytest.mark.parametrize(
    ("status", "error", "outcome"), [(429, "rate_limit", "usage-limit"), (529, "server_error", "unavailable")]
)
def test_a_time_out_while_claude_retries_is_its_providers_doing(status, error, outcome):
    transcript = Transcript(catalog.provider("claude"), None, None)

    transcript.on_stdout(json.dumps({"type": "system", "subtype": "api_retry", "error": error, "error_status": status}))

    assert transcript.overdue("silence").outcome == outcome


def test_a_secret_is_masked_in_what_is_stored_and_does_not_garble_the_events(monkeypatch):
    monkeypatch.setenv("PARTITION_KEY", "session_id")
    monkeypatch.setenv("DB_PASSWORD", "correct-horse")
    transcript = Transcript(catalog.provider("claude"), None, log := io.StringIO())
    transcript.on_stdout(json.dumps({"type": "system", "subtype": "init", "session_id": "one"}))
    transcript.on_stdout(json.dumps(failed("Cannot use correct-horse")))

    result = transcript.result(1, None)

    assert (result.session.id, result.detail) == ("one", "Cannot use ***")
    assert "correct-horse" not in log.getvalue()


@pytest.mark.parametrize(
    ("cli", "counts", "tokens"),
    [
        ("claude", {"input_tokens": 100, "cache_read_input_tokens": 80}, 180),
        ("qwen", {"input_tokens": 100, "cache_read_input_tokens": 80}, 100),
        ("cursor", {"inputTokens": 100, "cacheReadTokens": 80}, 180),
        ("cursor", {"promptTokens": 100}, None),
    ],
)
def test_cached_tokens_count_once_and_strange_counters_are_unknown(cli, counts, tokens):
    transcript = Transcript(catalog.provider(cli), None, None)
    transcript.on_stdout(json.dumps({"type": "result", "is_error": False, "usage": counts}))

    usage = transcript.result(0, None).usage

    assert (usage and usage.tokens) == tokens


def test_a_cli_that_refuses_to_start_without_a_login_is_understood():
    transcript = Transcript(catalog.provider("gemini"), None, None)
    transcript.on_stderr("Please set an Auth method in your settings.json")

    assert transcript.result(41, None).outcome == "login-failed"


@pytest.mark.parametrize(
    ("cli", "errors", "outcome"),
    [
        ("copilot", ["Error: No authentication information found.", *["Advice"] * 7], "login-failed"),
        ("pi", ["No API key found for the selected model.", *["Advice"] * 5], "login-failed"),
        ("kimi", ["error: failed to run prompt: No model configured. Run `kimi`", "See log"], "login-failed"),
        ("kimi", ["error: failed to run prompt: provider.api_error: 500 Something broke"], "unavailable"),
        ("kimi", ["FAILED test_client.py - Error: 429 rate limit"], "crashed"),  # From a command of its agent's.
    ],
)
def test_a_failure_that_is_only_on_standard_error(tmp_path, cli, errors, outcome):
    transcript = Transcript(catalog.provider(cli), None, None)
    transcript.on_stdout(json.dumps({"type": "session", "id": "printed-by-pi"}))
    for line in errors:
        transcript.on_stderr(line)

    transcript.on_exit(Launch("", "", tmp_path, tmp_path, False), 1)

    assert transcript.result(1, None).outcome == outcome


@pytest.mark.parametrize(("cli", "name"), [("copilot", "usage.json"), ("vibe", "reports/export.json")])
@pytest.mark.parametrize("spoil", [os.mkfifo, os.mkdir, lambda path: path.write_bytes(b"\xff[")])
def test_a_report_that_the_agent_has_spoilt_is_ignored(tmp_path, cli, name, spoil):
    (tmp_path / "reports").mkdir()
    spoil(tmp_path / name)
    transcript = Transcript(catalog.provider(cli), None, None)

    transcript.on_exit(Launch("", "", tmp_path, tmp_path, False), 0)

    assert transcript.result(0, None).usage is None


@pytest.mark.parametrize(
    ("call", "action"),
    [
        ({"readToolCall": {"args": {"path": "a.py"}}, "toolCallId": "1"}, "read a.py"),
        ({"shellToolCall": {"args": {"command": "make test"}}}, "make test"),
        ({"function": {"name": "delete", "arguments": '{"path": "b.py"}'}}, "delete b.py"),
    ],
)
def test_a_tool_call_of_cursors_is_shown_once(call, action):
    events = [{"type": "tool_call", "subtype": stage, "tool_call": call} for stage in ("started", "completed")]

    assert [found for event in events for found in catalog.provider("cursor").parse(json.dumps(event))] == [
        ToolCall(action)
    ]


@pytest.mark.parametrize("name", ["kimi", "copilot", "devin"])
def test_a_users_entry_replaces_ours(tmp_path, name):
    (tmp_path / "home/.liza").mkdir()
    (tmp_path / "home/.liza/providers.yaml").write_text(f"{name}: {{command: [mine]}}")

    assert catalog.provider(name).executable == "mine"


def test_each_version_that_is_called_verified_is_the_pinned_one():
    pins = Path(__file__).parents[1] / "vendor"
    pinned = json.loads((pins / "package.json").read_text())["dependencies"]
    pinned |= dict(line.split("==") for line in (pins / "requirements.in").read_text().split())

    claimed = [re.match(r"real CLI ([\d.]+)", provider.verified) for provider in catalog.known().values()]

    assert sorted(found[1] for found in claimed if found) == sorted(pinned.values())


@pytest.mark.parametrize("cli", [*catalog._ADAPTERS, *catalog._REPLACEABLE, "devin", "acp:agent", "exec:agent"])
def test_no_cli_gets_its_prompt_as_an_argument(tmp_path, cli):
    prompt = "A requirement.\n" * 70_000
    invocation = catalog.provider(cli).invocation(Launch("A rule.\n" * 20_000, prompt, tmp_path, tmp_path, False))

    assert max(map(len, invocation.argv)) < 10_000
    named = [file.read_text() for file in tmp_path.glob("*.md") if str(file) in " ".join(invocation.argv)]
    assert any(prompt in text for text in (invocation.stdin, *named))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("mine:\n  comand: [x]\n", "line 2.*Did you mean 'command'"),
        ("mine:\n  command: []\n", "line 2"),
        ("mine:\n  command: [x]\n  output: xml\n", "line 3"),
        ("claude:\n  command: [x]\n", "line 1.*choose a name"),
        ("- mine\n", "providers.yaml"),
    ],
)
def test_a_mistake_in_the_users_catalog_is_located(tmp_path, text, problem):
    (tmp_path / "home/.liza").mkdir()
    (tmp_path / "home/.liza/providers.yaml").write_text(text)

    with pytest.raises(Refusal, match=problem):
        catalog.provider("mine")


def test_the_list_says_what_is_installed_and_how_far_it_is_verified(project):
    streaming(project)

    listed = {entry["id"]: entry for entry in project.json("providers")}

    assert {name for name, entry in listed.items() if entry["experimental"]} == {"gemini", "vibe"}
    unrun = {name for name, entry in listed.items() if entry["verified"] == "documentation only"}
    assert unrun == {"cursor", "devin"}
    assert listed["streaming"]["installed"]


def test_each_role_and_each_seat_can_have_its_own_cli_and_model(project):
    cli = streaming(project, "note('arguments', sys.argv[3:])")
    project.init("--entry-point", "task", **{"roles.code-reviewer.cli": cli, "roles.code-reviewer.model": "large"})
    seat = project.spawn("agent", "coder", "--cli", cli, "--model", "small", "--agent-id", "coder-7", "--no-log")

    project.spawn("agent", "code-reviewer")

    wait_until(lambda: "merged" in seat.output())
    assert project.notes("arguments") == [["--model", "small"], ["--model", "large"]]
    assert turns_of(project, "coder")[0].agent == "coder-7"
    assert not list(project.root.glob(".liza/agent-*/*coder-7*"))


@pytest.mark.slow
def test_a_program_that_does_not_speak_acp_is_named(project):
    project.cli = "acp:true"
    project.init("--entry-point", "task", max_turns=1)

    project.run(code=3)

    assert "does not speak ACP" in turns_of(project)[0].result.detail
