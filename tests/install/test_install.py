"""Setup, init for pairing and uninstall, on a scratch home."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from liza import assets
from liza.cli import main
from liza.hooks import session
from liza.hooks.clis import CLIS, Cli
from liza.install import updates
from liza.util.refusal import Refusal
from support.project import wait_until

ALL = ("--claude", "--codex", "--opencode", "--gemini")


@pytest.fixture
def liza(project, monkeypatch, capfd):
    """Runs the command in this process. No coding CLI or package manager of the machine is on its PATH."""
    (programs := project.folder / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    (programs / "sh").symlink_to("/bin/sh")
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.chdir(project.root)

    def run(*args, code=0):
        returned = main.main(list(args))
        said = "".join(capfd.readouterr())
        assert returned == code, said
        return said

    return run


def snapshot(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if "objects" not in path.parts]
    return {path: os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes() for path in paths}


def program(project, name, script):
    (path := project.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_init_links_the_contract_and_keeps_this_machine_out_of_commits(project, liza):
    liza("init", "--yes", *ALL)

    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        assert os.readlink(project.root / name) == str(project.home / ".liza/CORE.md")
    assert (project.home / ".codex/skills/debugging/SKILL.md").is_file()
    project.git("add", "-A")
    staged = project.git("diff", "--cached", "--name-only").split()
    assert staged == [".claude/settings.json", ".claudeignore", ".codex/hooks.json", "GUARDRAILS.md"]
    assert str(project.folder) not in project.git("diff", "--cached")


def test_a_project_under_a_folder_named_skills_has_its_files_listed(project, liza, monkeypatch):
    root = project.folder / "skills" / "shop"
    project.git("clone", "-q", str(project.root), str(root))
    monkeypatch.chdir(root)

    said = liza("init", "--claude", "--yes")

    assert "CLAUDE.md -> ~/.liza/CORE.md" in said
    assert re.findall(r"(\S+) \(\d+\)", said) == ["~/.liza/skills/", "~/.claude/skills/"]


def test_the_users_files_survive_init_a_second_init_and_uninstall(project, liza):
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": "mine"}]}
    mine = {"permissions": {"allow": ["Skill"], "defaultMode": "plan"}, "hooks": {"PreToolUse": [hook]}, "env": {}}
    project.commit({"CLAUDE.md": "Mine.", "AGENTS.md": "Also mine.", "GUARDRAILS.md": "Rules."})
    project.commit(
        {".claude/settings.json": json.dumps(mine), ".codex/hooks.json": json.dumps({"hooks": mine["hooks"]})}
    )
    project.write({".codex/config.toml": '# Keep this.\nmodel = "x"\n[tui]\ntheme = "dark"'}, project.home)
    before = snapshot(project.root, project.home)

    liza("init", "--yes", *ALL)
    merged = json.loads((project.root / ".claude/settings.json").read_text())
    assert merged["hooks"]["PreToolUse"][0] == hook and merged["permissions"]["defaultMode"] == "plan"
    trust = tomllib.loads((project.home / ".codex/config.toml").read_text())["hooks"]["state"]
    assert sorted(key.partition("hooks.json:")[2] for key in trust) == ["pre_tool_use:1:0", "session_start:0:0"]
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md"):
        assert (project.home / name).resolve() == project.home / ".liza/CORE.md"

    once = snapshot(project.root, project.home)
    assert "Nothing was changed" in liza("init", "--yes", *ALL)
    assert snapshot(project.root, project.home) == once

    liza("uninstall")
    assert not (project.home / ".claude/CLAUDE.md").is_symlink()
    liza("uninstall", "--global")
    assert snapshot(project.root, project.home) == before | {project.home / ".liza": True}


def test_uninstall_keeps_what_the_user_added_since(project, liza):
    liza("init", "--yes", "--claude", "--codex")
    settings, config = project.root / ".claude/settings.json", project.home / ".codex/config.toml"
    edited = json.loads(settings.read_text())
    edited["permissions"]["allow"].append("Bash(make:*)")
    settings.write_text(json.dumps(edited))
    config.write_text(config.read_text() + "\n[tui]\nx = 1\n")
    (project.root / "CLAUDE.md").unlink()
    project.write({"GUARDRAILS.md": "Rules.", "CLAUDE.md": "Mine now."})

    liza("uninstall")

    assert json.loads(settings.read_text()) == {"permissions": {"allow": ["Bash(make:*)"]}}
    assert tomllib.loads(config.read_text()) == {"tui": {"x": 1}}
    assert project.git("status", "--short").split()[1::2] == [".claude/", "CLAUDE.md", "GUARDRAILS.md"]


def test_a_global_link_stays_while_another_project_needs_it(project, liza):
    other = project.folder / "other"
    project.git("init", "-q", str(other))
    project.write({"CLAUDE.md": "Mine."})
    liza("init", "--yes", "--claude")

    assert "already finds the contract" in liza("-C", str(other), "init", "--yes", "--claude")
    assert not (other / "CLAUDE.md").is_symlink()

    liza("-C", str(project.root), "uninstall")
    assert (project.home / ".claude/CLAUDE.md").is_symlink()
    liza("-C", str(other), "uninstall")
    assert not (project.home / ".claude/CLAUDE.md").is_symlink()


def test_no_link_is_made_that_another_cli_would_read_on_top_of_its_global_one(project, liza):
    liza("setup")
    (project.home / ".claude").mkdir()
    (project.home / ".claude/CLAUDE.md").symlink_to(project.home / ".liza/CORE.md")

    liza("init", "--yes", "--claude", "--codex")

    assert "twice" not in liza("doctor")
    delivered = [session.deliver(0, cli, str(project.root), contract=True) for cli in ("claude", "codex")]
    assert [text.count("# Liza contract: core") for text in delivered] == [0, 1]


def test_a_copy_of_a_project_is_uninstalled_without_touching_the_original(project, liza):
    liza("init", "--yes", "--claude")
    before = snapshot(project.root)
    copy = shutil.copytree(project.root, project.folder / "copy", symlinks=True)

    liza("-C", str(copy), "uninstall")

    assert sorted(path.name for path in copy.iterdir()) == [".git", "specs"]
    assert snapshot(project.root) == before


def test_trust_that_the_user_gave_or_added_to_stays_theirs(project, liza):
    config = project.home / ".codex/config.toml"
    project.write({".codex/config.toml": f"[projects.'{project.root}']\ntrust_level='trusted'\n"}, project.home)
    assert "kept" not in liza("init", "--yes", "--codex")
    config.write_text(config.read_text() + "enabled = false\n")

    assert "has your additions" in liza("uninstall")

    settings = tomllib.loads(config.read_text())
    assert settings["projects"] == {str(project.root): {"trust_level": "trusted"}}
    assert [state["enabled"] for state in settings["hooks"]["state"].values()] == [False]


def test_trust_that_was_reformatted_is_reported_and_not_claimed_as_removed(project, liza):
    liza("init", "--yes", "--codex")
    config = project.home / ".codex/config.toml"
    config.write_text(config.read_text().replace(" = ", "="))

    assert "has been reformatted" in liza("uninstall")


def test_hooks_work_from_a_linked_folder_and_without_the_executable_bit(project, liza):
    (project.home / "dotfiles").mkdir()
    (project.root / ".claude").symlink_to(project.home / "dotfiles")
    project.write({"GUARDRAILS.md": "Mind the heliotrope."})
    liza("init", "--yes", "--claude")
    (project.root / ".claude/hooks/liza").chmod(0o644)
    [start] = json.loads((project.root / ".claude/settings.json").read_text())["hooks"]["SessionStart"]

    env = project.env | {"CLAUDE_PROJECT_DIR": str(project.root)}
    assert b"heliotrope" in subprocess.check_output(start["hooks"][0]["command"], shell=True, env=env)
    liza("doctor")


def test_a_file_that_replaced_the_link_does_not_stay_hidden_from_git(project, liza):
    liza("init", "--yes", "--claude")
    (project.root / "CLAUDE.md").unlink()
    project.write({"CLAUDE.md": "Mine now."})

    assert "git still ignores it" in liza("doctor")
    liza("init", "--yes", "--claude")
    assert "?? CLAUDE.md" in project.git("status", "--short") and "ignores" not in liza("doctor")


def test_with_both_files_taken_init_warns_and_links_nothing(project, liza):
    project.write({"GEMINI.md": "Mine."})
    project.write({".gemini/GEMINI.md": "Mine too."}, project.home)

    assert "warning: No link for Gemini CLI" in liza("init", "--yes", "--gemini")
    assert (project.home / ".gemini/GEMINI.md").read_text() == "Mine too."
    assert "no link leads to it" in liza("doctor", code=1)


def test_doctor_tells_of_a_link_that_kimi_code_does_not_read_and_init_moves_it(project, liza, monkeypatch):
    with monkeypatch.context() as earlier_version:
        earlier_version.setitem(CLIS, "kimi", Cli("Kimi", "kimi", ("CLAUDE.md",), ".kimi"))
        liza("init", "--yes", "--kimi")

    assert "liza init --kimi" in liza("doctor", code=1)
    liza("init", "--yes", "--kimi")

    assert "through AGENTS.md" in liza("doctor")
    assert not (project.root / "CLAUDE.md").is_symlink() and not (project.home / ".kimi").exists()


def test_project_only_touches_nothing_global_and_is_remembered(project, liza):
    project.write({"CLAUDE.md": "Mine."})
    liza("init", "--claude", "--project-only")
    liza("init", "--codex")

    assert (project.root / ".claude/skills/testing/SKILL.md").is_file()
    liza("doctor")
    liza("uninstall")
    assert list(project.home.iterdir()) == []
    assert project.git("status", "--short", "--ignored") == "?? CLAUDE.md"


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": 5, "permissions": {"allow": "x"}}', "\udcff"])
def test_an_unreadable_settings_file_is_left_alone_and_reported(project, liza, text):
    (settings := project.root / ".claude/settings.json").parent.mkdir()
    settings.write_bytes(content := os.fsencode(text))
    project.write({".codex/config.toml": "not toml"}, project.home)

    said = liza("init", "--yes", "--claude", "--codex")

    assert ".claude/settings.json, which" in said and "config.toml, which is not valid TOML" in said
    assert "FAIL" in liza("doctor", code=1)
    liza("uninstall")
    assert settings.read_bytes() == content
    assert (project.home / ".codex/config.toml").read_text() == "not toml"


def test_settings_keep_their_link_mode_and_bytes(project, liza):
    (real := project.folder / "dotfile.json").write_bytes(content := b'\xef\xbb\xbf{\r\n\t"model": "x"\r\n}')
    real.chmod(0o600)
    (project.root / ".claude").mkdir()
    (project.root / ".claude/settings.json").symlink_to(real)

    liza("init", "--yes", "--claude")
    assert b'\r\n\t"hooks"' in real.read_bytes() and real.stat().st_mode & 0o777 == 0o600
    liza("uninstall")
    assert real.read_bytes() == content


def test_an_upgrade_replaces_our_files_and_keeps_the_users_edits(project, liza, monkeypatch):
    shipped, home = project.folder / "shipped", project.home / ".liza"
    shutil.copytree(assets.path(), shipped)
    monkeypatch.setattr(assets, "path", shipped.joinpath)
    liza("setup", "--claude")
    project.write({"CORE.md": "My core.", "AGENT_TOOLS.md": "My tools."}, home)
    project.write({"contracts/CORE.md": "2", "contracts/PAIRING_MODE.md": "2", "skills/new/SKILL.md": "2"}, shipped)
    shutil.rmtree(shipped / "skills/debugging")
    assert "out of date" in liza("doctor")

    assert "~/.liza/CORE.md, which has your edits" in liza("setup")

    assert [(home / name).read_text() for name in ("CORE.md", "PAIRING_MODE.md")] == ["My core.", "2"]
    assert (project.home / ".claude/skills/new/SKILL.md").is_file()
    assert not (project.home / ".claude/skills/debugging").is_symlink()
    liza("setup", "--force")
    kept = [(home / name).read_text() for name in ("CORE.md", "CORE.md.bak", "AGENT_TOOLS.md")]
    assert kept == ["2", "My core.", "My tools."]


def test_the_system_prompt_is_reverted_without_a_trace(project, liza):
    project.write({".codex/config.toml": "[tui]\nx = 1\n"})
    liza("init", "--yes", "--claude", "--codex")
    before = snapshot(project.root / ".claude", project.root / ".codex")

    liza("use-system-prompt")
    assert "pairing mode" in tomllib.loads((project.root / ".codex/config.toml").read_text())["developer_instructions"]
    assert "Nothing was changed" in liza("use-system-prompt")

    liza("use-system-prompt", "--revert")
    assert snapshot(project.root / ".claude", project.root / ".codex") == before


def test_guardrails_too_long_for_the_hooks_are_named_not_dropped(project):
    project.write({"GUARDRAILS.md": "🙂" * 100_000})

    parts = [session.deliver(part + 1, "claude", str(project.root), contract=True) for part in range(session.PARTS)]

    assert max(len(part.encode("utf-16-le")) // 2 for part in parts) <= 10_000
    assert "Read the rest" in parts[-1] and "GUARDRAILS.md" in parts[-1]


def test_a_goal_alone_writes_only_the_board_and_suggests_how_to_install(project, liza):
    project.commit({"web/package.json": '{"dependencies": {"a": "1"}}', "web/pnpm-lock.yaml": "", "api/uv.lock": ""})
    project.commit({"job/Pipfile.lock": '{"default": {"six": {"version": "==1.16.0"}}}'})

    said = liza("init", "Build it")

    assert "pipenv sync --dev" in said
    assert re.search(r"\(cd api && .*uv sync .*\(cd web && .*pnpm install", said)
    assert project.git("status", "--short") == "?? GUARDRAILS.md" and not (project.home / ".liza/CORE.md").exists()


def test_a_goal_with_a_provider_reports_on_both(project, liza):
    project.write({".claude/settings.json": "{,"})
    result = json.loads(liza("init", "--yes", "Build it", "--claude", "--json"))["result"]
    assert result["description"] == "Build it" and "not valid JSON" in str(result["pairing"]["kept"])

    shutil.rmtree(project.root / ".liza")
    assert "Nothing was changed" not in liza("init", "--yes", "Build it", "--claude")


def test_without_a_terminal_a_bare_init_says_what_to_type(liza):
    assert "liza init --claude" in liza("init", code=2)
    assert "--test-cmd needs a goal" in liza("init", "--claude", "--test-cmd", "true", code=2)


def test_codex_settings_with_a_byte_order_mark_are_added_to(project, liza):
    (config := project.home / ".codex/config.toml").parent.mkdir()
    config.write_bytes(own := '\ufeffmodel = "mine"\r\n'.encode())

    liza("init", "--yes", "--codex")
    assert config.read_bytes().startswith(own) and b"trusted_hash" in config.read_bytes()

    liza("uninstall")
    assert config.read_bytes() == own


def test_the_toolchain_installs_with_the_manager_at_hand_and_lists_what_runs(project, liza):
    program(
        project, "pipx", f'echo "$@" > {project.signals}/pipx; /bin/cp {project.folder}/bin/jq "${{0%/*}}/ast-grep"'
    )
    program(project, "jq", "exit 0")
    program(project, "rg", "exit 1")
    mine = "\n\nUse my wiki server.\n\n## More\n\nMine too.\n"
    project.write({".liza/AGENT_TOOLS.md": f"Mine.\n\n## Installed here \n\n- `gh`{mine}"}, project.home)

    assert "--yes" in liza("toolchain", "install", code=1)
    assert "pipx install ast-grep-cli" in liza("toolchain", "install", "--dry-run")
    assert not (project.signals / "pipx").exists()
    liza("toolchain", "install", "--profile", "lean", "--yes")
    assert (project.signals / "pipx").read_text() == "install ast-grep-cli\n"
    assert "still do not run: semble" in liza("toolchain", "install", "--tool", "semble", "--yes", code=1)
    assert "No package manager here has rtk" in liza("toolchain", "install", "--tool", "rtk", "--yes", code=1)
    assert "broken" in liza("toolchain", "doctor", code=1)
    assert json.loads(liza("toolchain", "doctor", "--json", code=1))["ok"] is False

    liza("toolchain", "configure")
    text = (project.home / ".liza/AGENT_TOOLS.md").read_text()
    assert [line.split("`")[1] for line in text.splitlines() if line.startswith("- ")] == ["jq", "ast-grep"]
    assert text.startswith("Mine.\n") and text.endswith(mine)


def test_update_flags_persist_and_the_source_is_asked_only_then(project, liza, monkeypatch):
    source, asked = updates.Source(project.root.as_uri(), project.git("rev-parse", "HEAD")), []
    monkeypatch.setattr(updates, "source", lambda: asked.append(source) or source)
    assert liza("--version") == liza("version") == f"liza {updates.version()}\n"
    assert updates.daily_notice() is None and not asked

    assert "current" in liza("--check-update", "--update-channel=main")
    assert json.loads((project.home / ".liza/update.json").read_text()) == {"check_update": True, "channel": "main"}
    project.commit({"new": ""})
    assert "has moved" in updates.daily_notice()
    assert updates.daily_notice() is None

    assert updates.newer(source, "stable") is None
    for tag in ("v9.0.0", "v10.0.0", "v11.0.0-rc1"):
        project.git("tag", tag)
    assert "v10.0.0 is out" in liza("--update-channel=stable", "--check-update")
    liza("--check-update=false", "version")
    assert updates.preferences() == updates.Preferences(False, "stable")
    with pytest.raises(Refusal, match="did not answer"):
        updates.newer(updates.Source(str(project.folder / "gone"), ""), "main")


def test_bash_completes_commands_and_flags(project):
    script = """
        eval "$(liza completion bash)"
        COMP_WORDS="liza unin" COMP_CWORD=1; _liza_completion liza
        COMP_WORDS="liza init --open" COMP_CWORD=2; _liza_completion liza
        echo "${COMPREPLY[@]}"
    """
    done = subprocess.run(["bash", "-c", script], env=project.env, capture_output=True, text=True)
    assert done.stdout.split() == ["uninstall", "--opencode"]


@pytest.mark.slow
def test_fish_completes_files_and_a_bare_zsh_takes_the_script(project):
    def shell(*argv):
        return subprocess.check_output(argv, cwd=project.root, env=project.env, text=True).split()

    fish = "liza completion fish | source; complete -C 'liza unin'; complete -C 'liza run x --spec specs/v'"
    assert {"uninstall", "specs/vision.md"} <= set(shell("fish", "-c", fish))
    assert shell("zsh", "-fc", 'eval "$(liza completion zsh)"; echo $_comps[liza]') == ["_liza_completion"]


@pytest.mark.slow
def test_the_wizard_in_a_real_terminal(project):
    def tmux(*args):
        command = ["tmux", "-S", str(project.folder / "tmux"), *args]
        return subprocess.run(command, env=project.env, capture_output=True, text=True, check=True).stdout

    project.commit({"web/package.json": '{"dependencies": {"a": "1"}}', "web/yarn.lock": ""})
    (project.folder / "bin").mkdir()
    for name in ("claude", "codex"):
        program(project, name, "exit 1")
    project.env["PATH"] = f"{project.folder / 'bin'}:{project.env['PATH']}"
    tmux("new-session", "-d", "-x", "120", "-y", "60", "-c", str(project.root), "liza init; echo exit $?; read x")
    try:
        for question, answer in [
            ("Which will you use", "cluade"),
            ("Did you mean 'claude'", "Codex, claude"),
            ("outside this project", ""),
            ("Mode [1]", "2"),
            ("Goal", "Build it"),
            ("[specs/vision.md]", ""),
            ("yarn install", ""),
            ("exit 0", None),
        ]:
            wait_until(lambda question=question: question in tmux("capture-pane", "-p", "-J"))
            if answer is not None:
                tmux("send-keys", answer, "Enter")
    finally:
        tmux("kill-server")

    assert Path(project.root, "AGENTS.md").is_symlink()
    assert project.json("get", "goal")["spec_ref"] == "specs/vision.md"
    assert project.json("config", "get", "default_cli") == "codex"
    assert project.json("config", "get", "post_worktree_cmd").startswith("(cd web && ")
