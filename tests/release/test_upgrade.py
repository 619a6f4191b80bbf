"""Goals that the first release's own code began, and that today's code takes over."""

import subprocess
import sys

import pytest

import support.project
from support import ROOT
from support.project import wait_until

FIRST_RELEASE = "935a895"
SCRIPT = """
    def coder():
        if TASK == "cut-short" and first_time():
            commit({"committed.txt": "kept"}), write({"loose.txt": "kept"})
            note("working"), wait_for("never")
        deliver()

    def reviewer():
        if TASK == "in-review" and first_time():
            note("reviewing"), wait_for("never")
        approve()
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    """Its `liza`, from this repository's history. It needs no library that today's does not."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"This clone does not have {FIRST_RELEASE}.")
    folder = tmp_path_factory.mktemp("first-release")
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    program = folder / "liza"
    lines = [f"#!{sys.executable}", "import sys", f"sys.path.insert(0, {str(folder / 'src')!r})"]
    program.write_text("\n".join([*lines, "from liza.__main__ import main", "main()"]))
    program.chmod(0o755)
    return str(program)


@pytest.fixture
def upgrade(project, first_release, monkeypatch):
    """Until it is called, the project's commands are the first release's."""
    today = support.project.LIZA
    monkeypatch.setattr(support.project, "LIZA", first_release)
    project.liza("ls", code=2)  # It has no such command.
    return lambda: monkeypatch.setattr(support.project, "LIZA", today)


def test_a_run_that_was_killed_goes_on_with_all_its_work(project, upgrade):
    project.script(SCRIPT)
    later = [{"id": name, "depends": ["merged"]} for name in ("cut-short", "in-review")]
    project.init("--test-cmd", "true", tasks=["merged", *later, {"id": "waiting", "depends": ["cut-short"]}])
    run = project.spawn("run")
    wait_until(lambda: project.notes("working") and project.notes("reviewing"))
    run.kill(), run.wait()

    upgrade()
    project.run()

    expected = {"merged", "cut-short", "in-review", "waiting", "committed", "loose"}
    assert project.landed_files() == {"specs/vision.md", *(f"{name}.txt" for name in expected)}
    assert [len(project.turns("coder", name)) for name in ("merged", "in-review", "cut-short")] == [1, 1, 2]


def test_an_archived_goal_and_a_finished_one_each_take_more_work(project, upgrade):
    for name in ("archived", "finished"):
        project.init("--test-cmd", "true", tasks=[name])
        project.run()

    upgrade()
    goals = {entry["archived"]: entry for entry in project.json("ls")}
    for is_archived, goal in goals.items():
        chosen = ("-g", goal["name"])
        project.liza(*chosen, "add-task", "--id", f"more-{is_archived}", "--desc", "More", "--done", "It exists")
        project.liza(*chosen, "run")

    old = {"specs/vision.md", "archived.txt"}
    assert project.landed_files(f"liza/{goals[True]['name']}") == {*old, "more-True.txt"}
    assert project.landed_files() == {*old, "finished.txt", "more-False.txt"}
