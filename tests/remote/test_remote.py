"""Turns on other machines: what goes where, and what each failure costs."""

import json
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from liza import assets
from liza.execution import sandbox
from liza.operations.agent import seats
from liza.operations.workspace import Workspace
from liza.tui.snapshot import Watcher
from support.board import turns_of
from support.cluster import Cluster, DevServer, alive
from support.project import wait_until
from support.streams import streaming

pytestmark = pytest.mark.slow

IMPATIENT = {"heartbeat_interval": 4}  # A worker is given up after twice that.


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with DevServer(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def cluster(project, server):
    with Cluster(project, server) as cluster:
        yield cluster


def assert_merged_once(project, run, task="a"):
    assert run.wait(120) == 0, run.output()
    assert project.events(task).count("merged") == 1
    assert project.git("log", "--format=%B", "integration").splitlines().count(f"Liza-Task: {task}") == 1


def worker_of(project, agent):
    return project.json("status")["agents"].get(agent, {}).get("worker")


@pytest.mark.sandboxed
def test_the_demo_goal_completes_on_two_workers_that_share_no_folder(project, cluster):
    project.commit({"specs/vision.md": assets.path("demo", "spec.md").read_text(), ".gitignore": "todo.json\n"})
    workers = []
    for number in range(2):
        home = str(cluster.home(number))
        blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", str(project.folder), "--bind", home, home]
        workers.append(cluster.worker("--slots=1", prefix=[*blind, "--die-with-parent"]))
    cli = f"exec:{shlex.join([sys.executable, '-IS', str(assets.path('demo', 'agent.py'))])}"
    goal = ["Build a to-do list", "--spec=specs/vision.md", "--entry-point=general-objective", "--auto-resume"]

    project.run(*goal, "--cli", cli, *cluster.options, timeout=280)

    assert all(" begins " in worker.output() for worker in workers)
    project.git("merge", "-q", "integration")
    todo = f'{sys.executable} todo.py add "Try workers" && {sys.executable} todo.py list'
    assert "Try workers" in subprocess.check_output(todo, shell=True, cwd=project.root, env=project.env, text=True)
    assert not list(project.home.glob(".liza/checkouts/*/pool")), "a review or a check ran on the coordinator"
    assert [ref.rpartition("/")[2] for ref in cluster.refs() if ref != "refs/liza/exchange"] == ["tip"]


def test_a_killed_worker_leaves_no_process_and_its_task_is_redone_elsewhere(project, cluster):
    project.script("""
        def coder():
            if first_time():
                write({"loose.txt": "loose"})
                subprocess.Popen(["sh", "-c", "sleep 600; true", str(SIGNALS)], start_new_session=True)
                print("Thinking aloud", flush=True)
                wait_for("never")
            deliver()
    """)
    project.init(tasks=["a"], **IMPATIENT)
    doomed = cluster.worker()
    run = project.spawn("run", *cluster.options)
    wait_until(lambda: any("Thinking" in log.read_text() for log in project.root.glob(".liza/agent-outputs/*.log")))
    assert worker_of(project, "coder-1") == doomed.name
    assert f"on {doomed.name}" in project.liza("status").stdout

    doomed.kill()

    wait_until(lambda: not alive(str(project.signals)))
    cluster.worker()
    assert_merged_once(project, run)
    assert len(project.turns("coder")) == 2
    cluster.worker(home=doomed.home)
    project.run(*cluster.options)
    [saved] = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage").split()
    assert project.git("show", f"{saved}:loose.txt") == "loose"


def test_the_late_submission_of_a_frozen_worker_is_refused(project, cluster):
    project.script("""
        def coder():
            if first_time():
                checkpoint()
                commit({"a.txt": "late"})
                note("working")
                wait_for("frozen")
                return note("late", attempt("submit-for-review", TASK))
            note("redoing")
            wait_for("thawed")
            deliver({"a.txt": "redone"})
    """)
    project.init(tasks=["a"], **IMPATIENT)
    frozen = cluster.worker("--slots=1")
    run = project.spawn("run", *cluster.options)
    wait_until(lambda: project.notes("working"))

    frozen.send_signal(signal.SIGSTOP)
    project.signal("frozen")
    cluster.worker()
    wait_until(lambda: project.notes("redoing"))
    frozen.send_signal(signal.SIGCONT)

    # The agent is refused, unless its worker has heard from Temporal first and ended it.
    wait_until(lambda: "has ended a" in frozen.output())
    assert not any(reply["ok"] for reply in project.notes("late"))
    assert "submission_received" not in project.events("a")
    project.signal("thawed")
    assert_merged_once(project, run)
    assert project.landed("a.txt") == "redone"
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage").split()
    assert [project.git("show", f"{ref}:a.txt") for ref in saved] == ["late"]


def test_a_turn_that_was_given_up_is_told_so_when_its_submission_arrives(project, cluster):
    project.script("""
        def coder():
            if first_time():
                checkpoint()
                commit({"a.txt": "late"})
                note("working")
                wait_for("given-up")
                return note("late", attempt("submit-for-review", TASK))
            deliver({"b.txt": "redone"})
    """)
    project.init(tasks=["a"])
    cluster.worker()
    first = project.spawn("run", *cluster.options)
    wait_until(lambda: project.notes("working"))
    first.kill()
    first.wait()
    seats.release_dead(Workspace(project.root))  # Behind Temporal's back, so that no cancellation overtakes the call.
    project.signal("given-up")

    assert_merged_once(project, project.spawn("run", *cluster.options))

    assert [reply["error"]["code"] for reply in project.notes("late")] == ["stale_caller"]
    assert "a.txt" not in project.landed_files()


def test_a_restarted_coordinator_reattaches_even_to_a_submission_that_waits_for_its_checks(project, cluster):
    project.script("""
        def coder():
            if TASK == "b":
                note("working")
                wait_for("down")
            note(TASK, deliver())
    """)
    gate = f"test ! -e a.txt || (cd {project.signals}; touch checking; until test -e up; do sleep .1; done)"
    project.init("--test-cmd", gate, tasks=["a", "b"], **IMPATIENT)
    cluster.worker("--slots=3")
    first = project.spawn("run", *cluster.options)
    wait_until(lambda: project.notes("working") and (project.signals / "checking").exists())

    first.kill()
    first.wait()
    project.signal("down")
    second = project.spawn("run", *cluster.options)
    wait_until(lambda: "turn_reattached" in project.events("a"))
    project.signal("up")

    for task in "ab":
        assert_merged_once(project, second, task)
        assert len(project.turns("coder", task)) == project.events(task).count("submission_received") == 1
        assert [reply["pending"] for reply in project.notes(task)] == [False]


def test_a_turn_waits_for_a_worker_that_has_its_cli_and_status_says_so(project, cluster):
    program = project.folder / "bin" / "rare-agent"
    project.write({"bin/rare-agent": f"#!/bin/sh\nexec {project.cli.removeprefix('exec:')}\n"}, project.folder)
    program.chmod(0o755)
    project.init(tasks=["a"])
    pid = project.json("run", "--cli=exec:rare-agent", "--detach", *cluster.options)["pid"]
    project.processes.append(run := psutil.Process(pid))
    wait_until(lambda: "a worker to run checks, and none is connected" in project.liza("status").stdout)
    lacking = cluster.worker()
    nobody = "a worker that has exec:rare-agent, and none is connected"
    wait_until(lambda: project.json("status")["waiting"].get("a") == nobody)

    cluster.worker(env={"PATH": f"{program.parent}:{project.env['PATH']}"})

    wait_until(lambda: not run.is_running() or run.status() == psutil.STATUS_ZOMBIE)
    project.processes.remove(run)
    assert project.statuses()["a"] == "MERGED"
    assert " begins " not in lacking.output() and "Traceback" not in lacking.output()
    assert "NO WORKER" in (project.root / ".liza/run.log").read_text()


def worker_with_own_login(cluster, **env):
    catalog = ".liza/providers.yaml"
    cluster.project.write({catalog: (cluster.project.home / catalog).read_text()}, cluster.home(len(cluster.workers)))
    return cluster.worker("--cli=streaming", "--slots=1", env=env)


@pytest.mark.parametrize("failure", ["hit_limit(86400)", "fail('Not logged in')"])
def test_a_limit_or_a_failed_login_stops_only_that_worker(project, cluster, failure):
    script = f"""
        if os.environ.get("BROKE"):
            note("failed")
            {failure}
        wait_for("failed")
    """
    project.cli = streaming(project, script)
    project.init(tasks=["a", "b"])
    broke, _ = worker_with_own_login(cluster, BROKE="1"), worker_with_own_login(cluster)

    run = project.spawn("run", *cluster.options)

    assert_merged_once(project, run)
    assert f"streaming on {broke.name} is " in run.output()
    assert [turn.where for turn in turns_of(project)].count(broke.name) == 1


def test_the_run_stops_for_a_login_once_no_worker_has_one(project, cluster):
    script = """
        note("begun")
        wait_for(TASK)
        fail("Not logged in")
    """
    project.cli = streaming(project, script, login="streaming log-in")
    project.init(tasks=["a", "b"])
    workers = [worker_with_own_login(cluster) for _ in range(2)]
    run = project.spawn("run", *cluster.options)
    wait_until(lambda: len(project.notes("begun")) == 2)

    project.signal("a")
    wait_until(lambda: project.json("status")["waiting"].get("a") == "a free worker that has streaming")
    shown = {turn.task: step for turn, step in Watcher(Workspace(project.root)).look().doing}
    assert shown["a"] == "waiting for a free worker that has streaming"
    project.signal("b")

    assert run.wait(60) == 3
    assert all(f"next: streaming log-in on {worker.name}, then liza run" in run.output() for worker in workers)
    assert len(project.notes("begun")) == 2


def test_a_worktree_that_is_damaged_on_a_worker_comes_back_with_its_files(project, cluster):
    project.script("""
        def coder():
            if first_time():
                write({"loose.txt": "kept"}), sh(": > .git/index"), sys.exit(1)
            deliver()
    """)
    project.init(tasks=["a"])
    cluster.worker()

    assert_merged_once(project, project.spawn("run", *cluster.options))

    assert project.landed("loose.txt") == "kept"


def test_a_stopped_worker_hands_its_work_to_the_next_and_a_brief_outage_costs_nothing(project, tmp_path):
    project.script("""
        def coder():
            if first_time():
                write({"loose.txt": "loose"})
                note("first")
                wait_for("never")
            note("second")
            wait_for("back")
            deliver()
    """)
    project.init(tasks=["a"])
    with DevServer(tmp_path) as server, Cluster(project, server) as cluster:
        leaving = cluster.worker()
        run = project.spawn("run", *cluster.options)
        wait_until(lambda: project.notes("first"))
        cluster.worker()
        leaving.terminate()
        assert leaving.wait(60) == 0, leaving.output()
        wait_until(lambda: project.notes("second"))

        server.__exit__()
        away = cluster.exchange.rename(tmp_path / "away")
        project.signal("back")
        server.__enter__()
        away.rename(cluster.exchange)

        assert_merged_once(project, run)
    assert project.landed("loose.txt") == "loose"
    assert len(project.turns("coder")) == 2


def test_temporal_stores_no_content_and_an_agent_sees_none_of_its_credentials(project, cluster, server):
    project.script("""
        def coder():
            note("env", dict(os.environ))
            note("read", sh("cat ~/client.key ~/.config/temporalio/temporal.toml", check=False))
            print("The password is", os.environ["DB_PASSWORD"], liza("get", "config"))
            deliver()
    """)
    project.init("--test-cmd", "echo hunter2-in-a-setting", tasks=[{"id": "a", "desc": "Patent-pending idea"}])
    home = cluster.home(0)
    project.write({"client.key": "worker-key", ".config/temporalio/temporal.toml": "# worker-key\n"}, home)
    secrets = {"TEMPORAL_API_KEY": "worker-api-key", "TEMPORAL_TLS_CLIENT_KEY_PATH": str(home / "client.key")}
    cluster.worker(env=secrets | {"TEMPORAL_TLS": "false", "DB_PASSWORD": "worker-password"})

    project.run(*cluster.options)

    stored = server.stored()
    assert b"/mail/" in stored, "the payloads are not where this test looks"
    assert not [word for word in (b"hunter2", b"Patent", b"worker-api-key", b"worker-password") if word in stored]
    assert "worker-api-key" not in json.dumps(project.notes("env")) and cluster.url not in str(project.notes("env"))
    assert project.notes("read") == [""] or not sandbox.available()
    [transcript] = project.root.glob(".liza/agent-outputs/*-coder-*.log")
    assert "The password is ***" in transcript.read_text()


def test_two_named_goals_with_the_same_task_id_share_a_worker(project, cluster):
    cli = project.script("def coder(): deliver({task()['description']: 'Made'})")
    cluster.worker()
    options = ("--cli", cli, "--set", f"sandbox_writable={project.signals}", *cluster.options)

    runs = {name: project.spawn("do", name, *options) for name in ("one", "two")}

    for name, run in runs.items():
        assert run.wait(120) == 0, run.output()
        assert project.git("diff", "--name-only", "main", f"liza/{name}") == name
