"""Kills, interrupts and suspended laptops."""

import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import chaos
import psutil
import pytest
from msgspec.structs import replace

from liza.board.board import Board
from liza.util import files
from support.project import wait_until

STUBBORN = """
    def coder():
        if not first_time():
            return deliver()
        commit({"early.txt": "kept"}), write({"loose.txt": "kept"})
        subprocess.Popen("trap '' TERM; exec sleep 1000", shell=True)
        subprocess.run("setsid sleep 1000 &", shell=True)
        note("started", os.environ["LIZA_FILES"]), wait_for("go")
        note("late", attempt("mark-blocked", TASK, "--reason", "Too late")["ok"])
"""


def under_way(project, sandbox="off"):
    project.script(STUBBORN)
    project.init("--sandbox", sandbox, tasks="a")
    run = project.spawn("run")
    wait_until(lambda: project.notes("started"))
    return run


def edit_live_turn(project, change):
    board = Board(project.root / ".liza/board.db")
    [turn] = board.live_turns()
    board.save_turn(change(turn))
    board.close()


def nothing_is_left(project):
    return wait_until(lambda: not any(chaos.family(project)))


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_no_process_outlives_its_supervisor_and_the_next_run_has_the_work(project, sandbox, how):
    run = under_way(project, sandbox)

    run.send_signal(how)

    assert run.wait(30) == (130 if how == signal.SIGINT else -9)
    assert nothing_is_left(project)
    assert how == signal.SIGKILL or project.statuses() == {"a": "DRAFT_CODE"}
    project.run()
    assert project.landed_files() >= {"early.txt", "loose.txt"}
    assert project.task("a")["iteration"] == 1
    assert not Path(project.notes("started")[0]).parent.exists()


@pytest.mark.slow
def test_a_project_that_was_moved_goes_on_from_its_commits(project):
    run = under_way(project)
    run.terminate(), run.wait(30)
    project.root = project.root.rename(project.folder / "moved")

    project.run()

    assert "early.txt" in project.landed_files() and not list((project.root / ".worktrees").iterdir())


def test_a_scratch_folder_in_use_and_a_namesake_are_not_swept():
    with files.scratch_folder() as busy, tempfile.TemporaryDirectory(prefix="liza-", dir="/tmp") as namesake:
        subprocess.run(
            [sys.executable, "-c", "from liza.util import files\nwith files.scratch_folder(): pass"], check=True
        )

        assert busy.is_dir() and Path(namesake).is_dir()


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_no_process_outlives_a_cancel(project, sandbox):
    run = under_way(project, sandbox)

    project.liza("cancel-task", "a", "Not needed")

    assert run.wait(30) == 0
    assert nothing_is_left(project)


@pytest.mark.slow
def test_orphans_of_a_killed_keeper_are_ended_by_the_next_run(project):
    run = under_way(project)
    [keeper] = psutil.Process(run.pid).children()
    keeper.suspend(), run.kill(), run.wait(), keeper.kill()
    assert any(chaos.family(project))

    project.run()

    assert nothing_is_left(project)


@pytest.mark.slow
def test_a_stale_record_with_the_pid_of_another_process_harms_nobody(project):
    run = under_way(project)
    run.kill(), run.wait()
    project.processes.append(bystander := subprocess.Popen(["sleep", "1000"]))
    edit_live_turn(project, lambda turn: replace(turn, owner=replace(turn.owner, pid=bystander.pid, started=1.0)))

    project.run()

    assert bystander.poll() is None


@pytest.mark.slow
def test_a_supervisor_that_slept_past_its_lease_is_refused_and_its_turn_stops(project):
    sleeper = under_way(project)
    board = Board(project.root / ".liza/board.db")
    with board.transaction():  # So that it is not suspended while it holds the board.
        sleeper.send_signal(signal.SIGSTOP)
    edit_live_turn(project, lambda turn: replace(turn, lease_expires=1.0))
    successor = project.spawn("agent", "coder")
    wait_until(lambda: "submission_received" in project.events("a"))

    project.signal("go")
    sleeper.send_signal(signal.SIGCONT)

    assert [sleeper.wait(60), successor.wait(60)] == [0, 0]
    assert True not in project.notes("late") and "blocked" not in project.events("a")
    assert nothing_is_left(project)


