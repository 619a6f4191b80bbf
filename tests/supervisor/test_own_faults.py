"""What is Liza's doing, or an agent's, is not put down to a task or a human."""

import errno
import fcntl
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest
from msgspec.structs import replace

from liza.board import pipeline_hold, records
from liza.board.board import Board
from liza.git.command import Git, GitError
from liza.model.config import Mode
from liza.model.goal import Landing, Progress
from liza.operations.goal import branch, checkpoints, sprints
from liza.operations.workspace import Workspace
from liza.reports import consistency
from liza.util import files, storage
from liza.util.refusal import Refusal
from support.project import wait_until

STOPS_IN_ITS_LOOK = """
    import fcntl, pathlib, signal

    def flock(file, mode, real=fcntl.flock):
        real(file, mode)
        if str(getattr(file, "name", "")).endswith("leader.lock"):
            pathlib.Path(__file__).with_name("looking").touch()
            signal.pause()

    fcntl.flock = flock
"""


@pytest.fixture
def board(tmp_path):
    board = Board(tmp_path / "board.db", create=True)
    yield board
    board.close()


@pytest.mark.slow
def test_an_agents_edit_of_the_pipeline_waits_for_resume(project):
    path = project.root / ".liza/pipeline.yaml"
    project.script(f"""
        def coder():
            path = Path({str(path)!r})
            path.write_text(path.read_text().replace("DRAFT_CODE", "TO_DO"))
            deliver()
    """)
    project.init("--sandbox", "off", tasks="a")

    warnings = project.run().stderr
    project.add("b")

    assert "TO_DO" in path.read_text() and project.statuses()["b"] == "DRAFT_CODE"
    assert "is not in force" in warnings
    assert "is confirmed" in project.liza("resume").stdout
    assert project.statuses()["b"] == "TO_DO"


def test_only_the_edit_that_was_held_is_confirmed(board, tmp_path):
    warnings = []
    pipeline_hold.mark_writable_by_agents(board)
    (tmp_path / "pipeline.yaml").write_bytes(b"first")
    assert pipeline_hold.holds(board, b"first", warnings.append)

    assert pipeline_hold.confirm(board, supervised=True)

    assert not pipeline_hold.holds(board, b"first", warnings.append)
    assert pipeline_hold.holds(board, b"second", warnings.append)


def test_an_edit_after_a_run_that_left_the_pipeline_alone_is_a_humans(board, tmp_path):
    (tmp_path / "pipeline.yaml").write_bytes(b"in force")
    pipeline_hold.mark_writable_by_agents(board)

    pipeline_hold.unmark_writable_by_agents(board, b"in force", pytest.fail)

    assert not pipeline_hold.holds(board, b"edited", pytest.fail)


def test_a_look_at_the_leaders_lock_is_not_taken_for_a_leader(project):
    project.liza("init", "Build it", "--default-cli", project.cli)
    workspace = Workspace(project.root)
    with workspace.leader_lock.open("a") as looking:
        fcntl.flock(looking, fcntl.LOCK_SH)  # Another process, in the middle of its look.
        assert not workspace.is_supervised()
        threading.Timer(0.1, fcntl.flock, [looking, fcntl.LOCK_UN]).start()

        with files.owned(workspace.leader_lock) as leads, files.owned(workspace.leader_lock) as second_leads:
            assert (leads, second_leads, workspace.is_supervised()) == (True, False, True)


@pytest.mark.slow
def test_a_status_that_is_in_the_middle_of_its_look_is_not_taken_for_a_supervisor(project):
    project.init(tasks="a")
    (project.root / ".liza/leader.lock").touch()
    before = project.liza("status").stdout
    project.write({"sitecustomize.py": STOPS_IN_ITS_LOOK}, project.signals)
    project.env["PYTHONPATH"] = str(project.signals)
    project.spawn("status")
    del project.env["PYTHONPATH"]
    wait_until((project.signals / "looking").exists)

    assert project.liza("status").stdout == before


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["agent-outputs", "evidence"])
def test_a_failed_write_stops_the_run_and_costs_the_task_nothing(project, folder):
    obstacle = project.root / ".liza" / folder
    project.script(f"""
        def coder():
            if {folder == "evidence"} and first_time():
                sh("rm -r {obstacle} && touch {obstacle}")
            deliver()
    """)
    project.init("--sandbox", "off", "--test-cmd", "true", tasks="a")
    if folder == "agent-outputs":
        obstacle.touch()

    stopped = project.run(code=1, timeout=60)

    assert "cannot write" in stopped.stderr and folder in stopped.stderr
    task = Workspace(project.root).board.task("a")
    assert not task.crashes and not task.evidence.findings
    obstacle.unlink()
    project.run()
    assert project.task("a")["status"] == "MERGED"
    assert len(project.turns("coder")) == 1


