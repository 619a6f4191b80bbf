"""Only a tree that was checked becomes the tip, and only what git did is recorded."""

import pytest

from support.project import wait_until

ONLY_ONE = "test ! -e a.txt -o ! -e b.txt -o -e peace.txt"
TOGETHER = """
    def coder():
        if first_time():
            note(f"began-{TASK}"), wait_for("began-a"), wait_for("began-b")
            return deliver(FIRST)
        repair()
"""


def hook(project, name, script):
    path = project.root / ".git/hooks" / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def on_move(project, stage, script):
    return hook(project, "reference-transaction", f"[ $1 = {stage} ] && grep -q heads/integration || exit 0\n{script}")


def repaired(project):
    [task] = [task for task in map(project.task, "ab") if "integration_failed" in project.events(task["id"])]
    assert task["status"] == "MERGED"
    assert len(project.turns("code-reviewer", task["id"])) == 2
    return project.turns("coder", task["id"])[-1]["prompt"]


def test_two_tasks_that_fail_only_together_never_both_land_unrepaired(project):
    project.script(f"""{TOGETHER}
    FIRST = {{f"{{TASK}}.txt": "x"}}

    def repair():
        note("sees", sorted(path.name for path in Path().glob("?.txt")))
        deliver({{"peace.txt": "x"}})
    """)
    project.init("--test-cmd", ONLY_ONE, tasks="ab")

    project.run()

    assert ONLY_ONE in repaired(project)
    assert project.notes("sees") == [["a.txt", "b.txt"]]
    for tip in project.git("reflog", "--format=%H", "integration").split():
        files = project.landed_files(tip)
        assert "peace.txt" in files or not {"a.txt", "b.txt"} <= files


def test_a_conflict_is_resolved_in_the_worktree_and_reviewed_again(project):
    project.script(f"""{TOGETHER}
    FIRST = {{"shared.txt": f"{{TASK}}\\n"}}

    def repair():
        note("sees", Path("shared.txt").read_text())
        deliver({{"shared.txt": "a and b\\n"}})
    """)
    project.init(tasks="ab")

    project.run()

    assert "shared.txt" in repaired(project)
    assert "<<<<<<<" in project.notes("sees")[0]
    assert project.landed("shared.txt") == "a and b"


@pytest.mark.slow
def test_a_refused_ref_update_is_not_recorded_as_a_merge(project):
    project.init(tasks="a")
    refusing = on_move(project, "prepared", "exit 1")

    assert "cannot be merged" in project.run(code=3).stdout
    assert project.statuses() == {"a": "CODE_APPROVED"}

    refusing.unlink()
    project.run()
    assert "a.txt" in project.landed_files()


@pytest.mark.slow
def test_a_kill_between_the_ref_update_and_the_board_merges_once(project):
    project.init(tasks=["a", {"id": "b", "depends": ["a"]}])
    killer = on_move(project, "committed", f"kill -9 $(cat {project.signals}/pid)")
    run = project.spawn("run")
    (project.signals / "pid").write_text(str(run.pid))
    assert run.wait(60) == -9
    assert "a.txt" in project.landed_files()
    killer.unlink()

    project.run()

    assert project.events("a").count("merged") == 1
    assert project.git("log", "--merges", "--format=%s", "integration").splitlines() == ["Make b", "Make a"]


@pytest.mark.slow
def test_the_merge_waits_while_the_user_is_on_the_integration_branch(project):
    project.init(tasks="a")
    project.git("switch", "-q", "integration")
    run = project.spawn("run")

    wait_until(lambda: "is checked out" in project.json("status")["waiting"].get("a", ""))
    assert project.git("status", "--porcelain") == "" and "a.txt" not in project.landed_files()

    project.git("switch", "-q", "main")
    assert run.wait(60) == 0
    assert "is checked out" in run.output()


@pytest.mark.slow
def test_a_new_goal_builds_on_unshipped_work_and_says_so(project):
    options = ("--entry-point", "task", "--cli", project.cli, "--sandbox", "off")
    project.run("First", *options)
    first = project.git("rev-parse", "integration")

    said = project.run("Second", *options).stdout

    assert "2 commits that HEAD lacks" in said and "--branch" in said
    assert project.task("code-1")["base_commit"] == first
    assert len(list(project.root.glob(".liza/archive/goal-*/board.db"))) == 1


PYTHON = {
    "pyproject.toml": '[project]\nname = "app"\nversion = "1"\ndependencies = ["inflection"]\n',
    "app.py": "import inflection\n",
    "tests/test_old.py": "import app\n\ndef test_loads():\n    assert app.inflection\n",
}
PYTHON_WORK = {
    "app.py": "import inflection\n\nmany = inflection.pluralize\n",
    "tests/test_many.py": "import app\n\ndef test_many():\n    assert app.many('ox') == 'oxen'\n",
}
NODE = {"package.json": '{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}'}
NODE_WORK = {
    "app.js": "exports.numeric = require('is-number');\n",
    "app.test.js": "require('node:test')('numeric', () => require('assert').ok(require('./app').numeric('5')));\n",
}


@pytest.mark.slow
@pytest.mark.parametrize(("files", "work"), [(PYTHON, PYTHON_WORK), (NODE, NODE_WORK)], ids=["python", "node"])
def test_a_project_with_a_dependency_needs_no_command_given(project, files, work):
    project.commit(files)
    project.script(f"def coder():\n    deliver({work!r})")
    project.init(tasks="a")

    project.run(timeout=280)

    task = project.task("a")
    assert task["checks"] and {check["exit_code"] for check in task["checks"][:1]} == {0}
    assert not task["findings"]
    assert project.landed_files() == {"specs/vision.md", *files, *work}


@pytest.mark.slow
def test_repairs_of_one_file_take_turns_and_cost_no_iteration(project):
    project.commit({"list.txt": ""})
    project.script("""
        def coder():
            lines = [line for line in Path("list.txt").read_text().splitlines() if line.startswith("t")]
            deliver({"list.txt": "".join(f"{line}\\n" for line in sorted({*lines, TASK}))})
    """)
    names = [f"t{number}" for number in range(20)]
    project.init(tasks=names, max_instances="8", max_coder_iterations="1")

    project.run(timeout=280)

    assert sorted(project.landed("list.txt").split()) == sorted(names)
    assert max(len(project.turns("coder", name) + project.turns("code-reviewer", name)) for name in names) <= 6


@pytest.mark.slow
def test_two_tasks_that_break_one_of_the_projects_checks_only_together_never_both_land_unrepaired(project):
    project.script(f"""{TOGETHER}
    FIRST = {{f"{{TASK}}.txt": "x"}}

    def repair():
        deliver({{"peace.txt": "x"}})
    """)
    project.init("--test-cmd", "true", tasks="ab", checks=ONLY_ONE)

    project.run()

    assert ONLY_ONE in repaired(project)
