"""`liza pair run`, with scripted agents and with the real CLIs under a scripted model."""

import os
import pty
import signal
import subprocess

import pytest

from support import vendors
from support.pairing import AGENTS, FIX, PROJECT, TESTS
from support.project import LIZA, wait_until
from support.streams import streaming

FILE = ".liza/adversarial/fix.md"
SIMPLE = """
STAGE = liza("pair", "status", "any")["next"]["command"].split()[4]

def submit_stage():
    write({f"{TASK}.txt": "done\\n"} if STAGE == "code" else {})
    liza("pair", "submit", "any", STAGE, "--text", f"My {STAGE}")

def approve():
    liza("pair", "verdict", "any", "APPROVED")

doer, reviewer = submit_stage, approve
"""


def command(project, *options, file=FILE, doer=None, reviewers=None):
    staff = [f"--doer={doer or project.cli}", *(f"--reviewer={cli}" for cli in reviewers or [project.cli])]
    signals = f"--set=sandbox_writable={project.signals}"
    return ("pair", "run", "Make double double", "--file", file, *staff, signals, *options)


def assert_whole_increment(project):
    state = project.json("pair", "status", FILE)
    assert (state["phase"], state["red_test_round"], state["code_review_round"]) == ("CLEANED_UP", 1, 2)
    assert [(item["reviewer"], item["standing"]) for item in state["objections"]] == [("reviewer-2", "closed")]
    assert project.landed("calc.py", "pair/fix") == FIX["calc.py"].strip()
    assert {"test_new.py", "NOTES.md"} <= project.landed_files("pair/fix") - project.landed_files("main")


@pytest.mark.slow
def test_two_reviewers_a_red_test_and_a_rejection(project):
    project.commit(PROJECT)
    project.script(AGENTS)

    done = project.liza(*command(project, "--yolo", "--red-test", "--test-cmd", TESTS, reviewers=[project.cli] * 2))

    assert_whole_increment(project)
    assert "next: git merge --ff-only pair/fix" in done.stdout
    assert (len(project.turns("doer")), len(project.turns("reviewer"))) == (4, 8)
    assert "NOTES.md says what it does" in project.turns("doer")[-1]["prompt"]


@pytest.mark.slow
def test_more_reviewers_than_python_has_threads_by_default(project):
    project.script(SIMPLE)
    crowd = [project.cli] * min(32, os.cpu_count() + 4)

    project.liza(*command(project, "--yolo", "--sandbox=off", reviewers=crowd))

    assert len(project.turns("reviewer")) == 2 * len(crowd)


@pytest.mark.vendor
@pytest.mark.parametrize(("doer", "other"), [("claude", "codex"), ("codex", "claude")])
def test_the_same_through_two_real_clis(project, endpoint, doer, other):
    project.commit(PROJECT)
    vendors.acts_as_scripted_agents(project, endpoint, AGENTS)
    options = ("--yolo", "--red-test", "--test-cmd", TESTS)

    project.liza(*command(project, *options, doer=doer, reviewers=[doer, other]), timeout=280)

    assert_whole_increment(project)
    routes = {"claude": "/messages", "codex": "/responses"}
    for cli, name in ((doer, "doer"), (other, "reviewer-2")):
        assert {asked.route for asked in endpoint.asked if f"You are {name} in" in asked.text} == {routes[cli]}


def test_a_turn_is_who_it_is_whatever_it_says(project):
    project.script(
        SIMPLE
        + """
def doer():
    submit_stage()
    note("tries", attempt("pair", "verdict", "any", "APPROVED", "--as", "reviewer-1")["error"]["message"])
    note("tries", attempt("pair", "approve", "any")["error"]["message"])
    wait_for("go")
"""
    )
    run = project.spawn(*command(project))
    wait_until(lambda: len(project.notes("tries")) == 2)

    outside = project.refused("pair", "verdict", FILE, "APPROVED", "--as", "reviewer-1")
    project.signal("go")

    assert "never counts" in project.notes("tries")[0] and "approve" in project.notes("tries")[1]
    assert "not taken on trust" in outside["message"]
    assert run.wait(60) == 3 and project.json("pair", "status", FILE)["phase"] == "PLANNING_SUBMITTED"


@pytest.mark.slow
def test_without_a_terminal_it_stops_at_each_gate(project):
    project.script(SIMPLE)
    first = project.liza(*command(project), code=3)
    assert f"next: liza pair run --file {FILE} --approve" in first.stdout and not project.turns("reviewer")
    resume = ("pair", "run", "--file", FILE, "--approve")

    stops = [project.json(*resume, code=3) for _ in range(4)]

    assert all(stop["next"]["ask_human"] for stop in stops)
    assert [stop["phase"] for stop in stops] == ["PLAN_APPROVED", "READY_TO_COMMIT", "COMMITTED", "MERGED"]
    assert project.json(*resume)["phase"] == "CLEANED_UP" and (project.root / "fix.txt").exists()


