"""Trouble with a CLI or a project is found before it costs a turn. The CLIs here are shell scripts."""

import json
import sys

import pytest

from liza import client
from liza.agents.providers import catalog, claude_settings
from liza.agents.transcript import Transcript
from liza.hooks import permission
from liza.install import provider_settings
from liza.model import project_trust
from liza.model.config import Config
from support.board import turns_of


def program(folder, name, script):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return folder / name


def describe_cli(project, script, folder="tools"):
    command = program(project.home / folder, "mine", script)
    project.write({".liza/providers.yaml": json.dumps({"mine": {"command": [str(command)]}})}, project.home)


def reported(checks, subject):
    return [(check["state"], check["detail"]) for check in checks["checks"] if check["subject"] == subject]


@pytest.mark.slow
@pytest.mark.sandboxed
def test_a_cli_that_the_sandbox_hides_is_found_out_by_doctor_and_before_the_first_turn(project):
    describe_cli(project, "true", folder=".ssh")
    scripted, project.cli = project.cli, "mine"
    project.init(tasks=["a"])

    [(state, detail)] = reported(project.refused("doctor")["details"], "mine")
    said = project.run(code=3).stdout

    assert state == "fail" and "is not on PATH" in detail
    assert "mine cannot be launched" in said and "sandbox_writable" in said
    assert turns_of(project) == []

    project.configure(fallback_clis=json.dumps([scripted]))
    project.run()
    assert project.task("a")["status"] == "MERGED"


@pytest.mark.slow
def test_two_identical_failures_to_launch_stop_the_run_with_the_real_error(project):
    describe_cli(project, 'echo "[$$] unknown option --yes in $PWD" >&2; exit 2')
    project.cli = "mine"
    project.init(tasks=["a", "b"], max_instances=1)

    [need] = project.json("run", code=3)["needs"]

    assert need["kind"] == "launch" and "unknown option --yes" in need["message"]
    assert len(turns_of(project)) == 2
    assert [*project.events("a"), *project.events("b")].count("turn_failed") == 1


@pytest.mark.parametrize(
    ("cli", "stdout", "stderr", "code", "began"),
    [
        ("claude", "", "error: unknown option", 1, False),
        ("claude", '{"type": "system", "subtype": "init", "session_id": "one"}', "Killed", 137, True),
        ("devin", "", "unknown option", 2, False),
        ("devin", "Working", "", 2, True),
        ("exec:agent", "", "Traceback", 1, True),
        ("exec:agent", "", "env: node: No such file", 127, False),
        ("exec:agent", "", "bwrap: execvp agent: No such file", 1, False),
    ],
)
def test_a_failure_to_launch_is_told_from_a_crash_at_work(cli, stdout, stderr, code, began):
    transcript = Transcript(catalog.provider(cli), None, None)
    for line in stdout.splitlines():
        transcript.on_stdout(line)
    transcript.on_stderr(stderr)

    assert transcript.began_work(code) == began


@pytest.mark.slow
@pytest.mark.sandboxed
def test_doctor_runs_the_projects_tests_and_names_skips_and_hooks(project):
    tests = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip('no database')\n"
    settings = f'test_cmd = "{sys.executable} -m pytest -q"\npost_worktree_cmd = "true"\n'
    project.commit({"test_x.py": tests, "liza.toml": settings, ".pre-commit-config.yaml": "repos: 5\n"})

    quick, full = project.json("doctor", "--quick"), project.json("doctor")

    assert "(not run)" in reported(quick, "tests")[0][1] and reported(quick, "skips") == []
    assert reported(full, "setup") == [("ok", "true")]
    assert "1 passed, 1 skipped" in reported(full, "tests")[0][1] and "no database" in reported(full, "skips")[0][1]
    assert "cannot be read" in reported(full, "pre-commit")[-1][1]
    assert project.git("status", "--short") == ""

    project.commit({"liza.toml": settings.replace('"true"', '"echo no registry; exit 1"')})
    state, detail = reported(project.json("doctor"), "setup")[-1]
    assert state == "warn" and "no registry" in detail


def test_liza_says_so_where_a_clis_sandbox_forbids_sockets(monkeypatch, capsys):
    def forbidden(family):
        raise PermissionError

    monkeypatch.setattr(client._socket, "socket", forbidden)

    assert client.call("socket", ["status"]) == 1
    assert "cannot be reached" in capsys.readouterr().err


@pytest.mark.parametrize(("key", "value"), [("use_overage", True), ("user_hooks", True), ("mcp_servers", ["db"])])
def test_a_repository_cannot_spend_money_or_hand_over_tools(key, value):
    assert project_trust.objection(key, value, Config())


@pytest.mark.parametrize(
    ("tool", "given", "behavior"),
    [
        ("Bash", "cd src && git -c a=b add . && git commit -m \"$(cat <<'E'\nrm x\nE\n)\" && liza status", "allow"),
        ("Bash", 'git commit -m "$(terraform apply)"', "deny"),
        ("Bash", "git commit && git push", "deny"),
        ("Write", ".npmrc", "allow"),
        ("Edit", "/tmp/notes", "allow"),
        ("Write", "../.npmrc", "deny"),
    ],
)
def test_what_is_answered_when_claude_asks(tool, given, behavior):
    event = {"tool_name": tool, "tool_input": {"command" if tool == "Bash" else "file_path": given}}

    assert permission.decision(event, "/no/such/worktree")["behavior"] == behavior


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(
            {"hooks": {event: [group] for event, group in provider_settings.hooks("claude", ["stop-check"]).items()}}
        ),
        '{"hooks": 5, "enabledPlugins": [], "env": null}',
        "not json",
    ],
    ids=["pairing", "wrong-types", "broken"],
)
def test_neither_pairing_hooks_nor_broken_settings_are_named_as_left_out(tmp_path, text):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(text)

    left_out = claude_settings.left_out(tmp_path, Config())

    assert not (left_out.has_hooks or left_out.plugins or left_out.mcp_servers)
