"""The costs that do not depend on timing. `make bench` measures the rest."""

import os
import subprocess
import sys

import pytest

from liza import client
from support import crowds
from support.project import LIZA


@pytest.mark.slow
@pytest.mark.parametrize(("bad", "most"), [(None, 1), ("t11", 10)])
def test_sixteen_approved_tasks_are_tested_together_and_only_a_bad_one_goes_back(project, bad, most):
    assert 1 <= crowds.runs_to_merge(project, 16, bad) <= most


def test_no_prompt_grows_with_the_spec_or_the_board(project):
    specs = crowds.briefs(project)

    assert {spec.role for spec in specs.values()} >= set(crowds.ROLES)
    for name, spec in specs.items():
        assert len((spec.contract + spec.prompt).encode()) <= 24_000, name
        assert crowds.LONG[:19_000].strip() in spec.attachments["goal.md"]
        assert spec.task is None or all(text in spec.prompt for text in crowds.VERBATIM.values())


def test_the_turns_of_a_role_share_the_start_of_their_prompt(project):
    project.init(tasks="ab")
    project.run()

    first, second = (turn["prompt"] for turn in project.turns("coder"))

    assert first.partition("## Your task")[0] == second.partition("## Your task")[0] != first


def test_an_agents_call_imports_next_to_nothing():
    def imported(*arguments):
        said = subprocess.run([sys.executable, "-IS", "-X", "importtime", *arguments], capture_output=True, text=True)
        return {line.rpartition("|")[2].strip() for line in said.stderr.splitlines() if line.startswith("import time")}

    assert imported(client.__file__, os.devnull, "status") - imported("-c", "import os") <= {"_socket"}


@pytest.mark.parametrize("command", ["status", "add-task --id b --desc More --done Done"])
@pytest.mark.without_coverage
def test_an_everyday_command_imports_nothing_heavy(project, command):
    project.init(tasks="a")
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"

    said = project.liza(*command.split()).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in said.splitlines()}

    assert "apsw" in loaded
    assert not loaded & {"asyncio", "detect_secrets", "jinja2", "psutil", "rich", "ruamel", "temporalio", "textual"}
    assert not loaded & {"dotenv", "hashlib", "tempfile"}


def test_a_reused_checkout_keeps_its_setup_and_nothing_of_the_last_task(project):
    project.script("""
        def code_reviewer():
            note("found", [os.getcwd(), sh("git status -s --ignored"), sh("git config x.y; git stash list")])
            note("spec", Path("specs/vision.md").read_text())
            write({"litter.txt": "x", "specs/vision.md": "changed"})
            sh("git config x.y z; git stash -q; git stash apply -q; git update-index --skip-worktree specs/vision.md")
            approve()
    """)
    setup = f"touch ready; echo $PWD >> {project.signals}/setups"
    project.init("--post-worktree-cmd", setup, tasks=["a", {"id": "b", "depends": ["a"]}])

    project.run()

    first, second = project.notes("found")
    assert first == second == [first[0], "!! ready", ""]
    assert len(set(project.notes("spec"))) == 1
    assert (project.signals / "setups").read_text().split().count(first[0]) == 1


@pytest.mark.slow
def test_what_the_setup_made_is_made_anew_once_a_task_has_changed_it(project):
    project.script("""
        def code_reviewer():
            note("found", sh("cat deps/*"))
            write({"deps/planted": "planted"})
            approve()
    """)
    project.init("--post-worktree-cmd", "mkdir deps; echo lib > deps/lib", tasks=["a", {"id": "b", "depends": ["a"]}])

    project.run()

    assert project.notes("found") == ["lib", "lib"]


@pytest.mark.slow
def test_a_read_only_folder_that_the_tests_leave_does_not_spoil_a_reused_checkout(project):
    project.init("--sandbox", "off", "--test-cmd", "mkdir out && touch out/file && chmod 555 out", tasks="a")
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []

    run = subprocess.run([*as_a_user, LIZA, "run"], cwd=project.root, env=project.env, capture_output=True, text=True)

    assert run.returncode == 0, run.stdout
