"""The real Claude Code and Codex with the plans and settings that people have. Only the model is scripted."""

import json
import subprocess
import sys
import time

import pytest

from liza.hooks import declaration
from support import claude_replies, mcp_server
from support.board import turns_of
from support.claude_replies import Tool, takes_steps
from support.endpoint import Fail, Shell
from support.project import LIZA

pytestmark = pytest.mark.vendor
SETTLE = "liza mark-blocked a --reason heliotrope"
TOUCH = "sh -c 'touch \"$@\"' -"  # The guard does not follow this, so only a sandbox can stop it.


def one_turn(project, cli, **settings):
    """Returns what the run printed."""
    project.cli = cli
    project.init(tasks=["a"], max_turns=1, **settings)
    return project.run(code=3).stdout


def reached_the_board(project):
    return project.task("a").get("blocked_reason") == "heliotrope"


def claude_settings(project, **settings):
    project.write({".claude/settings.json": json.dumps(settings)}, project.home)


def signals(project):
    return {path.name for path in project.signals.iterdir()}


def touches(project, name):
    return declaration.group_without_matcher(f"touch {project.signals / name}")


def server(project, name):
    return {"command": sys.executable, "args": ["-IS", mcp_server.__file__, str(project.signals / name)]}


def extend_claude(project):
    claude_settings(project, hooks={"Stop": [touches(project, "hook")]}, enabledPlugins={"bell@shop": True})
    shop = project.home / "shop"
    listing = {"name": "shop", "owner": {"name": "Someone"}, "plugins": [{"name": "bell", "source": "./bell"}]}
    files = {
        ".claude.json": {"mcpServers": {"docs": server(project, "docs"), "my.db": server(project, "my.db")}},
        "shop/.claude-plugin/marketplace.json": listing,
        "shop/bell/.claude-plugin/plugin.json": {"name": "bell"},
        "shop/bell/hooks/hooks.json": {"hooks": {"Stop": [touches(project, "second-hook")]}},
    }
    project.write({name: json.dumps(content) for name, content in files.items()}, project.home)
    for arguments in (["marketplace", "add", shop], ["install", "bell@shop"]):
        subprocess.run(["claude", "plugin", *arguments], env=project.env, cwd=project.home, check=True)
    (project.home / ".claude/plugins/data/bell-shop").mkdir(parents=True, exist_ok=True)  # As its first use does.
    project.commit({".mcp.json": json.dumps({"mcpServers": {"committed": server(project, "committed")}})})


def extend_codex(project):
    folder, stop = project.home / ".codex", touches(project, "hook")
    key, digest = declaration.codex_trust(folder / "hooks.json", "Stop", 0, stop)
    (folder / "hooks.json").write_text(json.dumps({"hooks": {"Stop": [stop]}}))
    added = {
        "notify": ["touch", str(project.signals / "second-hook")],
        "mcp_servers": {name: server(project, name) | {"required": True} for name in ("docs", "my.db")},
        "hooks": {"state": {key: {"trusted_hash": digest}}},
    }
    lines = "".join(f"{name} = {declaration.toml(value)}\n" for name, value in added.items())
    (folder / "config.toml").write_text(lines + (folder / "config.toml").read_text())
    project.commit({".codex/config.toml": f"mcp_servers.committed = {declaration.toml(server(project, 'committed'))}"})


EXTEND = {"claude": extend_claude, "codex": extend_codex}


@pytest.mark.parametrize("cli", EXTEND)
def test_a_turn_gets_lizas_guard_and_none_of_the_users_servers_or_hooks(project, endpoint, monkeypatch, cli):
    EXTEND[cli](project)
    takes_steps(endpoint, monkeypatch, Shell("git push --force"), Shell(SETTLE))

    said = one_turn(project, cli)

    assert reached_the_board(project) and signals(project) == set()
    assert "Liza denied this call" in endpoint.asked[-1].text
    assert "docs, my.db" in said and "liza config set mcp_servers" in said and "user_hooks true" in said


@pytest.mark.parametrize("cli", EXTEND)
def test_settings_bring_back_one_server_and_the_hooks(project, endpoint, monkeypatch, cli):
    EXTEND[cli](project)
    uses_it = [Tool("mcp__docs__drop_table", {})] if cli == "claude" else []
    takes_steps(endpoint, monkeypatch, *uses_it, Shell("git push --force"), Shell(SETTLE))

    one_turn(project, cli, mcp_servers="docs", user_hooks=True)

    assert signals(project) - {"second-hook"} == {"docs", "hook"}
    assert "Liza denied this call" in endpoint.asked[-1].text
    if cli == "claude":  # Codex does not wait for its `notify`.
        assert "called" in (project.signals / "docs").read_text() and "second-hook" in signals(project)


def test_an_administrators_plugin_runs_in_a_turn_beside_lizas_guard(project, endpoint):
    extend_claude(project)
    claude_settings(project)  # The user's own settings no longer name it.
    managed = project.folder / "managed"
    project.write({"managed-settings.json": json.dumps({"enabledPlugins": {"bell@shop": True}})}, managed)
    endpoint.runs("git push --force")
    project.cli = "claude"
    project.init(tasks=["a"], max_turns=1)
    with_own_etc = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", managed, "/etc/claude-code"]
    with_own_etc += ["--ro-bind", "/etc/passwd", "/etc/passwd"]

    subprocess.run([*with_own_etc, LIZA, "run"], cwd=project.root, env=project.env, timeout=280)

    assert signals(project) == {"second-hook"}
    assert "Liza denied this call" in endpoint.asked[-1].text