def test_a_disks_errors_are_told_from_a_tasks(tmp_path):
    state = tmp_path / ".liza"
    ours = [
        OSError(errno.ENOSPC, "No space left on device"),
        PermissionError(errno.EACCES, "Permission denied", str(state / "evidence")),
        GitError(["fetch"], tmp_path, "fatal: write error: No space left on device"),
    ]
    theirs = [
        PermissionError(errno.EACCES, "Permission denied", str(tmp_path / "worktree/out")),
        Refusal("The hook printed: No space left on device", remedy="fix it."),
        GitError(["commit", "-m", "Handle 'No space left on device'"], tmp_path, "nothing to commit"),
    ]

    assert all(storage.write_failure_behind(error, state) for error in ours)
    assert not any(storage.write_failure_behind(error, state) for error in theirs)


def test_a_slow_write_holds_up_no_reader_and_shows_it_nothing_unfinished(board):
    def read():
        with board.transaction(write=False):
            return records.GRAPH_VERSION.get(board)

    records.GRAPH_VERSION.put(board, 1)
    version = board.version()
    with ThreadPoolExecutor() as other_thread, board.transaction():
        records.GRAPH_VERSION.put(board, 2)

        assert other_thread.submit(read).result(timeout=10) == 1
        assert other_thread.submit(records.GRAPH_VERSION.get, board).result(timeout=10) == 1

    assert read() == 2
    assert board.version() > version


@pytest.mark.parametrize(
    "step",
    [
        lambda workspace: branch.watch(workspace, agents_could_move_it=False),
        lambda workspace: branch.require_known_tip(workspace, "human"),
        lambda workspace: (
            checkpoints.set_mode(workspace.board, Mode.PAUSED, "human"),
            sprints.resume(workspace, "human"),
        ),
        lambda workspace: (complete(workspace.board), sprints.reopen_if_unscanned(workspace)),
    ],
    ids=["watch", "require_known_tip", "resume", "reopen_if_unscanned"],
)
@pytest.mark.slow
def test_git_is_asked_about_the_branch_while_others_can_write_to_the_board(project, monkeypatch, step):
    project.liza("init", "Build it", "--default-cli", project.cli)
    workspace = Workspace(project.root)
    project.commit({"mine.txt": "mine"})
    project.git("branch", "-f", "integration")
    records.LANDING.put(workspace.board, Landing(workspace.board.goal.tip, "1" * 40, {}, tests_ran=False))
    other, run_git = apsw.Connection(str(workspace.board.path)), Git.run

    def after_a_write(git, *args, **options):
        other.execute("BEGIN IMMEDIATE; ROLLBACK")  # It does not wait, so it raises if the board is held.
        return run_git(git, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Git, "run", after_a_write)
        step(workspace)
        assert not consistency.problems(workspace)

    assert workspace.board.goal.tip == project.git("rev-parse", "HEAD")


def complete(board):
    board.set(replace(board.goal, status=Progress.COMPLETED))


@pytest.mark.slow
def test_an_agent_reads_the_board_while_the_branch_is_slow_to_move(project):
    project.script("""
        def coder():
            if TASK == "b":
                note("started"), wait_for("moving"), task(), note("read")
            wait_for("started"), deliver()
    """)
    project.init("--sandbox", "off", tasks="ab")
    hook = f"""\
        #!/bin/sh
        grep -q refs/heads/integration || exit 0
        cd {shlex.quote(str(project.signals))} && touch moving
        timeout 15 sh -c 'until [ -e read ]; do sleep 0.05; done' || touch frozen
    """
    project.write({".git/hooks/reference-transaction": hook})
    (project.root / ".git/hooks/reference-transaction").chmod(0o755)

    project.run()

    assert not (project.signals / "frozen").exists()
