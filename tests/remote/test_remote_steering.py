"""A turn on a worker is interrupted like any other, and its loose files come back."""

import pytest

from support.cluster import Cluster, DevServer
from support.project import wait_until

pytestmark = pytest.mark.slow


def test_a_turn_on_a_worker_is_told_taken_and_given_back(project, tmp_path_factory):
    project.script("""
        def coder():
            if "+by hand" in PROMPT:
                return deliver()
            write({"second.txt" if "Carry on" in PROMPT else "first.txt": "loose"})
            note("working"), wait_for("never")
    """)
    project.init(tasks="a")

    with DevServer(tmp_path_factory.mktemp("temporal")) as server, Cluster(project, server) as cluster:
        cluster.worker()
        run = project.spawn("run", *cluster.options)
        wait_until(lambda: project.notes("working"))
        assert project.json("tell", "a", "Carry on")["delivery"] == "interrupted"
        wait_until(lambda: len(project.notes("working")) == 2)
        assert project.json("take", "a")["uncommitted"] == ["first.txt", "second.txt"]
        project.write({".worktrees/a/mine.txt": "by hand\n"})
        project.liza("give", "a")
        assert run.wait(120) == 0, run.output()

    assert {"first.txt", "second.txt", "mine.txt"} <= project.landed_files()
    assert project.task("a")["iteration"] == 1
