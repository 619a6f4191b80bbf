"""Evidence and pooled checkouts stay within bounds."""

import os
import time
from contextlib import ExitStack

import pytest

from liza.checkouts.manager import CheckoutManager
from liza.gates import evidence_limit
from liza.git.repo import Repo
from liza.model.config import Config
from liza.util import files
from support.project import Project

DAY = 24 * 3600


def last_used(path, seconds_ago):
    os.utime(path, (time.time() - seconds_ago,) * 2)


@pytest.mark.parametrize(("limit", "value"), [("MAX_RUNS", 3), ("MAX_BYTES", 60)])
def test_the_runs_that_were_used_least_recently_go_whole(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(evidence_limit, limit, value)
    folder = tmp_path / "evidence"
    for age in range(1, 7):
        for suffix in (".json", ".log"):
            files.replace(path := folder / f"{str(age) * 40}{suffix}", "0123456789")
            last_used(path, age * DAY)
    files.replace(folder / "flaky", "kept"), last_used(folder / "flaky", 9 * DAY)
    evidence_limit.mark_used(folder / f"{'6' * 40}.json")

    evidence_limit.trim_now_and_then(folder)

    assert sorted(path.name[0] for path in folder.iterdir()) == [*"112266", "f", "t"]


def test_a_run_that_a_check_may_be_reading_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence_limit, "MAX_RUNS", 0)
    files.replace(path := tmp_path / f"{'a' * 40}.json", "{}")

    evidence_limit.trim(tmp_path)

    assert path.exists()


def test_a_pool_shrinks_to_what_is_in_use_and_a_forgotten_one_goes(project):
    def borrow(checkouts):
        return checkouts.borrow("gate", checkouts.repo.head(), Config(sandbox="off"), setup=None)

    ours, recent = CheckoutManager(Repo(project.root)), CheckoutManager(Repo(Project(project.folder, "recent").root))
    forgotten = CheckoutManager(Repo(Project(project.folder, "forgotten").root))
    with borrow(ours), borrow(ours), borrow(ours), borrow(recent), borrow(recent), borrow(forgotten):
        pass
    last_used(forgotten.pool.folder / "gate-1~lock", 8 * DAY)

    with ExitStack() as in_use:
        in_use.enter_context(files.locked(ours.pool.folder / "gate-3~lock"))
        ours.pool.shrink()

    left = [sorted(path.name for path in each.pool.folder.glob("*/")) for each in (ours, recent, forgotten)]
    assert left == [["gate-1", "gate-3"], ["gate-1", "gate-2"], []]


@pytest.mark.slow
def test_a_finished_goal_leaves_a_small_pool_and_cleanup_says_what_it_freed(project):
    project.commit({"large.txt": "x" * 1_000_000})
    project.script("def code_reviewer(): note(TASK), wait_for('a'), wait_for('b'), approve()")
    project.init("--test-cmd", "true", tasks="ab", proof="off")
    project.run()
    checkouts = CheckoutManager(Repo(project.root))
    left = [path.name for path in checkouts.pool.folder.glob("*/")]
    assert left and all(name.endswith("-1") for name in left)

    told = project.liza("cleanup").stdout

    assert f"Freed {len(left)}." in told and " MB of pooled checkouts" in told
    assert not checkouts.folder.exists()
    assert {path.suffix for path in project.home.glob(".liza/archive/*/evidence/*")} == {".log"}
