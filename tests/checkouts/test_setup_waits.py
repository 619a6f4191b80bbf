"""Who waits for setup, and whose time it is."""

import threading
import time

import pytest

from liza.checkouts.manager import CheckoutManager
from liza.git.repo import Repo
from liza.model.config import Config
from liza.operations.workspace import Workspace
from support.project import wait_until


def held_setup(project):
    """It says where it began, and ends when the test signals that checkout's name."""
    signals = project.signals
    return f'here=${{PWD##*/}}; echo $here >> {signals}/setups; until [ -e "{signals}/$here" ]; do sleep 0.05; done'


def setups(project):
    path = project.signals / "setups"
    return sorted(path.read_text().split()) if path.exists() else []


@pytest.mark.slow
def test_a_setup_that_cannot_be_shared_is_waited_for_twice_in_all(project):
    project.init("--post-worktree-cmd", held_setup(project), "--test-cmd", "true", tasks="a")
    run = project.spawn("run")

    wait_until(lambda: setups(project) == ["a", "gate-1", "review-1"])
    assert not project.turns()
    for name in setups(project):
        project.signal(name)

    wait_until(lambda: len(setups(project)) == 4)
    assert "a.txt" in project.landed_files()
    (scan,) = set(setups(project)) - {"a", "gate-1", "review-1"}
    project.signal(scan)

    assert run.wait(60) == 0
    assert len(setups(project)) == 4


@pytest.mark.slow
def test_the_wait_for_setup_is_not_the_agents_time(project):
    project.init("--post-worktree-cmd", held_setup(project), "--test-cmd", "true", tasks="a")
    board = Workspace(project.root).board
    for name in ("gate-1", "review-1", "ia-1"):
        project.signal(name)
    run = project.spawn("run")

    wait_until(lambda: any(turn.in_setup for turn in board.live_turns()))
    began = time.time()
    assert board.spent.hours(began + 3600) == board.spent.hours(began)
    assert project.json("usage")["total"]["seconds"] == 0
    waited = time.time() - began
    project.signal("a")
    assert run.wait(60) == 0

    coder = board.last_turn("a", "coder")
    assert project.json("usage")["by_role"]["coder"]["seconds"] <= coder.ended - coder.started - waited
    assert 0 < board.spent.seconds <= sum(turn.ended - turn.started for turn in board.turns()) - waited


@pytest.mark.slow
def test_roles_that_write_documents_go_without_setup_and_are_told_so(project):
    project.script("note('ready', [ROLE, Path('ready').exists()])")
    project.init(
        "--post-worktree-cmd", "touch ready", "--auto-resume", tasks=[{"id": "cp-1", "role_pair": "code-planning-pair"}]
    )

    project.run()

    found = dict(project.notes("ready"))
    assert found["coder"] and found["code-reviewer"] and found["integration-analyst"]
    assert not found["code-planner"] and not found["code-plan-reviewer"]
    for turn in project.turns():
        assert ("is prepared with `touch ready`" in turn["prompt"]) == found[turn["role"]]


@pytest.mark.slow
def test_a_submission_is_built_for_its_reviewer_while_the_gates_check_it(project):
    built = f"{project.signals}/built"
    setup = f"mkdir dist; if [ -e a.txt ]; then echo ${{PWD##*/}} >> {built}; fi"
    tests = f"if [ -e a.txt ]; then until grep review-1 {built}; do sleep 0.05; done; fi"
    project.init("--post-worktree-cmd", setup, "--test-cmd", tests, tasks="a")

    project.run()

    assert (project.signals / "built").read_text().split().count("review-1") == 1


@pytest.mark.slow
def test_a_check_during_which_an_agent_wrote_to_the_shared_environment_is_run_again(project):
    signals = project.signals
    project.commit({"package.json": '{"dependencies": {"library": "1"}}'})
    installer = project.folder / "bin/npm"
    project.write({installer: "#!/bin/sh\nmkdir -p node_modules/library; echo sound > node_modules/library/text\n"})
    installer.chmod(0o755)
    project.env["PATH"] = f"{installer.parent}:{project.env['PATH']}"
    project.script("""
        def coder():
            sh(f"(until [ -e {SIGNALS}/checking ]; do sleep 0.05; done; echo patched > node_modules/library/text;"
               f" touch {SIGNALS}/patched) >/dev/null 2>&1 &")
            deliver()
    """)
    wait = f"touch {signals}/checking; until [ -e {signals}/patched ]; do sleep 0.05; done"
    project.init("--test-cmd", f"if [ -e a.txt ]; then {wait}; fi; cat node_modules/library/text", tasks="a")

    project.run()

    assert [check["output"] for check in project.task("a")["checks"]] == ["sound"]
    assert len(project.turns("coder")) == 1


def test_a_worktree_made_ahead_is_gone_if_the_base_fails(project):
    project.init("--post-worktree-cmd", "true", "--test-cmd", "false", tasks="a")

    project.run(code=3)

    assert not list(project.home.glob(".liza/checkouts/*/tasks/*"))


@pytest.mark.parametrize("outdated_by", [None, "commit", "command"])
def test_a_worktree_made_ahead_is_used_only_for_the_same_commit_and_setup(project, outdated_by):
    checkouts, config = CheckoutManager(Repo(project.root)), Config(sandbox="off", post_worktree_cmd="touch ahead")
    checkouts.prepare_worktree_ahead("a", config, tip=project.git("rev-parse", "HEAD"), stop=threading.Event())
    if outdated_by == "commit":
        project.commit({"newer": "Newer"})
    if outdated_by == "command":
        config = Config(sandbox="off", post_worktree_cmd="touch other")
    tip = project.git("rev-parse", "HEAD")

    worktree = checkouts.worktree("a", config, tip=tip)
    checkouts.drop_unused_worktree("a", config)

    assert worktree.private.work().commit == tip
    assert (worktree.path / "ahead").exists() == (outdated_by is None)
