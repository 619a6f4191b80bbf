"""A worker's checkouts get what a local one gets, and give back all that an agent left there."""

import subprocess

import pytest

from support.cluster import Cluster, DevServer
from support.project import wait_until

pytestmark = pytest.mark.slow
SECRET = "correct-horse-9f3a"
HOOK = '#!/bin/sh\necho "Hooked: yes" >> "$1"\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with DevServer(tmp_path_factory.mktemp("temporal")) as server:
        yield server


def test_lfs_content_hooks_env_files_and_ignored_files_travel(project, server):
    project.git("lfs", "install")
    project.git("lfs", "track", "*.png")
    project.commit({"old.png": "old", ".gitignore": ".env\nscratch/\n"})
    project.write({".env": f"API_TOKEN={SECRET}\n", ".git/hooks/commit-msg": HOOK})
    (project.root / ".git/hooks/commit-msg").chmod(0o755)
    project.script("""
        def coder():
            if first_time():
                write({"scratch/notes.txt": "ignored", "loose.png": "loose", "scratch/tool/a.txt": "a"})
                sh("cd scratch/tool; git init -q; git add .; git -c user.name=A -c user.email=a@b commit -qm Tool")
                sys.exit(1)
            print(Path(".env").read_text())
            note("env", Path(".env").read_text())
            deliver({"new.png": " ".join(Path(name).read_text() for name in ("old.png", "scratch/notes.txt"))})
    """)
    project.init(
        "--test-cmd",
        "grep -q API_TOKEN .env && ! grep -q git-lfs *.png",
        tasks="a",
        copy_worktree_env_files="true",
        proof="off",
    )

    with Cluster(project, server) as cluster:
        worker = cluster.worker()
        project.run(*cluster.options, timeout=280)
        worker.terminate(), worker.wait(30)

    assert project.git("cat-file", "--filters", "integration:new.png") == "old ignored"
    assert project.git("cat-file", "--filters", "integration:loose.png") == "loose"
    assert "Hooked: yes" in project.git("log", "integration")
    assert project.notes("env") == [f"API_TOKEN={SECRET}\n"]
    assert "Tool" in project.git("log", "--format=%s", "--glob=refs/liza/salvage").split()
    assert "scratch/notes.txt" in project.git("log", "-m", "--name-only", "--glob=refs/liza/salvage")
    assert "scratch/notes.txt" not in project.landed_files()
    in_exchange = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=cluster.exchange)
    assert b"API_TOKEN=***" in in_exchange, "the transcript is not where this test looks"
    assert SECRET.encode() not in in_exchange + server.stored()
    assert not list(worker.home.rglob(".env"))


def test_a_full_disk_on_a_worker_costs_the_task_nothing(project, server):
    project.script("""
        def coder():
            if first_time():
                write({"loose.txt": "kept"})
                sh("cat /dev/zero > ~/.liza/filler", check=False)
                sys.exit(1)
            deliver()
    """)
    project.init("--sandbox", "off", tasks="a", crash_restart_threshold=1, proof="off")

    with Cluster(project, server) as cluster:
        small_disk = 'mkdir ~/.liza && mount -t tmpfs -o size=8m tmpfs ~/.liza && exec "$@"'
        worker = cluster.worker(prefix=["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", small_disk, "-"])
        run = project.spawn("run", *cluster.options)
        wait_until(lambda: "WORKER CANNOT WRITE" in run.output(), timeout=200)
        subprocess.run(["rm", f"/proc/{worker.pid}/root{worker.home}/.liza/filler"], check=True)

        assert run.wait(200) == 0, run.output()

    assert "turn_failed" not in project.events("a")
    assert "loose.txt" in project.git("log", "-m", "--name-only", "--glob=refs/liza/salvage")
