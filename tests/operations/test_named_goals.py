"""Several goals in one repository."""

import json
from contextlib import closing

import apsw
import pytest
from msgspec.structs import replace

from liza.model.goal import Progress
from liza.operations.goal import catalog, naming
from liza.operations.workspace import Workspace
from liza.reports import goal_list
from support import STORED
from support.project import wait_until
from support.streams import streaming

# Each coder writes the file that its ticket names.
ONE_FILE_EACH = """
def coder():
    name = task()["description"].split()[1]
    if name == "victim" and first_time("victim"):
        write({"loose.txt": "unsaved"})
        note("victim-started")
        wait_for("never")
    deliver({f"{name}.txt": name})
"""


def options(project):
    return "--cli", project.cli, "--set", f"sandbox_writable={project.signals}"


def do(project, *args, **more):
    return project.liza("do", *args, *options(project), **more)


def states(project):
    return {entry["name"]: entry["state"] for entry in project.json("ls")}


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Don't crash on an empty file, and say why it was refused", "dont-crash-on-an-empty-file-and"),
        ("Café: $(rm -rf) ../x", "cafe-rm-rf-x"),
        ("修复", "change"),
        ("x" * 100, "x" * 32),
    ],
)
def test_a_name_is_made_of_the_titles_first_words(title, name):
    assert naming.from_title(title) == name


def test_the_short_help_has_a_dozen_commands_and_a_wrong_one_gets_the_right_hint(project):
    short, everything = project.liza("--help").stdout, project.liza("help", "all").stdout

    assert 10 <= len(short.partition("commands:\n")[2].partition("\n\n")[0].splitlines()) <= 13
    assert "recover-task" in everything and "recover-task" not in short
    assert "Did you mean 'stop'" in project.refused("abort", code=2)["message"]
    assert "in quotes" in project.refused("do", "fix", "the", "bug", code=2)["remedy"]


def test_do_takes_a_ticket_to_a_branch_of_its_own_in_two_turns(project):
    ticket = "# Add apples to the list\n\n- one\n  - two\n\n```\nliza run\n```"
    project.cli = project.script(ONE_FILE_EACH.replace("[1]", "[2]"))
    project.write({"ticket.md": ticket, "specs/vision.md": "Edited"})
    head = project.git("rev-parse", "HEAD")

    done = do(project, "--file", "ticket.md")

    branch = "liza/add-apples-to-the-list"
    assert project.git("diff", "--name-only", head, branch) == "apples.txt"
    assert [turn["role"] for turn in project.turns()] == ["coder", "code-reviewer"]
    assert "will not see your uncommitted edits (1 path): specs/vision.md" in done.stderr
    assert "liza -g add-apples-to-the-list ship" in done.stdout
    assert [task["description"] for task in project.json("get", "tasks")] == [ticket]
    assert all(f"````text\n{ticket}\n````" in turn["prompt"] for turn in project.turns())
    do(project, "--file", "-", stdin=ticket)
    assert len(project.turns()) == 2


def test_the_list_reads_a_finished_goals_board_again_only_once_it_has_changed(project, monkeypatch):
    project.liza("init", "Tidy", "--name", "tidy", "--entry-point", "task")
    board = Workspace(project.root, "tidy").board  # While it is open, its changes are only in SQLite's log.
    board.set(replace(board.goal, status=Progress.COMPLETED))
    listed = goal_list.goals(project.root)

    with monkeypatch.context() as patch:
        patch.setattr(catalog, "summary", lambda board: pytest.fail("it was read again"))
        assert goal_list.goals(project.root) == listed
    board.set(replace(board.goal, status=Progress.IN_PROGRESS))

    assert [entry.state for entry in (*listed, *goal_list.goals(project.root))] == ["complete", "idle"]


@pytest.mark.slow
def test_eight_at_once_each_get_only_their_own_change_and_a_killed_one_resumes(project):
    project.cli = project.script(ONE_FILE_EACH)
    names = ["victim", *"abcdefg"]
    # This fails if more checks run at once than the one that all goals share.
    alone = f"mkdir {project.signals}/checking && sleep 0.05 && rmdir {project.signals}/checking"
    more = ("--test-cmd", alone, "--set", "max_parallel_checks=1")
    runs = [project.spawn("do", f"Add {name}", *options(project), *more) for name in names]
    wait_until(lambda: project.notes("victim-started"), 120)
    runs[0].kill()

    assert [run.wait(240) for run in runs[1:]] == [0] * 7, [run.output() for run in runs]
    assert next(iter(states(project).items())) == ("add-victim", "idle")
    do(project, "Add victim", *more)

    for name in names[1:]:
        assert project.git("diff", "--name-only", "main", f"liza/add-{name}") == f"{name}.txt"
    assert project.git("diff", "--name-only", "main", "liza/add-victim").split() == ["loose.txt", "victim.txt"]
    assert states(project) == {f"add-{name}": "complete" for name in names}
    assert len(project.turns()) == 17
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_goals_with_equal_task_ids_stay_apart_and_commands_say_which_they_mean(project):
    project.cli = project.script("""
        def coder():
            note("seen", liza("-g", "one", "get", "tasks", TASK)["description"])
            note("boards", sh(f"cat {SIGNALS}/../project/.liza/goals/*/board.db 2>/dev/null | wc -c"))
            write({"mine.txt": task()["description"]})
            liza("mark-blocked", TASK, "--reason", "Which?")
    """)
    do(project, "First", "--name", "one", code=3)
    ended = do(project, "Second", "--name", "two", code=3)
    project.liza("pair", "create", "notes/tidy.md", "--goal", "Tidy")

    assert project.notes("seen") == ["First", "Second"]
    assert "bubblewrap)" not in ended.stdout or project.notes("boards") == ["0", "0"]
    assert "next: liza -g two unblock-task code-1" in ended.stdout
    assert set(project.refused("status")["details"]["goals"]) == {"one", "two"}
    assert "Did you mean 'two'" in project.refused("-g", "twoo", "status")["message"]
    assert "already a goal one" in project.refused("do", "Third", "--name", "one", *options(project))["message"]
    for name in ("review", "default", "a/b", "ONE", ""):
        project.refused("do", "Third", "--name", name, *options(project))
    worktree = project.root / project.json("-g", "two", "get", "tasks", "code-1")["worktree"]
    assert (worktree / "mine.txt").read_text() == "Second"
    assert project.json("status", cwd=worktree)["name"] == "two"
    assert list(states(project).items()) == [("two", "needs-you"), ("one", "needs-you"), ("tidy", "running")]
    assert project.json("ls")[2]["next"] == "liza pair status notes/tidy.md"

    project.git("clean", "-ffdxq", "-e", "notes")
    project.env["LIZA_GOAL"] = "one"
    [saved] = project.json("cleanup")["salvaged"]
    assert project.landed("mine.txt", saved) == "First"
    del project.env["LIZA_GOAL"]
    assert project.task("code-1")["description"] == "Second"
    project.init()
    assert project.json("status")["name"] == "default"


