"""Steering by hand, and what it must never cost."""

import json
import shutil

import pytest

from support.project import wait_until


def leave_work(project):
    """An edit, an untracked file and a commit, in the worktree of a task that is now blocked."""
    project.liza("claim-task", "a")
    worktree = project.root / ".worktrees/a"
    project.commit({"committed.txt": "one\n"}, worktree)
    project.write({"specs/vision.md": "edited\n", "untracked.txt": "three\n"}, worktree)
    project.liza("mark-blocked", "a", "--reason", "Stuck")
    return worktree.resolve(), project.git("rev-parse", "HEAD", cwd=worktree)


DESTRUCTIVE = {
    "fresh": ("recover-task", "a", "--fresh"),
    "cancel": ("cancel-task", "a", "Not needed"),
    "supersede": ("supersede-task", "a", "--reason", "Done elsewhere"),
    "cleanup": ("cleanup",),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DESTRUCTIVE)
def test_a_worktree_goes_only_once_all_of_its_work_is_saved(project, name):
    project.init(tasks=["a"])
    worktree, commit = leave_work(project)
    project.git("update-ref", "refs/liza/salvage", "HEAD")  # No ref can be made below this one.

    project.refused(*DESTRUCTIVE[name])
    assert (worktree / "untracked.txt").exists()

    project.git("update-ref", "-d", "refs/liza/salvage")
    said = project.liza(*(("recover-task", "a") if name in ("cancel", "supersede") else DESTRUCTIVE[name])).stdout

    [saved] = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage").splitlines()
    assert saved in said and not worktree.exists()
    assert (project.landed("specs/vision.md", saved), project.landed("untracked.txt", saved)) == ("edited", "three")
    project.git("merge-base", "--is-ancestor", commit, saved)


@pytest.mark.slow
def test_a_commit_survives_a_crash_and_a_turn_that_does_nothing(project):
    project.script("""
        def coder():
            if first_time("crash"):
                commit({"first.txt": "kept\\n"})
                os._exit(9)
            if not first_time("idle"):
                deliver()
    """)
    project.init(tasks=["a"])

    project.run()

    assert project.landed("first.txt") == "kept" and len(project.turns("coder")) == 3
    assert [turn["outcome"].split()[0] for turn in project.json("logs", "a")][:2] == ["crashed", "finished"]