@pytest.mark.slow
def test_a_run_that_cannot_move_a_dirty_checkout_ends_with_the_command(project):
    project.script(SIMPLE)
    project.write({"specs/vision.md": "Half a thought\n"})
    for _ in range(4):
        project.liza(*command(project, "--approve"), code=3)

    done = project.json(*command(project, "--approve"))

    assert (done["merged_into"], done["next"]["command"]) == (None, "git merge --ff-only pair/fix")
    assert project.git("status", "--porcelain") == "M specs/vision.md"


@pytest.mark.slow
def test_at_a_terminal_it_asks_and_the_human_can_send_work_back(project):
    project.script(SIMPLE)
    ours, theirs = pty.openpty()
    os.write(ours, b"y\nn\nCover zero too\ny\ny\ny\ny\ny\n")
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)

    run = subprocess.Popen([LIZA, *command(project)], cwd=project.root, env=project.env, **streams)
    project.processes.append(run)
    os.close(theirs)
    screen = b""
    with pytest.raises(OSError), open(ours, "rb", buffering=0) as terminal:  # Linux ends a terminal with EIO.
        while chunk := terminal.read(4096):
            screen += chunk

    assert run.wait(60) == 0 and (project.root / "fix.txt").exists()
    assert screen.count(b"Send this plan to the reviewers?") >= 2 and b"fast-forward main?" in screen
    assert "Cover zero too" in project.turns("doer")[1]["prompt"]


@pytest.mark.slow
def test_a_kill_in_every_turn_resumes_from_the_file(project):
    project.commit(PROJECT)
    dying = """
if AGENT != "reviewer-2" and first_time(f"{AGENT}-{state['phase']}"):
    note("kill me")
    wait_for("never")
"""
    project.script(AGENTS + dying)
    options = ("--yolo", "--analysis", "--red-test", "--test-cmd", TESTS)
    kills = 0

    while True:
        run = project.spawn(*command(project, *options, reviewers=[project.cli] * 2))
        wait_until(lambda run=run, kills=kills: run.poll() is not None or len(project.notes("kill me")) > kills)
        if run.poll() is not None:
            break
        run.kill()
        run.wait()
        kills += 1

    assert run.returncode == 0 and kills >= 10, run.output()
    assert_whole_increment(project)


@pytest.mark.slow
def test_two_runs_side_by_side(project):
    project.script(SIMPLE + "note(TASK); wait_for('one'); wait_for('two')")

    runs = [project.spawn(*command(project, "--yolo", file=f"{name}.md")) for name in ("one", "two")]

    assert [run.wait(120) for run in runs] == [0, 0]
    for name in ("one", "two"):
        assert project.landed_files(f"pair/{name}") == {"specs/vision.md", f"{name}.txt"}


def test_a_reviewer_that_crashes_approves_nothing_and_is_not_launched_for_ever(project):
    project.script(SIMPLE + "def reviewer(): sys.exit(1)")

    result = project.json(*command(project, "--yolo"), code=3)

    assert result["phase"] == "REVIEWING_PLAN" and "3 times in a row" in result["next"]["instruction"]
    assert len(project.turns("reviewer")) == 3


@pytest.mark.slow
def test_a_usage_limit_and_an_outage_are_waited_out(project):
    failing = """
def doer():
    note("started", time.time())
    hit_limit(3) if first_time() else submit_stage()

def reviewer():
    fail("Overloaded", api_error_status=529) if first_time() else approve()
"""
    cli = streaming(project, SIMPLE + failing)

    done = project.liza(*command(project, "--yolo", doer=cli, reviewers=[cli]))

    limited, recovered, _ = project.notes("started")
    assert recovered - limited >= 2 and done.stdout.count("is paused until") == 2


@pytest.mark.slow
def test_a_run_that_waits_for_a_limit_can_be_stopped(project):
    run = project.spawn(*command(project, doer=streaming(project, "def doer(): hit_limit(86400)")))
    wait_until(lambda: "paused until" in run.output() or run.poll())

    project.liza("pair", "stop", FILE)

    assert run.wait(60) == 1 and len(project.turns("doer")) == 1


@pytest.mark.slow
def test_a_session_that_takes_over_from_a_run_is_sent_to_the_worktree(project):
    project.script(SIMPLE)
    for _ in range(2):
        project.liza(*command(project, "--approve"), code=3)

    step = project.json("pair", "wait", FILE, "--as", "doer")["next"]

    assert step["ask_human"] and f"In {project.root}/.worktrees/fix," in step["instruction"]


@pytest.mark.slow
def test_ctrl_c_ends_the_turn_and_says_how_to_resume(project):
    project.script("def doer(): note('working'); wait_for('never')")
    run = project.spawn(*command(project))
    wait_until(lambda: project.notes("working"))

    run.send_signal(signal.SIGINT)

    assert run.wait(60) == 130 and f"next: liza pair run --file {FILE}" in run.output()


@pytest.mark.slow
def test_stop_ends_a_run_and_its_turn(project):
    project.script("def doer(): write({'a.txt': 'unsaved'}); note('working'); wait_for('never')")
    run = project.spawn(*command(project))
    wait_until(lambda: project.notes("working"))

    stopped = project.liza("pair", "stop", FILE)

    assert run.wait(60) == 1 and "refs/liza/salvage/fix/" in stopped.stdout
