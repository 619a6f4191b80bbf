"""Real repositories are untidy."""

import shutil
import threading

import pytest

from liza.git import work_diff
from liza.git.repo import Repo
from liza.reports import changed_files, review_evidence
from support.project import Project, wait_until


def test_odd_names_another_default_branch_and_no_identity(tmp_path):
    project = Project(tmp_path, "mon café & co")
    project.git("branch", "-m", "develop")
    project.git("config", "--remove-section", "user")
    project.script("def coder(): deliver({'dossier été/à faire.txt': 'x'})")
    project.init("--branch", "feature/one", tasks="a")

    project.run()

    assert project.landed("dossier été/à faire.txt", "feature/one") == "x"


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone(project, cut):
    project.commit({"more.txt": "more"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", cut, f"file://{project.root}", project.folder / "clone")
    project.root = project.folder / "clone"
    project.init(tasks="a")

    project.run()

    assert project.landed_files() >= {"a.txt", "more.txt"}


@pytest.mark.slow
def test_a_submodule_is_complete_for_the_doer_the_gates_and_the_reviewer(project):
    project.add_submodule()
    project.script("note('complete', Path('lib/specs/vision.md').exists())")
    project.init("--test-cmd", "test -e lib/specs/vision.md", tasks="a")

    project.run()

    assert set(project.notes("complete")) == {True}


def test_a_moved_submodule_is_part_of_the_change_even_if_git_is_told_to_ignore_it(project):
    library = project.add_submodule()
    project.git("config", "--file", ".gitmodules", "submodule.lib.ignore", "all")
    project.commit({})
    library.commit({"new.txt": "new"})
    project.git("switch", "-qc", "work")
    project.git("-C", "lib", "pull", "-q")
    project.git("update-index", "lib")
    project.git("commit", "-q", "--allow-empty", "-m", "Move the library")  # It would find nothing to commit.
    repo = Repo(project.root)

    assert "1 file changed" in project.liza("check", "--test-cmd", "true", code=1).stdout
    assert "+Subproject commit" in review_evidence.change(repo, "work^", "work", with_diff=True)
    assert [file.path for file in changed_files.between(repo, "work^", "work")] == ["lib"]
    assert work_diff.paths(repo.git, "work^", "work") == ["lib"]


def test_a_required_filter_that_fails_is_one_clear_error_and_no_launch(project):
    project.commit({".gitattributes": "*.bin filter=vault\n", "data.bin": "sealed"})
    for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        project.git("config", f"filter.vault.{key}", value)
    project.init(tasks="a")

    [need] = project.json("run", code=3)["needs"]

    assert "smudge filter vault failed" in need["message"] and not project.turns()


@pytest.mark.sandboxed
def test_a_filter_that_a_file_needs_is_run_and_only_in_the_sandbox(project):
    project.commit({".gitattributes": "*.bin filter=loud\n", "data.bin": "quiet"})
    project.git("config", "filter.loud.smudge", f"touch {project.root}/escaped; tr a-z A-Z")
    project.git("config", "filter.loud.clean", "tr A-Z a-z")
    project.write({"new.txt": "x"})

    checked = project.json("check", "--test-cmd", "grep QUIET data.bin", "--explain", "no-red-test=A note")

    assert checked["checks"] and not (project.root / "escaped").exists()


def test_commit_hooks_apply_to_agents_and_signing_is_off_by_announcement(project):
    project.write({".git/hooks/pre-commit": "#!/bin/sh\ngrep -q fixed a.txt && exit\necho fixed > a.txt; exit 1\n"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    project.write({"pin": "#!/bin/sh\nsleep 1000\n"}, project.folder)
    (project.folder / "pin").chmod(0o755)
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", project.folder / "pin")
    project.script("""
        def coder():
            checkpoint(), write({"a.txt": "draft"})
            sh("git add -A; git commit -qm One || git commit -qam Two")
            submit()
    """)
    project.init(tasks="a")

    assert "Signing" in project.run().stdout
    assert project.landed("a.txt") == "fixed"


@pytest.mark.slow
def test_locks_that_someone_holds_are_waited_for_and_never_deleted(project):
    project.init("--max-instances", "16", tasks=[f"t{number}" for number in range(16)])
    locks = [project.root / ".git/config.lock", project.root / ".git/refs/heads/integration.lock"]
    for lock in locks:
        lock.touch()
    run = project.spawn("run")
    wait_until(lambda: "CODE_APPROVED" in project.statuses().values())

    threading.Timer(2, locks[1].unlink).start()

    assert run.wait(200) == 0, run.output()
    assert locks[0].exists() and len(project.turns("coder")) == 16


def test_setup_runs_in_every_checkout_and_ignored_env_files_are_copied_on_request(project):
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "MODE=test\n"})
    project.script("note('found', [Path('ready').exists(), Path('.env').exists()])")
    project.init(
        "--post-worktree-cmd", "touch ready", "--copy-worktree-env-files", "--test-cmd", "test -e ready", tasks="a"
    )

    project.run()

    assert project.notes("found") == [[True, True]] * 4
    assert project.landed_files() == {".gitignore", "specs/vision.md", "a.txt"}


@pytest.mark.slow
def test_a_new_project_where_an_unfinished_one_was_deleted(project):
    project.commit({"first.txt": "Only the first project has this commit"})
    project.init(tasks="a")
    project.liza("claim-task", "a", "coder-1")
    project.write({"loose.txt": "kept"}, project.root / ".worktrees/a")
    shutil.rmtree(project.root)
    second = Project(project.folder)
    second.commit({"second.txt": "Another history"})

    second.init(tasks="a")
    second.run()

    assert "loose.txt" not in second.landed_files() and list(project.home.glob(".liza/checkouts/*/tasks/*/loose.txt"))