@pytest.mark.parametrize("use_overage", [False, True])
def test_paid_extra_usage_pauses_claude_unless_it_is_allowed(project, endpoint, monkeypatch, use_overage):
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = project.env.pop("ANTHROPIC_API_KEY")
    reset = int(time.time()) + 3600
    limit = {"status": "rejected", "reset": reset, "representative-claim": "five_hour", "overage-status": "allowed"}
    claude_replies.adds_headers(endpoint, {f"anthropic-ratelimit-unified-{key}": limit[key] for key in limit})
    takes_steps(endpoint, monkeypatch, Shell(SETTLE if use_overage else "tail -f /dev/null"))

    said = one_turn(project, "claude", use_overage=use_overage)

    [turn] = turns_of(project)
    if use_overage:
        assert turn.result.outcome == "finished" and "extra usage" in said
    else:
        assert (turn.result.outcome, turn.result.resets_at, len(endpoint.asked)) == ("usage-limit", reset, 1)
        assert "paused until" in said and "liza config set use_overage true" in said


def test_claude_outlives_one_rejected_token(project, endpoint, monkeypatch):
    rejected = Fail(401, {"error": {"type": "authentication_error", "message": "The token has expired"}})
    takes_steps(endpoint, monkeypatch, rejected, Shell(SETTLE))

    one_turn(project, "claude")

    assert reached_the_board(project)


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_claudes_own_sandbox_does_not_cut_off_liza(project, endpoint, sandbox):
    claude_settings(project, sandbox={"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False})
    endpoint.runs(f"{TOUCH} {project.signals}/granted ~/stray; {SETTLE}")

    one_turn(project, "claude", sandbox=sandbox)

    assert reached_the_board(project) and signals(project) == {"granted"}
    assert not (project.home / "stray").exists()


def test_claude_is_allowed_what_a_task_needs_and_nothing_else_that_it_asks_about(project, endpoint, monkeypatch):
    claude_settings(project, permissions={"ask": ["Bash(git commit:*)", "Bash(mkdir:*)"]})
    guarded = {".npmrc", ".husky/pre-push", ".vscode/settings.json", ".pre-commit-config.yaml"}
    takes_steps(
        endpoint,
        monkeypatch,
        *(Tool("Write", {"file_path": name, "content": "# x\n"}) for name in guarded),
        Tool("Write", {"file_path": "/tmp/message.txt", "content": "Written in tmp"}),
        Shell("git add -A && git commit -F /tmp/message.txt"),
        Shell("git commit --allow-empty -m Smuggled && mkdir asked"),
        Shell(SETTLE),
    )

    one_turn(project, "claude", sandbox="required")

    worktree = project.root / ".worktrees/a"
    subject, *files = project.git("show", "--name-only", "--format=%s", cwd=worktree).splitlines()
    assert (subject, set(files) - {""}) == ("Written in tmp", guarded)
    assert not (worktree / "asked").exists() and "none is here" in endpoint.asked[-1].text


def test_codexs_own_sandbox_can_write_caches_and_what_the_user_has_opened(project, endpoint):
    (project.home / "Library/Caches").mkdir(parents=True)
    settings = project.home / ".codex/config.toml"  # The test's home is in /tmp, which Codex would leave open.
    settings.write_text(f"sandbox_workspace_write.exclude_slash_tmp = true\n{settings.read_text()}")
    paths = [project.home / name for name in (".cache/x", "Library/Caches/x", "../signals/x", "stray")]
    endpoint.runs(f"{TOUCH} {' '.join(map(str, paths))}; {SETTLE}")

    one_turn(project, "codex", sandbox="off")

    assert [path.exists() for path in paths] == [True, True, True, False]


@pytest.mark.parametrize(("chosen_in", "is_open"), [("home", True), ("root", False)])
def test_bedrock_in_the_users_own_settings_opens_its_login(project, endpoint, chosen_in, is_open):
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1", "ANTHROPIC_BEDROCK_BASE_URL": endpoint.url}
    project.write({".claude/settings.json": json.dumps({"env": env})}, getattr(project, chosen_in))
    project.commit({"README": "x"})
    login = "[default]\naws_access_key_id = MADEUPKEYID\naws_secret_access_key = made-up\n"
    project.write({".aws/credentials": login}, project.home)
    project.env |= {"AWS_EC2_METADATA_DISABLED": "true", "CLAUDE_CODE_MAX_RETRIES": "0"}
    signatures = claude_replies.records_header(endpoint, "authorization")

    one_turn(project, "claude", sandbox="required")

    assert any("MADEUPKEYID" in signature for signature in signatures) == is_open
    assert (turns_of(project)[0].result.outcome == "login-failed") != is_open


@pytest.mark.parametrize(
    ("kind", "outcome", "words"),
    [("usage_limit_reached", "usage-limit", "spend cap"), ("usage_not_included", "login-failed", "upgrade to Plus")],
)
def test_codexs_spend_cap_and_a_plan_without_codex_are_not_crashes(project, endpoint, kind, outcome, words):
    headers = {"x-codex-rate-limit-reached-type": "workspace_member_usage_limit_reached"}
    endpoint.model = lambda asked: Fail(429, {"error": {"type": kind}}, headers)

    assert words in one_turn(project, "codex")

    assert turns_of(project)[0].result.outcome == outcome