@pytest.mark.slow
def test_ship_names_another_goals_work_however_it_came_in(project):
    project.cli = project.script(ONE_FILE_EACH)
    do(project, "Add apples")
    do(project, "Add pears")
    do(project, "Add plums", "--base", "liza/add-apples")
    assert project.json("-g", "add-pears", "ship")["carried"] == []

    project.liza("-g", "add-pears", "sync", "liza/add-apples")

    [synced] = project.json("-g", "add-pears", "ship")["carried"]
    assert synced.endswith(" Add apples")
    assert "also carries 1 commit from outside this goal" in project.liza("-g", "add-plums", "ship").stdout
    assert "Not this goal's work" in (project.root / ".liza/goals/add-plums/pull_request.md").read_text()


@pytest.mark.slow
def test_a_usage_limit_that_one_goal_meets_holds_for_the_others(project):
    project.cli = streaming(project, "def coder(): hit_limit(86400)")
    first = project.spawn("do", "First", *options(project))
    wait_until(lambda: "paused until" in first.output())
    slow_base = f"until [ -e {project.signals}/go ]; do sleep 0.05; done"
    second = project.spawn("do", "Second", "--test-cmd", slow_base, *options(project))
    wait_until(lambda: "First the tests run" in second.output())
    wait_until(lambda: "is being tested" in project.liza("-g", "second", "status").stdout)
    project.signal("go")
    wait_until(lambda: not project.json("-g", "second", "status")["testing_base"])

    assert "usage limit to lift" in project.json("-g", "second", "status")["waiting"]["code-1"]
    assert len(project.turns()) == 1


@pytest.mark.parametrize("folder", [".liza", ".liza/archive/goal-20260101-120000-abcd"])
@pytest.mark.slow
def test_a_released_goal_is_listed_and_reported_on_whether_live_or_archived(project, folder):
    (project.root / folder).mkdir(parents=True)
    with closing(apsw.Connection(str(project.root / folder / "board.db"))) as db:
        db.execute((STORED / "board-1.sql").read_text())

    [entry] = project.json("ls")

    tasks = project.json("-g", entry["name"], "get", "tasks")
    assert [task["id"] for task in tasks] == [task["id"] for task in json.loads((STORED / "board-1.json").read_text())]
    assert [listed["name"] for listed in project.json("ls")] == [entry["name"]]
    report = (project.root / project.json("-g", entry["name"], "report")["path"]).read_text()
    assert tasks[0]["id"] in report and "commits are no longer in this repository" in report


@pytest.mark.slow
def test_an_archived_goal_goes_on_on_a_branch_of_its_own(project):
    project.cli = project.script(ONE_FILE_EACH)
    project.run("Add old", "--entry-point", "task", *options(project))
    project.git("merge", "--squash", "integration")
    project.git("commit", "-m", "Squashed")
    project.run("Add new", "--entry-point", "task", *options(project))
    project.git("gc", "--prune=now", "--quiet")
    [old] = [entry["name"] for entry in project.json("ls") if entry["archived"]]

    project.liza("-g", old, "add-task", "--id", "more", "--desc", "Add more", "--done", "It exists")
    project.liza("-g", old, "run")

    assert project.landed_files(f"liza/{old}") == {"specs/vision.md", "old.txt", "more.txt"}
    assert project.git("merge-base", "main", "integration") == project.git("rev-parse", "main")
    assert "several goals" in project.refused("tell", "code-1", "Hurry")["message"]
    assert "Add old" in (project.root / project.json("-g", old, "report")["path"]).read_text()


@pytest.mark.slow
def test_the_same_words_begin_a_new_goal_on_another_base_or_once_the_work_is_merged(project):
    project.git("branch", "release")
    project.commit({"later.txt": "Only on main"})
    do(project, "Update")
    do(project, "Update", "--base", "release")
    project.git("merge", "--squash", "liza/update")
    project.git("commit", "-m", "Squashed")
    assert set(states(project)) == {"update", "update-2"}

    do(project, "Update")

    assert "later.txt" not in project.landed_files("liza/update-2")
    assert project.git("merge-base", "main", "liza/update-3") == project.git("rev-parse", "main")
    project.liza("-g", "update", "add-task", "--id", "more", "--desc", "More", "--done", "It exists")
    assert states(project)["update"] == "idle"
    project.init()
    assert "several goals" in project.refused("ship", "--pr")["message"]
