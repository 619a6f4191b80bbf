"""Bad input gets its cause and a remedy, and changes nothing."""

import json
import os
import pty
import shutil
import subprocess
import sys

import pytest

from liza.model import pipeline_file
from support.project import LIZA


def untouched(project):
    return not (project.root / ".liza").exists() and "integration" not in project.git("branch")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--spec", "nowhere.md"], "does not exist"),
        (["--spec", "draft.md"], "not committed"),
        (["--spec", "specs/vision.md"], "changes that are not committed"),
        (["--spec", "../script.py"], "outside the repository"),
        (["--entry-point", "technical"], "Did you mean 'technical-spec'"),
        (["--branch", "a..b"], "name of a branch"),
        (["--branch", "team"], "beside your team/one"),
        (["--branch", "main/next"], "beside your main"),
        (["--branch", "task"], "beside the agents' task/ID"),
        (["--spec", "link.md"], "changes that are not committed"),
        (["--config", "mute.yaml"], "add set-task-output"),
        (["--config", "nowhere.yaml"], "cannot be read"),
        (["--config", "broken.yaml"], "no role 'codr'. Did you mean 'coder'"),
        (["--cli", "clod"], "no CLI 'clod'"),
        (["--cli", "exec:/no/such/program"], "not installed"),
    ],
)
def test_a_goal_that_cannot_start(project, options, cause):
    (project.root / "link.md").symlink_to("specs/vision.md")
    project.commit({})
    broken = pipeline_file.built_in().decode().replace("doer: coder", "doer: codr")
    project.write({"draft.md": "Soon", "specs/vision.md": "Edited", "broken.yaml": broken})
    project.write({"mute.yaml": pipeline_file.built_in().decode().replace("set-task-output, ", "")})
    project.git("branch", "team/one")

    assert cause in project.refused("run", "Build it", "--cli", project.cli, *options)["message"]
    assert untouched(project)


def test_a_goal_does_not_start_from_an_older_version_of_its_spec(project):
    project.git("switch", "-qc", "integration")
    project.commit({"unshipped.txt": "Work"})
    project.git("switch", "-q", "main")
    project.commit({"specs/vision.md": "The next goal"})

    assert "--branch" in project.refused("init", "Build more")["remedy"]


def test_a_pipeline_that_the_user_put_in_our_folder_is_not_overwritten(project):
    own = pipeline_file.built_in().decode() + "# Mine\n"
    project.write({".liza/pipeline.yaml": own})

    assert "--config .liza/pipeline.yaml" in project.refused("init", "Build it")["remedy"]
    project.liza("init", "Build it", "--config", ".liza/pipeline.yaml")
    assert (project.root / ".liza/pipeline.yaml").read_text() == own


def test_a_first_run_at_a_terminal_asks_even_after_init(project):
    project.liza("init", "Build it", "--default-cli", project.cli)
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    run = subprocess.run([LIZA, "run"], cwd=project.root, env=project.env, timeout=60, **terminal)

    assert run.returncode == 1 and b"Start?" in os.read(ours, 65536)
    assert not (project.root / ".liza/agent-prompts").exists()
    os.close(ours), os.close(theirs)


def test_a_folder_that_is_no_repository(project):
    assert "git init" in project.refused("run", "Build it", cwd=project.signals)["remedy"]
    assert not list(project.signals.iterdir())


def test_a_repository_with_no_commit(project):
    project.git("init", "-q", cwd=project.signals)
    assert "git commit" in project.refused("run", "Build it", "--cli", project.cli, cwd=project.signals)["remedy"]


def test_a_git_that_is_too_old(project):
    project.write({"git": "#!/bin/sh\necho git version 2.34.1\n"}, project.signals)
    (project.signals / "git").chmod(0o755)
    path, project.env["PATH"] = project.env["PATH"], str(project.signals)

    assert "2.38" in project.refused("run", "Build it")["message"]

    project.env["PATH"] = path
    assert untouched(project)


def test_with_no_agent_installed_it_says_which_to_install(project):
    (project.signals / "git").symlink_to(shutil.which("git"))
    project.env["PATH"] = str(project.signals)

    assert "@anthropic-ai/claude-code" in project.refused("run", "Build it")["remedy"]
    assert untouched(project)


def test_native_windows_is_pointed_to_wsl():
    source = "import sys; sys.platform = 'win32'; from liza.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)

    assert done.returncode == 1 and "WSL2" in done.stderr and "Traceback" not in done.stderr


def test_a_request_that_the_board_forbids(project):
    project.init(tasks=["first", "gone"])
    project.liza("cancel-task", "gone", "Not needed")
    before = project.json("get", "tasks")
    new = ("add-task", "--desc", "D", "--done", "D", "--id")
    cycle = json.dumps([{"id": one, "desc": "D", "done": "D", "depends": [other]} for one, other in ("xy", "yx")])

    assert "Did you mean 'first'" in project.refused("get", "tasks", "frist")["message"]
    assert "not started" in project.refused("unblock-task", "first", "--reason", "Go")["message"]
    assert "ABANDONED" in project.refused("cancel-task", "gone", "Again")["message"]
    assert "not claimed" in project.refused("submit-verdict", "first", "APPROVED")["message"]
    assert "no task 'ghost'" in project.refused(*new, "x", "--depends", "ghost")["message"]
    assert "never merge" in project.refused(*new, "x", "--depends", "gone")["message"]
    assert "already a task" in project.refused(*new, "first")["message"]
    assert "already a task" in project.refused(*new, "First")["message"]
    assert "cannot be a task id" in project.refused(*new, "../x")["message"]
    assert "cycle" in project.refused("add-tasks", "--tasks-file", "-", stdin=cycle)["message"]
    assert "in progress" in project.refused("init", "Another goal")["message"]
    assert "in progress" in project.refused("run", "Build it", "--branch", "other")["message"]
    assert "--done" in project.refused("add-task", "--id", "x", "--desc", "D", code=2)["message"]
    assert project.json("get", "tasks") == before


def test_text_may_begin_with_a_dash_and_must_be_unicode(project):
    project.liza("init", "- Build it")
    add = ("add-task", "--id", "a", "--desc", "- One", "--done", "Done")

    assert "not UTF-8" in project.refused(*add, "--scope", os.fsdecode(b"caf\xe9"))["message"]
    project.liza(*add, "--scope", "- src")
    project.liza("cancel-task", "a", "--dry-run is enough")

    task = project.task("a")
    assert (task["scope"], task["rescope_reason"]) == ("- src", "--dry-run is enough")


def test_an_options_value_may_be_the_flag_for_help(project):
    project.init()

    project.liza("add-task", "--id", "a", "--desc", "-h", "--done", "--help")

    assert (project.task("a")["description"], project.task("a")["done_when"]) == ("-h", "--help")
    assert "Usage: liza add-task" in project.liza("add-task", "--id", "b", "-h").stdout
