"""Whatever git and people do to a repository, work can be had back."""

import os
import shutil
import subprocess

import pytest

from liza.board import records
from liza.checkouts.manager import CheckoutManager
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.goal import Landing
from liza.operations.workspace import Workspace
from liza.remote import worktrees
from support.project import Project, wait_until

pytestmark = pytest.mark.slow
SCAFFOLD = "git init -q web; cd web; echo app > app.txt; git add .; git -c user.name=A -c user.email=a@b commit -qm App"


def salvaged(project):
    [ref] = project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage").split()
    return ref


def claimed(project):
    project.init(tasks="a")
    project.liza("claim-task", "a", "coder-1")
    return (project.root / ".worktrees/a").resolve()


def commit_inside(project, folder, files):
    project.write(files, folder)
    project.git("add", ".", cwd=folder)
    project.git("-c", "user.name=A", "-c", "user.email=a@b", "commit", "-qm", f"Inside {folder.name}", cwd=folder)


def test_a_repository_inside_the_worktree_is_refused_and_the_remedy_works(project):
    project.script(f"""
        def coder():
            checkpoint(), sh({SCAFFOLD!r}), commit({{}})
            refusal = json.dumps(attempt("submit-for-review", TASK, "--explain", "untested=none"))
            if "git rm" not in refusal:
                return
            sh(refusal[refusal.index("git rm") : refusal.index(", and commit")])
            deliver()
    """)
    project.init(tasks="a")

    project.run()

    assert project.landed("web/app.txt") == "app"


def test_a_commit_in_a_submodule_is_refused_and_salvaged(project):
    project.add_submodule()
    worktree = claimed(project)
    commit_inside(project, worktree / "lib", {"new.txt": "new"})
    project.commit({}, worktree)

    refusal = project.refused("submit-for-review", "a", "--agent-id", "coder-1", "--explain", "untested=none")
    project.liza("cancel-task", "a", "Not needed")

    assert "exists only in your worktree" in str(refusal)
    assert project.landed("lib/new.txt", salvaged(project)) == "new"
    assert "Inside lib" in project.git("log", "--format=%s", salvaged(project))


@pytest.mark.parametrize(
    "removal",
    [("cancel-task", "a", "Not needed"), ("recover-task", "a", "--fresh", "--force"), ("cleanup",), "a new goal"],
    ids=str,
)
def test_every_removal_of_a_worktree_saves_what_no_commit_holds(project, removal):
    project.commit({".gitignore": "*.log\nscratch/\n"})
    worktree = claimed(project)
    for name in ("web", "scratch/tool"):
        project.git("init", "-q", name, cwd=worktree)
        commit_inside(project, worktree / name, {"app.txt": name})
    project.commit({}, worktree)
    loose = {"notes.log": "ignored", "scratch/data.csv": "1,2", "web/loose.txt": "loose"}
    project.write(loose | {"node_modules/x/index.js": "installed", "scratch/__pycache__/a.pyc": "cache"}, worktree)

    if removal == "a new goal":
        shutil.rmtree(project.root / ".liza")
        project.init()
    else:
        project.liza(*removal)

    ref = salvaged(project)
    expected = loose | {"web/app.txt": "web", "scratch/tool/app.txt": "scratch/tool"}
    assert not worktree.exists()
    assert {path: project.landed(path, ref) for path in project.landed_files(ref) - project.landed_files()} == expected
    assert {"Inside web", "Inside tool"} <= set(project.git("log", "--format=%s", ref).splitlines())


def test_what_git_status_does_not_show_is_saved_too(project):
    project.commit({".gitignore": "*.log\n", "assumed.txt": "old", "skipped.txt": "old"})
    worktree = claimed(project)
    project.git("update-index", "--assume-unchanged", "assumed.txt", cwd=worktree)
    project.git("update-index", "--skip-worktree", "skipped.txt", cwd=worktree)
    project.git("init", "-q", "web", cwd=worktree)
    commit_inside(project, worktree / "web", {".gitignore": "*.db\n"})
    names = ["assumed.txt", "skipped.txt", "web/data.db", "web/notes.log", "Icon\r.log", os.fsdecode(b"caf\xe9.log")]
    project.write(dict.fromkeys([*names, "web/node_modules/x/index.js"], "new"), worktree)

    project.liza("cancel-task", "a", "Not needed")

    ref = salvaged(project)
    assert [project.landed(name, ref) for name in names] == ["new"] * len(names)
    assert "web/node_modules/x/index.js" not in project.landed_files(ref)


