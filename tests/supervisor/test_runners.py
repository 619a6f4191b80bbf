"""What every runner does alike. Each test runs on this machine, and again on a Temporal worker."""

import json
import shlex
import signal

import pytest

from liza.operations.workspace import Workspace
from support.cluster import Cluster, DevServer, alive
from support.project import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with DevServer(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(params=["local", "temporal"])
def runner(request, project):
    """The options that choose it. Both know the CLI `scripted`, which speaks as Claude Code does."""
    command = shlex.split(project.cli.removeprefix("exec:"))
    entry = {"command": command, "output": "claude", "resume": ["{session}"]}
    providers = {".liza/providers.yaml": json.dumps({"scripted": entry})}
    project.write(providers, project.home)
    if request.param == "local":
        yield []
        return
    with Cluster(project, request.getfixturevalue("server")) as cluster:
        project.write(providers, cluster.home(0))
        cluster.worker("--slots=2", "--cli=exec", "--cli=scripted")
        yield cluster.options


def salvaged(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage").split()


def test_a_task_is_gated_reworked_and_merged_with_transcript_and_usage(project, runner):
    project.script("""
        import atexit

        print(json.dumps({"type": "system", "subtype": "init", "session_id": f"talk-{ROLE}"}))
        atexit.register(print, json.dumps({"type": "result", "is_error": False, "usage": {"output_tokens": 7}}))

        def coder():
            note("resumed", sys.argv[3:])
            note("tag", sh("git describe"))
            if first_time():
                checkpoint()
                commit({"a.txt": "broken"})
                note("refusal", attempt("submit-for-review", TASK)["error"]["message"])
                return deliver({"a.txt": "first"})
            sh("git reset -q --hard integration")
            deliver({"a.txt": "second"})

        def code_reviewer():
            if first_time():
                note("rejected", sh("git rev-parse HEAD"))
                return reject("Not yet")
            note("earlier", sh(f"git show {json.loads((SIGNALS / 'rejected').read_text())}:a.txt"))
            approve()
    """)
    project.git("tag", "-a", "-m", "Release", "v1")
    project.init("--default-cli=scripted", "--test-cmd", "! grep -s broken a.txt", tasks=["a"])

    project.run(*runner)

    assert project.landed("a.txt") == "second"
    assert project.git("log", "-1", "--format=%an", "integration", "--", "a.txt") == "Test User"
    assert "broken" in project.notes("refusal")[0]
    assert any("broken" in log.read_text() for log in project.root.glob(".liza/evidence/*.log"))
    assert project.notes("earlier") == ["first"]
    assert project.notes("tag")[0] == "v1"
    assert project.notes("resumed") == [[], ["talk-coder"]]
    transcripts = [path.read_text() for path in (project.root / ".liza/agent-outputs").glob("*.log")]
    assert len(transcripts) == len(project.turns()) and all('"output_tokens": 7' in text for text in transcripts)
    assert Workspace(project.root).board.spent.usage.output_tokens == 7 * len(transcripts)
    assert not project.git("status", "--porcelain")


def test_unfinished_work_waits_in_the_worktree_where_a_person_can_add_to_it(project, runner):
    project.script("""
        def coder():
            if first_time():
                commit({"done.txt": "done", "doomed.txt": "doomed"})
                write({"done.txt": "stashed"})
                sh("git stash -q")
                write({"loose.txt": "loose", "doomed.txt": None})
                return liza("mark-blocked", TASK, "--reason", "Which colour?")
            note("found", sh("git status --porcelain").split())
            deliver()
    """)
    project.init(tasks=["a"])
    project.run(*runner, code=3)
    worktree = project.root / ".worktrees/a"
    assert (worktree / "loose.txt").read_text() == "loose"
    (worktree / "colour.txt").write_text("blue")
    project.liza("unblock-task", "a", "--reason", "See colour.txt")

    project.run(*runner)

    assert project.notes("found") == [["D", "doomed.txt", "??", "colour.txt", "??", "loose.txt"]]
    assert {"done.txt", "loose.txt", "colour.txt"} <= project.landed_files()
    assert "+stashed" in project.git("log", "-m", "-p", *salvaged(project))


def test_a_conflict_that_is_half_resolved_is_still_a_merge_in_the_next_turn(project, runner):
    project.script("""
        def coder():
            if not Path(".git/MERGE_HEAD").exists():
                note(TASK)
                wait_for("a"), wait_for("b")
                return deliver({"shared.txt": TASK, f"{TASK}.txt": TASK})
            if first_time("conflict"):
                write({"shared.txt": "both"})
                return liza("handoff", TASK, "Resolved", "Commit")
            sh("git add shared.txt && git commit -q -m Merged")
            submit()
    """)
    project.init(tasks=["a", "b"])

    project.run(*runner)

    assert project.landed("shared.txt") == "both"
    assert {"a.txt", "b.txt"} <= project.landed_files()


def test_a_cancel_ends_the_agent_and_all_it_started_and_saves_its_work(project, runner):
    marker = f"{project.folder}/straggler"
    project.script(f"""
        def coder():
            write({{"loose.txt": "loose"}})
            subprocess.Popen(["sh", "-c", "sleep 600; true", "{marker}"], start_new_session=True)
            note("working")
            wait_for("never")
    """)
    project.init(tasks=["a"])
    run = project.spawn("run", *runner)
    wait_until(lambda: project.notes("working") and alive(marker))

    project.liza("cancel-task", "a", "Not wanted")

    [saved] = wait_until(lambda: not alive(marker) and salvaged(project))
    assert project.git("show", f"{saved}:loose.txt") == "loose"
    run.send_signal(signal.SIGINT)
    run.wait(60)
    assert not alive(str(project.signals))


def test_an_interrupted_goal_leaves_nothing_to_a_new_goal_with_the_same_task_id(project, runner):
    project.script("""
        def coder():
            if first_time():
                commit({"old.txt": "old"})
                note("working")
                wait_for("never")
            deliver()
    """)
    project.init(tasks=["a"])
    run = project.spawn("run", *runner)
    wait_until(lambda: project.notes("working"))
    run.send_signal(signal.SIGINT)
    run.wait(60)
    assert not alive(str(project.signals))
    assert (project.root / ".worktrees/a/old.txt").exists()
    (project.root / ".liza").rename(project.folder / "old-board")
    project.init(tasks=["a"])

    project.run(*runner)

    assert "old.txt" not in project.landed_files()
    assert [project.git("show", f"{ref}:old.txt") for ref in salvaged(project)] == ["old"]


def test_a_crash_is_reported_with_its_cause(project, runner):
    project.script("""
        def coder():
            sys.exit("out of cheese")
    """)
    project.init(tasks=["a"], crash_restart_threshold=1)

    project.run(*runner, code=3)

    assert "out of cheese" in project.task("a")["blocked_reason"]
