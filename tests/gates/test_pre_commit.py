"""Real pre-commit, with hooks that need no network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.gates import Gates, detail, kinds

pytestmark = pytest.mark.slow

CONFIG = ".pre-commit-config.yaml"
RUFF = f"{sys.executable} -m ruff"
TODO = {"id": "todo", "language": "pygrep", "entry": "TO+DO", "files": "md$"}
LINT = {"id": "lint", "entry": f"{RUFF} check --isolated --no-cache --select F", "types": ["python"]}
FORMAT = {"id": "format", "entry": f"{RUFF} format --isolated --no-cache", "types": ["python"]}
OLD = "import os\n\nA = [1,2]\nB = 2\nC = 3\nD = 4\nE = 5\n"  # One lint error, and one line to format.


def config(*hooks, repos=(), **shared):
    local = {"repo": "local", "hooks": [{"name": hook["id"], "language": "system"} | hook for hook in hooks]}
    return {CONFIG: json.dumps({"repos": [*repos, local], **shared})}


def submit(gates, changes):
    """Only the findings of this gate: the projects have no tests."""
    found = gates.submit(changes)
    ours = {"checks-failed", "already-failing", "pre-commit-missing"}
    findings = [finding for finding in found.findings if finding.kind in ours]
    return findings, found


def kinds_of(findings):
    return [finding.kind for finding in findings]


def test_pre_commit_runs_the_bases_hooks_on_the_changed_files(project):
    hooks = "repos: [{repo: local, hooks: [{id: todo, name: todo, language: pygrep, entry: 'TO+DO', files: md$}]}]\n"
    gates = Gates(project, {".pre-commit-config.yaml": hooks, "old.md": "TODO\n"})

    assert not gates.submit({"a b.md": "Done\n"}).findings
    found = gates.submit({"a b.md": "TODO\n", ".pre-commit-config.yaml": "repos: []\n"})
    assert "a b.md:1:TODO" in detail(found, "checks-failed")


def test_old_errors_of_a_moved_and_changed_file_pass_and_new_ones_are_refused(project):
    gates = Gates(project, config(FORMAT, LINT, fail_fast=True) | {"old.py": OLD})
    assert "format, lint" in detail(gates.check("base"), "already-failing")
    assert not gates.check("base").checks

    moved = f"# A comment.\n{OLD}F = 6\n"
    findings, _ = submit(gates, {"old.py": None, "new.py": moved, "clean.py": "G = 7\n"})
    assert kinds_of(findings) == ["already-failing"]
    assert "format, lint" in findings[0].detail

    (formatting, lint), _ = submit(gates, {"new.py": f"{moved}H = [unknown,8]\n"})
    assert "+H = [unknown, 8]" in formatting.detail
    assert "A = " not in formatting.detail
    assert lint.detail.splitlines()[0] == "The pre-commit hook `lint` fails:"
    assert "Undefined name `unknown`" in lint.detail.splitlines()[1]
    assert "`os`" not in lint.detail
    assert "`os`" in (project.root / lint.detail.split()[-1]).read_text()


def test_a_hook_is_no_longer_said_to_fail_once_the_base_is_repaired(project):
    gates = Gates(project, config(TODO) | {"README.md": "TODO\n"})
    assert "todo" in detail(gates.check("base"), "already-failing")

    gates.base = gates.commit({"README.md": "Done\n"})
    assert not gates.check("base").findings


def test_hooks_that_cannot_run_are_named_and_the_others_still_judge(project):
    absent = {"repo": str(project.signals / "absent"), "rev": "v1", "hooks": [{"id": "one"}, {"id": "two"}]}
    no_program = {"id": "no-program", "entry": "no-such-linter"}
    gates = Gates(project, config(no_program, TODO, repos=[absent]))

    (note,) = gates.check("base").findings
    assert (note.kind, note.strength) == ("pre-commit-missing", "note")
    assert "one, two, no-program" in note.detail
    assert "does not appear to be a git repository" in note.detail
    assert "`no-such-linter` not found" in note.detail
    assert "liza config set pre_commit off" in note.remedy

    gates.base = gates.commit({"merged.md": "Another task\n"})
    (refusal, again), found = submit(gates, {"b's.md": "TODO\n"})
    assert again == note
    assert [check.command for check in found.checks] == ["pre-commit run todo"] * 2
    assert found.checks[0].summary == "Pre-commit on the changed files: 1 hook failed."
    command = refusal.remedy.partition("To run the hook: ")[2]
    repeated = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
    assert "b's.md:1:TODO" in repeated.stdout


def test_the_next_start_finds_a_repository_that_could_not_be_fetched(project):
    source = project.signals / "hooks"
    gates = Gates(project, config(repos=[{"repo": str(source), "rev": "v1", "hooks": [{"id": "todo"}]}]))
    assert "todo" in detail(gates.check("base"), "pre-commit-missing")

    source.mkdir()
    (source / ".pre-commit-hooks.yaml").write_text(json.dumps([TODO | {"name": "todo"}]))
    identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Hooks"], ["tag", "v1"]):
        project.git("-C", str(source), *command)

    assert not gates.check("base").findings
    assert kinds(gates.submit({"a.md": "TODO\n"})) == {"checks-failed"}


def test_a_hook_that_ignores_file_names_is_compared_when_only_a_new_file_starts_it(project):
    count = {"id": "all", "entry": "sh -c 'cat *.md | grep TODO; exit 1'", "files": "md$", "pass_filenames": False}
    gates = Gates(project, config(count) | {"old.md": "TODO old\n"})

    findings, _ = submit(gates, {"new.md": "Fine\n"})
    assert kinds_of(findings) == ["already-failing"]
    assert "fails:\nTODO new\nIts whole" in detail(gates.submit({"new.md": "TODO new\n"}), "checks-failed")


def test_a_change_that_only_deletes_a_hooks_script_is_refused(project):
    project.write({"check": "#!/bin/sh\n"})
    (project.root / "check").chmod(0o755)
    gates = Gates(project, config({"id": "script", "entry": "./check", "always_run": True}))

    assert "`./check` not found" in detail(gates.submit({"check": None}), "checks-failed")


def test_a_missing_program_that_only_a_submission_meets_is_not_its_fault(project):
    gates = Gates(project, config({"id": "sql", "entry": "no-such-linter", "files": "sql$"}))
    assert not gates.check("base").findings

    findings, _ = submit(gates, {"a.sql": "select 1;\n"})
    assert kinds_of(findings) == ["pre-commit-missing"]
    findings, found = submit(gates, {"b.sql": "select 2;\n"})
    assert kinds_of(findings) == ["pre-commit-missing"]
    assert not found.checks


def test_a_bad_config_is_a_note_and_the_setting_silences_it(project):
    assert "cannot be read" in detail(Gates(project, {CONFIG: "repos: [\n"}).check("base"), "pre-commit-missing")
    assert not Gates(project, {}, pre_commit="off").check("base").findings


def test_the_pre_commit_that_setup_installed_is_used_if_there_is_no_other(project, monkeypatch, tmp_path):
    real, python = Path(sys.executable).parent / "pre-commit", sys.executable
    folders = [folder for folder in os.get_exec_path() if not shutil.which("pre-commit", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert "not installed" in detail(Gates(project, config(TODO)).check("base"), "pre-commit-missing")

    setup = f"{python} -m venv --without-pip .venv && cp {real} .venv/bin/"
    gates = Gates(project, {}, post_worktree_cmd=setup)
    assert "a.md:1:TODO" in detail(gates.submit({"a.md": "TODO\n"}), "checks-failed")
