"""Liza is installed as people install it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, sandboxes

pytestmark = pytest.mark.slow
UV = str(Path(sys.executable).with_name("uv"))
TOOLS = ROOT / ".tools/programs/bin"  # The Makefile fills it.
PYTHONS = {"oldest": sys.executable, "newest": str(ROOT / ".tools/newest-python/bin/python")}


def run(project, *command):
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


# Each installer meets each source and each Python.
@pytest.mark.without_bubblewrap
@pytest.mark.parametrize(
    ("installer", "source", "python"),
    [("uv", "wheel", "oldest"), ("uv", "git", "newest"), ("pipx", "wheel", "newest"), ("pipx", "git", "oldest")],
)
def test_an_installed_liza_has_the_second_sandbox_and_merges_a_task(project, installer, source, python):
    package = f"git+file://{ROOT}"
    if source == "wheel":
        run(project, UV, "build", "-q", "--wheel", "--out-dir", project.folder, ROOT)
        [package] = project.folder.glob("*.whl")
    install = [UV, "tool", "install"] if installer == "uv" else [sys.executable, "-m", "pipx", "install"]
    run(project, *install, "--python", PYTHONS[python], package)
    liza = project.home / ".local/bin/liza"

    said = run(
        project, liza, "run", "Add a file", "--entry-point", "task", "--cli", project.cli,
        "--set", f"sandbox_writable={project.signals}",
    )  # fmt: skip

    assert "on (Landlock)" in said and sandboxes.DENIED in said
    assert "code-1.txt" in project.landed_files()


def test_make_refuses_an_old_python_before_it_makes_an_environment(project):
    project.write({"Makefile": (ROOT / "Makefile").read_text(), "requirements.lock": ""})
    pretends = 'import sys; sys.version_info = (3, 9, 6); sys.version = "3.9.6"'
    project.write({"sitecustomize.py": pretends}, project.folder / "old")
    project.env["PYTHONPATH"] = str(project.folder / "old")

    command = ["make", "demo", f"PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)

    assert done.returncode and "Python 3.11 or later" in done.stderr and "3.9.6" in done.stderr
    assert not (project.root / ".venv").exists()


def test_actionlint_accepts_the_workflow():
    subprocess.run([TOOLS / "actionlint", ROOT / ".github/workflows/test.yml"], check=True)


def test_actionlint_accepts_the_action_as_the_manual_uses_it(project):
    """It reads an action only through a workflow that uses it."""
    [workflow] = re.findall(r"```yaml\n(on: .*?)```", (ROOT / "docs/check.md").read_text(), re.DOTALL)
    local = workflow.replace("OWNER/liza@COMMIT", "./")
    project.write({"action.yml": (ROOT / "action.yml").read_text(), ".github/workflows/check.yml": local})

    assert "uses: ./" in local
    run(project, TOOLS / "actionlint")