@pytest.mark.parametrize(
    "command",
    ["git checkout --orphan new", "GIT_SEQUENCE_EDITOR='sed -i.old s/pick/edit/' git rebase -i --autostash HEAD~"],
    ids=["orphan", "autostash"],
)
def test_an_edit_is_saved_whatever_git_was_in_the_middle_of(project, command):
    worktree = claimed(project)
    project.commit({"a.txt": "committed"}, worktree)
    project.write({"a.txt": "loose"}, worktree)
    subprocess.run(command, shell=True, cwd=worktree, env=project.env, check=True)

    project.liza("cancel-task", "a", "Not needed")

    commits = project.git("rev-list", f"main..{salvaged(project)}").split()
    assert {project.landed("a.txt", commit) for commit in commits} == {"committed", "loose"}


def test_a_worktree_whose_repository_was_begun_again_is_recovered(project):
    worktree = claimed(project)
    shutil.rmtree(worktree / ".git")
    project.git("init", "-q", cwd=worktree)
    commit_inside(project, worktree, {"app.txt": "app"})

    assert "recover-task a" in project.refused("cancel-task", "a", "Not needed")["remedy"]
    aside = project.json("recover-task", "a")["damaged"]

    assert project.landed("app.txt", salvaged(project)) == "app"
    assert project.git("--git-dir", aside, "log", "--format=%s") == "Inside a"


def test_inner_commits_are_saved_after_the_user_pruned_a_tag(project):
    project.git("tag", "-am", "Nightly", "nightly")
    worktree = claimed(project)
    project.git("init", "-q", "web", cwd=worktree)
    commit_inside(project, worktree / "web", {"app.txt": "app"})
    project.git("tag", "-d", "nightly")
    project.git("gc", "-q", "--prune=now")

    project.liza("cancel-task", "a", "Not needed")

    assert "Inside web" in project.git("log", "--format=%s", salvaged(project))


@pytest.mark.skipif(not (shutil.which("git-lfs") or os.environ.get("CI")), reason="Git LFS is not installed")
def test_lfs_content_merges_ships_and_is_salvaged(project):
    project.git("lfs", "install")
    project.git("lfs", "track", "*.png")
    project.commit({"old.png": "old"})
    project.script("def coder(): deliver({'new.png': 'new, after ' + Path('old.png').read_text()})")
    worktree = claimed(project)
    project.write({"loose.png": "loose"}, worktree)
    project.add("b")

    project.liza("cancel-task", "a", "Not needed")
    project.run()

    assert project.git("cat-file", "--filters", f"{salvaged(project)}:loose.png") == "loose"
    assert project.git("cat-file", "--filters", "integration:new.png") == "new, after old"
    assert project.landed_files() == {".gitattributes", "specs/vision.md", "old.png", "new.png"}
    project.git("merge", "-q", project.json("ship")["commit"])
    assert (project.root / "new.png").read_text() == "new, after old"


def test_pruning_during_a_merge_check_loses_nothing(project):
    signals = project.signals
    in_merge = f"touch {signals}/merging; until test -e {signals}/pruned; do sleep 0.05; done"
    project.script("""
        def coder():
            note(TASK), wait_for("a"), wait_for("b")
            deliver()
    """)
    project.init("--test-cmd", f"if test -e a.txt -a -e b.txt; then {in_merge}; fi", tasks="ab")
    run = project.spawn("run")
    wait_until((signals / "merging").exists)

    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "-q", "--prune=now")
    project.signal("pruned")

    assert run.wait(100) == 0, run.output()
    assert project.landed_files() >= {"a.txt", "b.txt"}
    kept = project.git("for-each-ref", "--format=%(objectname)", "refs/liza")
    assert kept == project.git("rev-parse", "integration")


