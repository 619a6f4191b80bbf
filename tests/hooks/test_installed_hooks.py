"""The hooks as `liza init` installs them, called as a CLI calls them."""

import json
import subprocess

import pytest

from liza.hooks import declaration, stop_check
from liza.install.provider_settings import HOOK_FILES
from support.calculator import CODE, with_tests
from support.terminal import at_terminal


def call(project, event, cli="claude", env=None, **fields):
    """The exit code, and the answer or the complaint."""
    [group] = json.loads((project.root / HOOK_FILES[cli]).read_text())["hooks"][event]
    done = subprocess.run(
        group["hooks"][0]["command"],
        shell=True,
        cwd=project.root,
        env=project.env | {"CLAUDE_PROJECT_DIR": str(project.root)} | (env or {}),
        input=json.dumps({"session_id": "one", "cwd": str(project.root)} | fields),
        capture_output=True,
        text=True,
    )
    return done.returncode, json.loads(done.stdout) if done.stdout else done.stderr


def shell(project, command, cli="claude", **fields):
    return call(project, "PreToolUse", cli, tool_name="Bash", tool_input={"command": command}, **fields)


def says(project, prompt):
    assert call(project, "UserPromptSubmit", prompt=prompt) == (0, "")


def stops(project, reply="Done.", **options):
    code, answer = call(project, "Stop", last_assistant_message=reply, **options)
    assert code == 0
    return answer


def test_claude_asks_codex_denies_and_only_the_users_own_lists_count(project):
    project.commit({"liza.toml": 'guard_allow = ["git reset"]'})
    project.liza("init", "--claude", "--codex", "--approval-gate")
    says(project, "P")

    code, answer = shell(project, "git reset --hard")
    assert (code, answer["hookSpecificOutput"]["permissionDecision"]) == (0, "ask")
    code, complaint = shell(project, "git reset --hard", "codex")
    assert code == 2 and "guard_allow" in complaint

    project.liza("config", "set", "--global", "guard_allow", "git reset")
    assert shell(project, "git reset --hard", "codex") == (0, "")

    assert shell(project, "touch a") == (0, "")
    assert shell(project, "touch a", session_id="another")[0] == 2
    says(project, "Now rename it")
    assert "has not approved" in shell(project, "touch a")[1]


def test_an_earlier_launcher_keeps_working_beside_newer_settings(project):
    project.liza("init", "--claude", "--stop-check")
    launcher = (
        f'[ "$1" = guard ] && exec {declaration.command("guard")}\n'
        f'exec {declaration.command("session")} "$2" claude "${{0%/.claude/hooks/liza}}"\n'
    )
    project.write({".claude/hooks/liza": launcher})

    assert [shell(project, command)[0] for command in ("ls", "git push -f")] == [0, 2]
    assert "pairing mode" in str(call(project, "SessionStart"))
    assert call(project, "Stop") == (0, "")


def test_init_writes_outside_the_project_only_with_consent(project):
    project.write({"CLAUDE.md": "Mine."})

    assert "--yes" in project.liza("init", "--claude", "--codex").stdout
    assert "contract: core" in str(call(project, "SessionStart"))
    assert list(project.home.iterdir()) == []

    project.liza("init", "--claude", "--yes")
    assert (project.home / ".claude/CLAUDE.md").is_symlink() and (project.home / ".codex/config.toml").exists()
    assert not (project.root / ".claude/skills").exists()
    assert "Nothing was changed" in project.liza("init", "--claude").stdout


@pytest.mark.slow
def test_at_a_terminal_init_names_what_it_would_write_and_remembers_a_no(project):
    project.write({"CLAUDE.md": "Mine."})

    code, shown = at_terminal(project, "init", "--claude", typed="n\n")
    assert code == 0 and "~/.claude/CLAUDE.md: a link to the contract, which then applies to ALL" in shown
    assert "May Liza" not in at_terminal(project, "init", "--claude")[1]
    assert list(project.home.iterdir()) == []

    project.liza("uninstall")
    assert at_terminal(project, "init", typed="claude\ny\n1\nn\ny\n")[0] == 0
    assert (project.home / ".claude/CLAUDE.md").is_symlink()
    assert shell(project, "touch a")[0] == 2
    project.liza("init", "--claude", "--no-approval-gate")
    assert shell(project, "touch a")[0] == 0
    assert "needs --claude or --codex" in project.liza("init", "--gemini", "--stop-check", code=2).stderr


def test_the_stop_hook_is_silent_unless_the_session_changed_code(project):
    with_tests(project)
    project.liza("init", "--claude", "--stop-check")
    project.write({"calc.py": "the human's unfinished work", "new.py": ""})

    says(project, "Write the notes, and commit")
    project.commit({"NOTES.md": "Notes."})
    project.write({"__pycache__/calc.pyc": "left by a test run"})
    assert stops(project) == ""

    says(project, "Go on")
    project.write({"calc.py": "broken"})
    assert stops(project, env={"LIZA_AGENT_ID": "coder-1"}) == ""
    assert not (project.root / ".liza").exists()


@pytest.mark.slow
def test_the_stop_hook_sends_back_a_bounded_number_of_times_and_takes_an_explanation(project):
    with_tests(project)
    project.liza("init", "--claude", "--stop-check")

    says(project, "Change it")
    project.commit({"calc.py": CODE.replace("+", "-")})  # On the default branch, where a commit could hide it.
    says(project, "Sorry to interrupt. Go on")
    for _ in range(stop_check.MAX_TIMES_SENT_BACK):
        answer = stops(project)
        assert answer["decision"] == "block" and "test_add" in answer["reason"]
    answer = stops(project)
    assert list(answer) == ["systemMessage"] and "Liza gave up" in answer["systemMessage"]
    says(project, "Why did it fail?")
    assert stops(project) == ""

    says(project, "Repair it, and drop the old test")
    project.write({"calc.py": CODE})
    (project.root / "tests/test_old.py").unlink()
    assert "in your reply, with the reason: Liza-Explain: tests-removed=WHY" in stops(project)["reason"]
    told = stops(project, "Done.\n\n`Liza-Explain: tests-removed=it tested $(nothing)`")["systemMessage"]
    assert "PASSED" in told and "explained: it tested $(nothing)" in told

    project.write({".liza/config.toml": "not toml"}, project.home)
    says(project, "Once more")
    project.write({"calc.py": CODE + "# More.\n"})
    answer = stops(project)
    assert list(answer) == ["systemMessage"] and "NOT checked" in answer["systemMessage"]
