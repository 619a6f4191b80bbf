import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.slow
def test_the_demo_builds_a_program_that_runs(project):
    folder = project.folder / "to do"

    said = project.liza("demo", folder, timeout=280).stdout

    assert "SCRIPTED" in said
    assert "): unproven-code" in said
    assert "`python3 same_number.py` fails" in said and "the repro of objection 1 now passes" in said
    assert [row["result"] for row in project.json("get", "requirements", cwd=folder)] == ["passed"] * 6
    tasks = project.json("get", "tasks", cwd=folder)
    assert {task["type"] for task in tasks} == {
        "epic-planning",
        "us-writing",
        "architecture",
        "planning",
        "coding",
        "integration",
    }
    assert sum(task["review_cycles_total"] for task in tasks) == 1
    assert [task["id"] for task in tasks[-3:]] == ["ia-1", "ia-1-fix-0", "ia-2"]
    shell = f"{sys.executable} todo.py add tea && {sys.executable} todo.py list"
    assert subprocess.check_output(shell, shell=True, cwd=folder, text=True) == "Added 1\n1 [ ] tea\n"


def test_the_demo_does_not_build_over_existing_files(project):
    assert "not an empty folder" in project.refused("demo", project.root)["message"]


@pytest.mark.slow
def test_a_plain_install_from_git_has_all_that_the_demo_needs(project):
    venv = project.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    source = f"git+file://{ROOT}"
    subprocess.run([venv / "bin/pip", "install", "-q", source], check=True, env=project.env)

    done = subprocess.run(
        [venv / "bin/liza", "demo", project.folder / "demo"], env=project.env, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