def test_a_landing_that_names_a_pruned_commit_is_dropped(project):
    project.init(tasks="a")
    board = Workspace(project.root).board
    records.LANDING.put(board, Landing(board.goal.tip, "1" * 40, {}, tests_ran=False))
    board.close()

    project.run()

    assert "a.txt" in project.landed_files()


@pytest.mark.parametrize("pruned", ["", "^{tree}", ":a.txt"], ids=["commit", "tree", "file"])
def test_a_submission_that_git_pruned_is_reported_and_fetched_again(project, pruned):
    worktree = claimed(project)
    project.commit({"a.txt": "a"}, worktree)
    project.liza("submit-for-review", "a", "--agent-id", "coder-1", "--explain", "untested=none")
    name = project.git("rev-parse", f"HEAD{pruned}", cwd=worktree)
    (project.root / ".git/objects" / name[:2] / name[2:]).unlink()  # As a prune does that began before its ref.

    assert "a submitted" in project.refused("validate")["message"]
    project.run()

    assert project.landed("a.txt") == "a" and not project.turns("coder")
    project.git("fsck", "--connectivity-only")
    project.liza("validate")


@pytest.mark.parametrize("accident", ["git clean", "move"])
def test_a_goal_goes_on_with_its_loose_files_after(project, accident):
    project.script("""
        def coder():
            if first_time():
                write({"loose.txt": "wip"}), note("working"), wait_for("never")
            deliver()
    """)
    project.init(tasks="a")
    run = project.spawn("run")
    wait_until(lambda: project.notes("working"))
    run.kill(), run.wait()  # The newest changes of the board are then only in its write-ahead log.

    if accident == "move":
        project.root = project.root.rename(project.folder / "moved")
        Project(project.folder).commit({"other.txt": "Another project takes the old place"})
    else:
        project.git("clean", "-ffxdq")
    assert project.statuses() == {"a": "IMPLEMENTING_CODE"}
    project.run()

    assert project.landed("loose.txt") == "wip"
    project.liza("validate")
    project.liza("cleanup")
    assert "no goal" in project.refused("status")["message"]


def test_a_copy_of_a_project_leaves_the_worktrees_to_the_original(project):
    worktree = claimed(project)
    copy = shutil.copytree(project.root, project.folder / "copy", symlinks=True)

    project.liza("cancel-task", "a", "Not needed", cwd=copy)

    assert (worktree / ".git/liza-project").read_text() == str(project.root)


@pytest.mark.sandboxed
def test_the_sandbox_hides_the_spare_board(project):
    spare = project.root / ".git/liza/board.db"
    project.script(f"note('seen', os.path.exists({str(spare)!r}))")
    project.init(tasks="a")

    project.run()

    assert spare.exists() and set(project.notes("seen")) == {False}


def test_a_worktree_that_is_moved_keeps_its_merge_and_its_ignored_files_stay_out_of_it(project):
    project.commit({".gitignore": "*.log\n.worktrees\n", "a.txt": "base\n"})
    checkouts, config = CheckoutManager(Repo(project.root)), Config(sandbox="off")
    worktree = checkouts.worktree("a", config, tip=checkouts.repo.head()).path
    project.commit({"a.txt": "ours\n"}, worktree)
    project.commit({"a.txt": "theirs\n"})
    tip = checkouts.repo.head()
    checkouts.worktree("a", config, tip=tip, catch_up=True)
    project.write({"notes.log": "ignored", "a.txt": "both\n"}, worktree)

    worktrees.unpack(checkouts, "a", config, worktrees.pack(checkouts, "a", config), tip)
    project.commit({}, worktree)

    assert (worktree / "notes.log").read_text() == "ignored"
    assert project.git("rev-parse", "HEAD^2", cwd=worktree) == tip
    assert project.git("ls-files", cwd=worktree).split() == [".gitignore", "a.txt", "specs/vision.md"]