@pytest.mark.slow
def test_a_task_cancelled_during_its_merge_check_does_not_land(project):
    project.script("""
        def code_reviewer():
            note("reviewing"), wait_for("synced"), approve()
    """)
    # Only the merged tree has both files, and its check waits for us.
    hold = f"touch {project.signals}/checking; until test -e {project.signals}/cancelled; do sleep 0.05; done"
    project.init("--test-cmd", f"if test -e a.txt -a -e mine.txt; then {hold}; fi", tasks=["a"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("reviewing"))
    project.commit({"mine.txt": "mine\n"})
    project.liza("sync")
    project.signal("synced")
    wait_until((project.signals / "checking").exists)

    saved = project.json("cancel-task", "a", "Too late?")["salvaged"]
    project.signal("cancelled")

    assert run.wait(60) == 0, run.output()
    assert project.statuses()["a"] == "ABANDONED"
    assert "a.txt" not in project.landed_files() and "a.txt" in project.landed_files(saved)


@pytest.mark.slow
@pytest.mark.parametrize("blocked", [False, True])
def test_a_board_with_nothing_to_do_launches_nothing(project, blocked):
    project.init(tasks=["a"] * blocked, heartbeat_interval=1)
    if blocked:
        leave_work(project)
    for role in ("orchestrator", "coder", "code-reviewer"):
        project.spawn("agent", role)
    wait_until(lambda: len(project.json("get", "agents")) == 3 and project.turns())

    beats = set()
    wait_until(lambda: beats.add(project.json("get", "agents.orchestrator-1.heartbeat")) or len(beats) > 4)

    assert [turn["role"] for turn in project.turns()] == ["orchestrator"]  # Once, for the one cause.


@pytest.mark.slow
def test_bad_output_from_a_subfolder_is_explained_and_not_stored(project):
    project.script("""
        def code_planner():
            os.chdir("specs")
            entry = {"desc": "Part", "done_when": "It works", "scope": "src"}
            for bad in (["Part one"], [entry | {"depends_on": [4]}], [entry | {"task_depends_on": ["ghost"]}]):
                Path("out.json").write_text(json.dumps(bad))
                note("refused", attempt("set-task-output", TASK, "--output", "out.json")["error"])
            liza("mark-blocked", TASK, "--reason", "Enough")
    """)
    project.init(tasks=[{"id": "plan", "role_pair": "code-planning-pair"}])

    project.run(code=3)

    strings, index, name = project.notes("refused")
    assert "[0]" in strings["message"] and "done_when" in strings["message"] + strings["remedy"]
    assert "[0].depends_on" in index["message"] and "from 0 to 0" in index["remedy"]
    assert "[0].task_depends_on" in name["message"] and "ghost" in name["message"] and name["remedy"]
    assert project.task("plan")["output"] == []


@pytest.mark.slow
def test_status_says_why_each_task_waits_and_failing_launches_end_in_one_alert(project):
    project.script("""
        def coder():
            sys.exit("no licence for this seat")
    """)
    project.init(tasks=["a", {"id": "b", "depends": ["a"]}], crash_restart_threshold=3)
    assert project.json("status")["waiting"] == {"a": "a coder, and none is running: liza run", "b": "a to merge"}
    reviewer = project.spawn("agent", "code-reviewer")
    wait_until(lambda: project.json("status")["waiting"]["a"] == "a coder: liza agent coder, or liza run")
    reviewer.terminate(), reviewer.wait(30)

    project.run(code=3)

    assert len(project.turns("coder")) == 3
    assert "no licence" in project.json("status")["waiting"]["a"]
    [alert] = (project.root / ".liza/alerts.log").read_text().splitlines()
    assert "no licence for this seat" in alert and "liza unblock-task a" in alert


@pytest.mark.slow
def test_a_note_for_all_wakes_the_orchestrator_once_and_one_for_a_task_reaches_its_doer(project):
    project.script("""
        def coder():
            print("thinking \\x1b[31maloud")
            deliver()
    """)
    project.init(tasks=["a"])
    (project.root / "note.txt").write_bytes(b"\xef\xbb\xbfUse tabs\r\n")
    project.liza("add-human-note", "a", "--note-file", "note.txt")
    project.liza("add-human-note", "all", "Mind the budget")
    assert "4,096" in project.refused("add-human-note", "all", "x" * 5000)["message"]

    project.run()

    assert ["Mind the budget" in turn["prompt"] for turn in project.turns("orchestrator")] == [True]
    note, for_all = project.json("get", "human_notes")
    assert for_all["for"] == "all" and for_all["orchestrator_seen_at"]
    assert (note["message"], note["for"]) == ("Use tabs", "a") and note["orchestrator_seen_at"]
    assert "human: Use tabs" in project.liza("logs", "coder-1", "--prompt").stdout
    assert "thinking aloud" in project.liza("logs", "a").stdout
    assert "thinking aloud" in project.liza("logs", "coder", "--follow").stdout
    assert "coder-1" in project.refused("logs", "coder-7")["message"]


def test_a_claim_by_hand_is_exclusive_and_can_be_released_or_cancelled(project):
    project.init(tasks=["a", {"id": "b", "depends": ["a"]}])
    assert "must be merged first" in project.refused("claim-task", "b")["message"]
    assert "coder-1" in project.refused("claim-task", "a", "architect-1")["remedy"]
    project.liza("claim-task", "a", "coder-1")
    assert project.refused("claim-task", "a", "coder-2")["code"] == "race_condition"

    assert project.json("release-claim", "a", "--role", "reviewer")["released"] is None
    assert project.json("release-claim", "a")["status"] == "DRAFT_CODE"
    project.liza("claim-task", "a")
    project.liza("cancel-task", "a", "Not needed")

    assert project.json("status")["needs"] == [] and project.json("get", "agents") == []


@pytest.mark.slow
def test_removing_the_board_ends_its_run_and_makes_way_for_a_new_goal(project):
    project.script("def coder(): write({'loose.txt': 'wip'}), note('working'), wait_for('never')")
    project.init(tasks=["a"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("working") and "IMPLEMENTING" in (project.root / ".liza/state.yaml").read_text())

    (project.root / ".liza").rename(project.folder / "removed")

    assert run.wait(30) == 1 and "removed or replaced" in run.output() and "Traceback" not in run.output()
    project.init()
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage/a")
    assert project.statuses() == {} and project.landed("loose.txt", saved) == "wip"


@pytest.mark.slow
def test_status_always_says_why_nothing_moves_and_what_to_type(project):
    project.init()
    assert "next: liza run" in project.liza("status").stdout
    project.add("a")
    project.liza("pause", "--reason", "Back after lunch")
    assert "Back after lunch" in project.liza("status").stdout
    for _ in range(2):
        project.liza("log-anomaly", "external_blocker", "503", "--detail", "blocker_service=PyPI")

    for commands in (["pause"], ["stop", "start"]):  # One `resume` answers the trip too, so it stays in sight.
        [project.liza(command) for command in commands]
        assert [need["kind"] for need in project.json("status")["needs"]] == ["breaker"]

    project.liza("resume")
    project.configure(auto_resume=True)
    assert "liza pause" in project.liza("sprint-checkpoint").stdout
    project.run()
    assert "next: liza ship" in project.liza("status").stdout


@pytest.mark.slow
@pytest.mark.parametrize("fresh", [False, True])
def test_force_ends_a_live_turn_before_the_next_begins(project, fresh):
    project.script("""
        def coder():
            if first_time():
                commit({"first.txt": "one\\n"}), note("working"), wait_for("never")
            deliver()
    """)
    project.init(tasks=["a"])
    run = project.spawn("run")
    wait_until(lambda: project.notes("working"))
    command = ("recover-task", "a", "--fresh") if fresh else ("release-claim", "a")
    assert "alive" in project.refused(*command)["message"]

    project.liza(*command, "--force")

    assert run.wait(60) == 0, run.output()
    assert ("first.txt" in project.landed_files()) != fresh
    assert project.task("a")["iteration"] == 1


@pytest.mark.slow
def test_validate_finds_a_rewound_branch_and_a_bad_edit(project):
    project.init(tasks=["a"])
    project.run()
    project.liza("validate", ".liza/state.yaml")
    project.git("branch", "-f", "integration", "main")
    state = project.root / ".liza/state.yaml"
    state.write_text(state.read_text().replace("max_review_cycles: 5", "max_review_cycles: many"))

    problems = project.refused("validate")["details"]["problems"]

    assert {problem["kind"] for problem in problems} == {"edit", "branch", "merge"}
    project.git(*next(problem for problem in problems if problem["kind"] == "branch")["remedy"].split()[1:])
    assert "max_review_cycles" in project.refused("validate")["message"]
    state.write_text(state.read_text().replace("max_review_cycles: 5", "max_review_cycles: 7"))
    project.liza("validate")
    project.write({".liza/pipeline.yaml": "pipelin: {}\n"})
    assert "pipeline.yaml, line 1" in project.refused("validate")["message"]


@pytest.mark.slow
def test_a_new_goal_follows_a_finished_one_with_or_without_a_clean_up(project):
    options = ("--entry-point", "task", "--cli", project.cli, "--sandbox", "off")
    project.run("First", *options)
    project.run("Second", *options)
    assert len(list(project.root.glob(".liza/archive/goal-*/board.db"))) == 1

    archive = project.json("cleanup")["archive"]

    assert sorted(path.name for path in project.root.iterdir()) == [".git", "specs"]
    assert archive.startswith(str(project.home)) and "code-1.txt" in project.landed_files()
    nothing = {"worktrees": 0, "pool": 0, "evidence": 0}
    assert project.json("cleanup") == {"archive": None, "salvaged": [], "freed": nothing}
    project.liza("init", "Third")
    shutil.rmtree(project.root / ".liza")
    project.liza("init", "Fourth")
    assert project.json("get", "goal.description") == "Fourth"


def test_get_resolves_ids_fields_and_computed_values(project):
    project.init(tasks=["v1", "v1.2", "goal"])
    project.liza("claim-task", "v1")

    def get(*words):
        return project.json("get", *words)

    assert (get("v1.2.id"), get("tasks.v1.status"), get("tasks", "goal")["id"]) == ("v1.2", "IMPLEMENTING_CODE", "goal")
    assert get("goal")["description"] == "Build it" and get("config.post_worktree_cmd") is None
    assert get("coder-1")["current_task"] == "v1" and get("agents.utilization") == 100
    assert get("task.v1.age").endswith("s") and get("agent.coder-1.time_on_task").endswith("s")
    assert json.loads(project.liza("get", "tasks", "--summary", "--format=json").stdout)[1]["id"] == "v1.2"
    assert project.liza("get", "tasks").stdout.split()[:4] == ["ID", "STATUS", "ATTEMPT", "PRIORITY"]
    assert "'status'" in project.refused("get", "v1.statsu")["message"]
    assert "'metrics'" in project.refused("get", "metrcs")["message"]
    assert "'priority'" in project.refused("get", "tasks", "--field", "priorty")["message"]
