"""The hook that judges tool calls. The commands here are only parsed, never run."""

import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from liza.hooks import declaration, guard, shell


def reason_to_deny(event, worktree):
    found = guard.judge(event, worktree=worktree)
    return found and found.as_denial(in_turn=bool(worktree))


def objection(command, cwd="/project", worktree=None):
    return reason_to_deny({"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(cwd)}, worktree)


DESTRUCTIVE = [
    "git push --force",
    "git push origin main -f",
    "git push -uf origin main",
    "git push --force-with-lease=main:abc",
    "git push origin +main",
    "git push origin :old",
    "git push --mirror",
    'git commit -m "fine" && git reset --hard HEAD~',
    "git -C 'a b' -c x=y reset -q --har",
    "/usr/bin/git 're'set \\\n --\"hard\"",
    "A=1 sudo -u me env B=2 timeout 5 git clean -xdf",
    "bash -lc 'cd x; git reset --hard'",
    "sh <<'END'\ngit reset --hard\nEND",
    'eval "git reset --hard"',
    'echo "$(git reset --hard)"',
    "echo `git reset --hard`",
    "cat <<END\n$(git reset --hard)\nEND",
    "cat <<'END' >notes\nit's text\nEND\ngit reset --hard",
    "# it's a comment\ngit reset --hard",
    "if true; then (git reset --hard 2>&1 | cat); fi",
    "git branch | xargs -n 1 git branch -D",
    "git -c alias.undo='reset --hard' undo",
    "git checkout -- .",
    "git restore .",
    "git stash clear",
    "git reflog expire --all",
    "echo $((1<<2))\ngit reset --hard\ncat <<END\n2\nEND",
    "for ((i = 1; i < (1 << 2); i++)); do :; done\ngit reset --hard",
    "a[1<<2]=x\ngit reset --hard",
    "echo $((echo a); git reset --hard)",
    "echo ${line%% #*} ${x//<</y}; git reset --hard",
    'echo "${x:-"it\'s"}"; git reset --hard',
    "x=$(cat <<END\nit's\nEND)\ngit reset --hard",
    'x="$(case a in a) git reset --hard;; esac)"',
    "function undo { git reset --hard; }",
    "git submodule foreach --recursive 'git reset --hard'",
    "uv run git clean -fd",
    "git checkout HEAD -- ./*",
    "git rm -rf .",
]
HARMLESS = [
    'git commit -m "undo reset --hard"',
    "git commit -m 'never git push --force; git clean -f'",
    "git commit -m \"$(cat <<'EOF'\nDon't (ever) run\ngit reset --hard\n`git clean -f`\nEOF\n)\"",
    "echo git push --force",
    "grep -r 'git reset --hard' docs # git reset --hard",
    "git push -u origin feature-f",
    "git push --follow-tags",
    "git reset --soft HEAD~ && git reset -- --hard",
    "git clean -nf",
    "git checkout -b fix && git restore app.py && git restore --staged .",
    "git branch -d merged",
    "git stash -u && git stash pop",
    "cat .env.example .ssh/id_rsa.pub src/env.py",
    "cp .env.example .env && echo .env >> .gitignore && grep .env .gitignore",
    "grep -r TOKEN --exclude .env .",
    "rg -A 3 process.env src",
    "echo $((1 << 2))",
    "git checkout -bfix",
    "git rm -rf --cached .",
    "cat public_key.pem src/.env.d.ts",
    "git diff -- . ':!.env'; rg -g '!*.env' -A 3 'os.*.key' src",
]


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_a_destructive_git_command_is_denied_however_it_is_spelled(command):
    assert "a human does it" in objection(command)


@pytest.mark.parametrize("command", HARMLESS)
def test_words_about_destruction_and_safe_forms_are_allowed(command):
    assert objection(command) is None


@pytest.mark.parametrize(
    "command",
    [
        *("cat .env", "grep KEY .env.local", "wc < .env", "cd ~/.aws && head credentials", "git show HEAD:.env"),
        *("cat .e*", "grep KEY .env*", "cat ~/.gemini/oauth_creds.json"),
    ],
)
def test_reading_a_secret_file_is_denied(tmp_path, command):
    (tmp_path / ".env.local").touch()
    assert "holds secrets" in objection(command, tmp_path)


def test_the_read_tool_is_denied_a_secret_also_through_a_link(tmp_path):
    (tmp_path / "notes.txt").symlink_to(tmp_path / ".env")
    event = {"tool_name": "Read", "tool_input": {"file_path": "notes.txt"}, "cwd": str(tmp_path)}
    assert "holds secrets" in reason_to_deny(event, None)


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("src/new.py", True), ("/tmp/scratch.txt", True), ("../other/x", False), ("out/x", False), ("~/.bashrc", False)],
)
def test_a_turn_edits_only_its_worktree(tmp_path, path, allowed):
    worktree = tmp_path / "home/.liza/checkouts/task"
    worktree.mkdir(parents=True)
    (tmp_path / "project/.liza").mkdir(parents=True)
    (worktree / "out").symlink_to(tmp_path / "project")
    calls = {
        "Write": {"file_path": path},
        "apply_patch": {"command": f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"},
        "Bash": {"command": f"echo x 2>/dev/null > {path}"},
    }
    for tool, given_input in calls.items():
        event = {"tool_name": tool, "tool_input": given_input, "cwd": str(worktree)}
        assert (reason_to_deny(event, str(worktree)) is None) == allowed
        assert reason_to_deny(event, None) is None  # In pairing, the human decides.


@pytest.mark.parametrize(
    ("command", "allowed"),
    [
        ("sed -i s/a/b/ ../notes", False),
        ("cp a ../notes", False),
        ("mv ../notes a", False),
        ("rm -rf ..", False),
        ("cd .. && (touch a)", False),
        ("sed -i '/^a/d' a; sed 1d ../notes; cp ../notes a; rm link", True),
        ("(cd .. && ls); x=$(cd .. && pwd); sh -c 'cd ..'; echo x > a", True),
        ("cd ..; echo $((3 > 2)); cd -; echo x > a", True),
    ],
)
def test_a_turns_file_commands_are_judged_in_the_folder_where_they_run(tmp_path, command, allowed):
    (worktree := tmp_path / "home/task").mkdir()
    (tmp_path / "home/notes").touch()
    (worktree / "link").symlink_to("../notes")

    assert (objection(command, worktree, str(worktree)) is None) == allowed


def test_project_notes_are_not_written_through_the_link_to_the_contract(tmp_path):
    (tmp_path / "CLAUDE.md").symlink_to(tmp_path / "home/.liza/CORE.md")
    event = {"tool_name": "Write", "tool_input": {"file_path": str(tmp_path / "CLAUDE.md")}}

    assert "GUARDRAILS.md" in reason_to_deny(event, None)
    assert "GUARDRAILS.md" in objection("echo note >> CLAUDE.md", tmp_path)
    assert objection("cat CLAUDE.md; rm CLAUDE.md; echo rule >> ~/.liza/CORE.md", tmp_path) is None


def test_a_turn_may_not_push_at_all():
    assert "unreviewed" in objection("git push", worktree="/project")


@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from([*"'\"`\\$()<>&|;# \n", "<<", "$(", "${", "((", "$'", "sh -c ", "eval ", "git ", "E"])))
def test_a_malformed_line_does_not_hide_the_command_before_it(pieces):
    assert next(shell.commands("git clean -f\n" + "".join(pieces))).words == ["git", "clean", "-f"]


@pytest.mark.parametrize(
    ("event", "code"),
    [(json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls"}}), 0), ("not json", 2), ("{}", 2)],
)
def test_the_hook_ignores_the_projects_python_and_fails_closed(tmp_path, event, code):
    (tmp_path / "json.py").write_text("raise SystemExit(1)")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(declaration.command("guard"), shell=True, input=event.encode(), cwd=tmp_path, env=env)
    assert done.returncode == code
