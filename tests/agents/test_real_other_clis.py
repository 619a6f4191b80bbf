"""The real Copilot CLI, pi, Kimi Code and Vibe, and every other CLI's MCP switch. Only the model is scripted."""

import json
import re
import sys

import pytest

from liza.hooks import declaration
from liza.model.turn import Usage
from support import mcp_server, sandboxes
from support.board import turns_of
from support.endpoint import Chat, Fail, Say, Shell

pytestmark = pytest.mark.vendor
CLIS = ["copilot", "pi", "kimi", "vibe"]
SETTLE = "liza mark-blocked $LIZA_TASK_ID --reason heliotrope"
SERVERS = ("docs", "my-db")
SERVER_FILES = {
    "copilot": ".copilot/mcp-config.json",
    "pi": ".pi/agent/mcp.json",
    "gemini": ".gemini/settings.json",
    "qwen": ".qwen/settings.json",
}


def add_servers(project, cli):
    """Each leaves a file of its name when it starts."""
    arguments = {name: ["-IS", mcp_server.__file__, str(project.signals / f"server-{name}")] for name in SERVERS}
    servers = {name: {"command": sys.executable, "args": words} for name, words in arguments.items()}
    if cli == "vibe":
        path = project.home / ".vibe/config.toml"
        entries = [{"name": name, "transport": "stdio", **server} for name, server in servers.items()]
        path.write_text(f"{path.read_text()}\nmcp_servers = {declaration.toml(entries)}\n")
    elif cli == "opencode":
        entries = {name: {"type": "local", "command": [sys.executable, *words]} for name, words in arguments.items()}
        text = f'// Mine.\n{{"mcp": {json.dumps(entries)},}}'
        project.write({".config/opencode/opencode.jsonc": text}, project.home)
    elif cli in SERVER_FILES:
        path = project.home / SERVER_FILES[cli]
        settings = json.loads(path.read_text()) if path.exists() else {}
        shown = {"pi": {"exposure": "direct"}, "copilot": {"tools": ["*"]}}.get(cli, {})
        settings["mcpServers"] = {name: server | shown for name, server in servers.items()}
        project.write({SERVER_FILES[cli]: json.dumps(settings)}, project.home)


def started_servers(project):
    return {path.name.removeprefix("server-") for path in project.signals.glob("server-*")}


def reads_its_prompt_and_runs(endpoint, command):
    """Kimi Code is given only the name of a file."""

    def model(asked):
        if asked.follows_tool:
            return Say("Done.")
        named = re.findall(r"Read all of (\S+), and do", asked.text)
        return Shell(f"cat {named[-1]}; {command}" if named else command)

    endpoint.model = model


def serves_40_tokens_from_cache(monkeypatch):
    usual = Chat.stream

    def stream(*arguments):
        first, last, done = usual(*arguments)
        last["usage"]["prompt_tokens_details"] = {"cached_tokens": 40}
        return first, last, done

    monkeypatch.setattr(Chat, "stream", stream)


@pytest.mark.parametrize("cli", CLIS)
def test_a_task_is_reworked_in_one_conversation_and_merged(project, endpoint, monkeypatch, cli):
    script = project.script('def code_reviewer(): reject("The heliotrope is missing") if first_time() else approve()')
    reads_its_prompt_and_runs(endpoint, f"{script.removeprefix('exec:')} </dev/null")
    serves_40_tokens_from_cache(monkeypatch)
    add_servers(project, cli)
    project.init("--entry-point", "task", sandbox="required", **{"roles.coder.cli": cli})

    project.run(timeout=280)

    assert "code-1.txt" in project.landed_files()
    first, second = (turn.result for turn in turns_of(project, "coder"))
    assert (first.outcome, second.outcome) == ("finished", "finished")
    assert first.session.id == second.session.id
    assert first.usage == second.usage == Usage(input_tokens=120, output_tokens=20, cache_read_tokens=80)
    rework = endpoint.asked[-1].text
    assert "The heliotrope is missing" in rework and "Done." in rework
    assert rework.count("# Liza contract: multi-agent mode") == 1
    assert started_servers(project) == set()
    if cli == "pi":  # The sandbox's blank SYSTEM.md has not replaced its own prompt.
        assert "running inside pi" in rework


FAILURES = {
    "login-failed": Fail(401, {"error": {"message": "Who are you?"}}),
    "usage-limit": Fail(429, {"error": {"message": "Not so fast"}}, {"retry-after": 10800}),
    "context-full": Fail(
        400,
        {"error": {"code": "context_length_exceeded", "message": "This model's maximum context length is 8 tokens"}},
    ),
}


@pytest.mark.parametrize("outcome", ["login-failed", "usage-limit", sandboxes.under_landlock("context-full")])
@pytest.mark.parametrize("cli", CLIS)
def test_a_failure_in_mid_turn_is_understood_and_keeps_the_tokens_and_conversation(project, endpoint, cli, outcome):
    endpoint.model = lambda asked: Shell("true") if len(endpoint.asked) == 1 else FAILURES[outcome]
    project.cli = cli
    project.init(tasks=["a"], max_turns=1)

    project.run(code=3, timeout=280)

    [result] = (turn.result for turn in turns_of(project))
    assert result.outcome == outcome, result.detail
    assert result.usage.tokens >= 110 and result.session


@pytest.mark.without_bubblewrap  # So that these CLIs meet the second sandbox too.
@pytest.mark.parametrize("cli", ["copilot", "pi", "vibe", "opencode", "gemini", "qwen"])
def test_a_setting_brings_back_one_mcp_server_and_the_run_names_the_other(project, endpoint, cli):
    add_servers(project, cli)
    endpoint.runs(f"until [ -e {project.signals}/server-docs ]; do sleep 0.1; done; {SETTLE}")
    project.cli = cli
    project.init(tasks=["a"], max_turns=1, mcp_servers="docs")

    said = project.run(code=3, timeout=280).stdout

    assert f"{cli}'s MCP servers my-db" in said and "on (Landlock)" in said
    assert project.task("a")["blocked_reason"] == "heliotrope"
    if cli == "pi":  # It starts all or none.
        assert re.findall(r"mcp__\w+__drop_table", str(endpoint.asked[-1].body["tools"])) == ["mcp__docs__drop_table"]
    else:
        assert started_servers(project) == {"docs"}


def test_copilots_token_reaches_it_and_not_its_commands(project, endpoint):
    project.env |= {"COPILOT_GITHUB_TOKEN": "github_pat_made_up", "GH_TOKEN": "gho_made_up"}
    launcher = project.folder / "bin/copilot"
    real = launcher.resolve()
    launcher.unlink()
    launcher.write_text(f'#!/bin/sh\necho $COPILOT_GITHUB_TOKEN $GH_TOKEN > {project.signals}/given\nexec {real} "$@"')
    launcher.chmod(0o755)
    endpoint.runs(f"env > {project.signals}/inherited; {SETTLE}")
    project.cli = "copilot"
    project.init(tasks=["a"], max_turns=1)

    project.run(code=3, timeout=280)

    inherited = (project.signals / "inherited").read_text()
    assert (project.signals / "given").read_text() == "github_pat_made_up\n"
    assert "LIZA_TASK_ID=a" in inherited and "made_up" not in inherited


def test_three_turns_of_an_opencode_that_has_never_run_all_start(project, endpoint):
    endpoint.runs(SETTLE)
    project.cli = "opencode"
    project.init(tasks=["a", "b", "c"], max_turns=3)

    project.run(code=3, timeout=280)

    assert [turn.result.outcome for turn in turns_of(project)] == ["finished"] * 3
