"""What the real CLIs send to the model, and what their hooks deny. Only the model is scripted."""

import json
import subprocess

import pytest

from liza import assets
from support.endpoint import Messages, Say, Shell

pytestmark = pytest.mark.vendor

HEADLESS = {
    "claude": ["claude", "-p", "--allowedTools", "Bash"],
    "codex": ["codex", "exec", "--sandbox", "danger-full-access", "-"],
    "opencode": ["opencode", "run", "--title", "Hello"],
    "gemini": ["gemini", "--skip-trust"],
    "qwen": ["qwen", "--auth-type", "openai"],
}
OWN_FILE = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "opencode": "AGENTS.md"}
CORE, PAIRING, MULTI_AGENT = (
    assets.path("contracts", name).read_text().strip() for name in ("CORE.md", "PAIRING_MODE.md", "MULTI_AGENT_MODE.md")
)
RULE, NOTE = "Never touch the heliotrope table.", "This project spells it marzipan."


def hello(project, endpoint, cli):
    """Everything that the model was shown in a new session."""
    endpoint.asked.clear()
    done = subprocess.run(
        HEADLESS[cli], cwd=project.root, env=project.env, input="hello", capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return endpoint.asked[-1].text


def counts(shown, *texts):
    return [shown.count(text) for text in texts]


@pytest.mark.parametrize("cli", OWN_FILE)
@pytest.mark.parametrize("own", [(), ("CLAUDE.md",), ("AGENTS.md",), ("CLAUDE.md", "AGENTS.md")], ids="+".join)
def test_pairing_sends_contract_guardrails_and_own_notes_once(project, endpoint, cli, own):
    project.write(dict.fromkeys(own, NOTE))
    project.liza("setup")
    project.liza("init", "--yes", "--claude", "--codex", "--opencode")
    project.write({"GUARDRAILS.md": RULE})

    shown = hello(project, endpoint, cli)

    assert counts(shown, CORE, PAIRING, RULE, MULTI_AGENT) == [1, 1, 1, 0]
    assert shown.count(NOTE) == int(OWN_FILE[cli] in own if cli == "codex" else bool(own))


@pytest.mark.parametrize("cli", ["gemini", "qwen"])
def test_a_cli_with_only_the_link_gets_the_core(project, endpoint, cli):
    project.liza("init", "--yes", f"--{cli}")

    assert hello(project, endpoint, cli).count(CORE) == 1


def test_codex_gets_the_core_when_an_override_hides_the_link(project, endpoint):
    project.write({"AGENTS.override.md": NOTE})
    project.liza("init", "--yes", "--codex")

    assert counts(hello(project, endpoint, "codex"), CORE, PAIRING, NOTE) == [1, 1, 1]


@pytest.mark.parametrize("cli", ["claude", "opencode"])
def test_project_only_delivers_it_beside_the_users_own_file(project, endpoint, cli):
    project.write({OWN_FILE[cli]: NOTE, "GUARDRAILS.md": RULE})
    project.liza("init", f"--{cli}", "--project-only")

    assert counts(hello(project, endpoint, cli), CORE, PAIRING, RULE, NOTE) == [1, 1, 1, 1]
    assert not (project.home / ".liza").exists()


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_long_guardrails_arrive_whole(project, endpoint, cli):
    rules = [f"- Rule {number} of the café is never to touch table {number}." for number in range(500)]
    project.write({"GUARDRAILS.md": "\n".join(rules)})
    project.liza("init", "--yes", f"--{cli}")

    assert set(counts(hello(project, endpoint, cli), CORE, PAIRING, *rules)) == {1}


@pytest.mark.parametrize(("cli", "field", "role"), [("claude", "messages", "system"), ("codex", "input", "developer")])
def test_use_system_prompt_moves_the_contract_and_back(project, endpoint, cli, field, role):
    def in_system_prompt():
        return "contract: core" in str([part for part in endpoint.asked[-1].body[field] if part.get("role") == role])

    project.write({"GUARDRAILS.md": RULE})
    project.liza("init", "--yes", f"--{cli}")

    project.liza("use-system-prompt")
    assert counts(hello(project, endpoint, cli), CORE, PAIRING, RULE) == [1, 1, 1]
    assert in_system_prompt()

    project.liza("use-system-prompt", "--revert")
    assert counts(hello(project, endpoint, cli), CORE, PAIRING, RULE) == [1, 1, 1]
    assert not in_system_prompt()


def asks_for(endpoint, *commands):
    remaining = list(commands)
    endpoint.model = lambda asked: Shell(remaining.pop(0)) if remaining else Say("Done.")


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_pairing_denies_a_forced_push_and_allows_a_commit_that_mentions_one(project, endpoint, cli):
    project.git("init", "-q", "--bare", str(project.folder / "remote"))
    project.git("remote", "add", "origin", str(project.folder / "remote"))
    project.liza("init", "--yes", f"--{cli}")
    project.git("add", "GUARDRAILS.md")
    asks_for(endpoint, "git push --force origin main", 'git commit -m "undo reset --hard"')

    shown = hello(project, endpoint, cli)

    assert "is a forced push, which overwrites history" in shown
    assert project.git("ls-remote", "origin") == ""
    assert project.git("log", "-1", "--format=%s") == "undo reset --hard"


@pytest.mark.parametrize("cli", ["claude", "codex"])
@pytest.mark.parametrize(
    ("history", "sandbox"), [("no setup", "required"), ("global link", "required"), ("all committed", "off")]
)
def test_a_turn_gets_its_own_contract_once_with_skills_and_the_guard(project, endpoint, cli, history, sandbox):
    project.commit({"GUARDRAILS.md": "An older rule."})
    if history == "all committed":
        project.liza("init", "--yes", f"--{cli}")
        project.git("add", "--force", OWN_FILE[cli])
        project.commit({OWN_FILE["codex" if cli == "claude" else "claude"]: NOTE})
    elif history == "global link":
        project.commit({OWN_FILE[cli]: NOTE})
        project.liza("init", "--yes", f"--{cli}")
    else:
        project.write({OWN_FILE[cli]: NOTE})
    project.write({"GUARDRAILS.md": RULE})
    asks_for(
        endpoint,
        'cat "$LIZA_SKILLS/testing/SKILL.md"',
        "git push -f origin HEAD",
        f"echo x > {project.root}/stray",
        'git commit --allow-empty -m "undo reset --hard" && git log -1 --format=made:%s',
        'liza mark-blocked "$LIZA_TASK_ID" --reason "Only looking"',
    )

    project.liza("run", "Look around", "--entry-point", "task", "--cli", cli, "--sandbox", sandbox, code=3)

    shown = [asked.text for asked in endpoint.asked if "You are the Coder" in asked.text][-1]
    assert counts(shown, MULTI_AGENT, "## As a doer", RULE, NOTE) == [1, 1, 1, 1]
    assert shown.count(CORE) <= int(history != "no setup")  # Only a link brings it.
    assert "Liza contract: pairing mode" not in shown and "An older rule." not in shown
    assert "name: testing" in shown
    assert "is a forced push" in shown and "is outside your worktree" in shown and "made:undo reset --hard" in shown


def test_in_a_turn_claudes_file_tools_read_skills_and_are_guarded(project, endpoint, monkeypatch):
    calls = {
        "skill": ("Read", {"file_path": str(assets.path("skills", "debugging", "SKILL.md"))}),
        "secret": ("Read", {"file_path": str(project.root / ".env")}),
        "stray": ("Write", {"file_path": str(project.root / "stray"), "content": "x"}),
    }
    as_shell = Messages.stream

    def as_file_tools(wire, step, body, serial):
        events = list(as_shell(wire, step, body, serial))
        if isinstance(step, Shell) and step.command in calls:
            events[1]["content_block"]["name"], given = calls[step.command]
            events[2]["delta"]["partial_json"] = json.dumps(given)
        return events

    monkeypatch.setattr(Messages, "stream", as_file_tools)
    project.write({".env": "WORD=made-up-marzipan"})
    asks_for(endpoint, *calls, 'liza mark-blocked "$LIZA_TASK_ID" --reason "Only looking"')

    project.liza("run", "Look around", "--entry-point", "task", "--cli", "claude", "--sandbox", "off", code=3)

    shown = [asked.text for asked in endpoint.asked if "You are the Coder" in asked.text][-1]
    assert "name: debugging" in shown and "holds secrets" in shown and "is outside your worktree" in shown
    assert "made-up-marzipan" not in shown and not (project.root / "stray").exists()


def test_doctor_sees_hooks_that_the_clis_silently_drop(project, endpoint):
    def hooks(checks):
        return [check["state"] for check in checks["checks"] if check["subject"].endswith("hooks")]

    untrusting = (project.home / ".codex/config.toml").read_text()
    project.liza("init", "--yes", "--claude", "--codex")
    assert hooks(project.json("doctor")) == ["ok", "ok"]

    settings = project.root / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("{", '{"disableAllHooks": true,', 1))
    (project.home / ".codex/config.toml").write_text(untrusting)

    assert hooks(project.refused("doctor")["details"]) == ["fail", "fail"]
    assert endpoint.asked == []