@pytest.mark.slow
def test_a_kill_while_a_worktree_is_made_leaves_nothing_in_the_way(project):
    project.commit({".gitattributes": "*.slow filter=slow\n", "file.slow": "whole"})
    stall = f"case $PWD in */tasks/*) mkdir {project.signals}/stalled && sleep 3;; esac; cat"
    project.git("config", "filter.slow.smudge", stall)
    project.init("--sandbox", "off", tasks="a")
    run = project.spawn("run")
    wait_until((project.signals / "stalled").exists)
    run.kill(), run.wait()

    project.run()

    assert project.landed_files() == {".gitattributes", "file.slow", "specs/vision.md", "a.txt"}


@pytest.mark.parametrize("kind", [kind for kind in chaos.ACCIDENTS if kind not in chaos.FULL_DISKS])
def test_a_goal_survives_an_accident_in_the_middle_of_a_turn(project, kind):
    project.script("""
        def coder():
            if first_time():
                commit({"early.txt": "kept"}), write({"loose.txt": "kept"})
                note("started")
                sh(f"git -c alias.wait='!until test -e {SIGNALS}/go; do sleep 0.02; done' wait")
            deliver()
    """)
    project.liza("init", "Build it", "--default-cli", project.cli, "--sandbox", "off", "--entry-point", "task")
    goal = chaos.Goal(project, random.Random(0))
    wait_until(lambda: project.notes("started"))

    assert goal.suffer(kind)
    project.signal("go")

    wait_until(goal.is_complete)
    assert project.landed_files() >= {"early.txt", "loose.txt"}
    assert nothing_is_left(project)


@pytest.mark.sandboxed("bubblewrap")
@pytest.mark.parametrize("kind", [chaos.FULL_DISKS[0], pytest.param(chaos.FULL_DISKS[1], marks=pytest.mark.slow)])
def test_a_goal_survives_a_full_disk(kind):
    options = ["--seed=2", "--runs=1", "--tasks=1", "--accidents=1", "--only", kind]

    done = subprocess.run([sys.executable, chaos.__file__, *options], capture_output=True, text=True)

    assert done.returncode == 0 and f"'{kind}': 1" in done.stdout, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_large_goal_survives_many_accidents(tmp_path):
    accidents = [kind for kind in chaos.ACCIDENTS if kind not in chaos.FULL_DISKS] * 3

    happened = chaos.one_run(tmp_path, 0, tasks=12, accidents=accidents, sandbox="auto")

    assert happened.keys() == set(accidents)


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["rm -rf .git", ": > .git/index", ": > .git/HEAD"])
def test_a_damaged_worktree_is_repaired_with_its_files_and_no_repository_above_it_is_touched(project, damage):
    project.script(f"""
        def coder():
            if first_time():
                write({{"loose.txt": "kept"}}), sh({damage!r}), sys.exit(1)
            deliver()
    """)
    project.git("init", "-q", cwd=project.home)  # As those who keep their dotfiles in git have.
    project.init("--sandbox", "off", tasks="a", crash_restart_threshold=1)
    project.run(code=3)

    assert Path(project.json("recover-task", "a")["damaged"]).is_dir()

    assert project.json("recover-task", "a")["damaged"] is None
    project.liza("unblock-task", "a", "--reason", "Repaired")
    project.run()
    assert project.landed_files() == {"specs/vision.md", "a.txt", "loose.txt"}
    assert not [path for path in (project.home / ".git/objects").rglob("*") if path.is_file()]


@pytest.mark.slow
def test_the_files_of_a_repository_that_an_agent_made_are_saved_too(project):
    project.script("""
        def coder():
            write({"new/a.txt": "a", "used/b.txt": "b", "used/deeper/c.txt": "c"})
            sh("git init -q new && git init -q used/deeper && cd used && git init -q && git add b.txt")
            sh("git -C used -c user.name=A -c user.email=a@example.com commit -qm Begin")
            liza("mark-blocked", TASK, "--reason", "Unclear")
    """)
    project.init(tasks="a")
    project.run(code=3)

    saved = project.json("recover-task", "a", "--fresh")["salvaged"]

    assert project.landed_files(saved) == {"specs/vision.md", "new/a.txt", "used/b.txt", "used/deeper/c.txt"}


@pytest.mark.slow
def test_a_log_that_cannot_be_written_prints_no_traceback(project):
    project.script("def coder(): sh('rm -r $PWD') if first_time() else deliver()")  # An error worth logging.
    project.init("--sandbox", "off", tasks="a")
    (project.root / ".liza/errors.log").symlink_to("/dev/full")

    run = project.spawn("run")

    assert run.wait(120) == 0 and "Traceback" not in run.output()
