"""The stages of an increment, driven from sessions of a person's own."""

import shutil

import pytest

from liza.pairing import landing
from liza.pairing.blackboard import Blackboard
from support.pairing import FIX, PROJECT, RED_TEST, TESTS, Pairing
from support.project import wait_until


@pytest.mark.parametrize("yolo", [[], ["--yolo"]])
def test_the_plainest_commands_reach_approved_code(project, pair, yolo):
    pair("create", "--goal", "Greet", *yolo)
    pair("join", "--as", "reviewer-1")
    assert pair("submit", "plan", "--as", "doer")["phase"] == "PLANNING_SUBMITTED"
    assert pair.verdict("reviewer-1", "APPROVED") == "PLAN_APPROVED"
    project.write({"greet.py": "print('hello')\n"}, pair.worktree)
    assert pair("submit", "code", "--as", "doer")["phase"] == "CODE_SUBMITTED"
    assert pair.verdict("reviewer-1", "APPROVED") == "READY_TO_COMMIT"

    assert pair("status")["next"]["actor"] == ("doer" if yolo else "human")
    assert project.git("status", "--porcelain") == ""


def test_the_doer_may_add_the_optional_stages(project, pair):
    project.commit(PROJECT)
    pair.create("--test-cmd", TESTS)
    assert pair.submit("analysis") == "ANALYSIS_SUBMITTED"
    assert "cannot be submitted now" in pair.refused("submit", "plan", "--as", "doer")
    pair.verdict("reviewer-1", "APPROVED")
    pair.passes("plan")

    assert "change the worktree's files" in pair.refused("submit", "red-test", "--as", "doer")
    assert not pair("status")["red_test_required"]
    assert pair.passes("red-test", RED_TEST) == "RED_TEST_APPROVED"


@pytest.mark.slow
def test_an_increment_goes_through_every_stage_to_the_users_branch(project, pair):
    project.commit(PROJECT)
    pair.create("--analysis", "--red-test", "--test-cmd", TESTS, reviewers=2)
    assert pair.passes("analysis") == "ANALYSIS_APPROVED"
    assert pair.passes("plan") == "PLAN_APPROVED"
    project.write(RED_TEST | FIX, pair.worktree)
    assert "not-red" in pair.refused("submit", "red-test", "--as", "doer")
    assert pair.passes("red-test", PROJECT) == "RED_TEST_APPROVED"
    assert "checks-failed" in pair.refused("submit", "code", "--as", "doer")
    project.write(FIX | {"test_new.py": RED_TEST["test_new.py"].replace("(5), 10", "(6), 12")}, pair.worktree)
    assert "red-test-changed" in pair.refused("submit", "code", "--as", "doer")
    pair.submit("code", None, "--explain", "red-test-changed=Six is clearer")
    assert "--accept red-test-changed" in pair.refused("verdict", "APPROVED", "--as", "reviewer-1")
    assert pair.verdict("reviewer-1", "APPROVED", "--accept", "red-test-changed") == "REVIEWING_CODE"
    assert pair.verdict("reviewer-2", "CHANGES_REQUESTED", "--text", "Keep the test") == "CODE_CHANGES_REQUESTED"
    pair.submit("code", RED_TEST)
    assert pair.verdict("reviewer-2", "APPROVED") == "FOLLOWUP_REVIEW"
    assert pair.verdict("reviewer-1", "APPROVED") == "READY_TO_COMMIT"

    assert [pair("approve")["phase"] for _ in range(3)] == ["COMMITTED", "MERGED", "CLEANED_UP"]

    assert (project.root / "calc.py").read_text() == FIX["calc.py"]
    assert project.git("rev-parse", "main") == project.git("rev-parse", "pair/fix")
    assert not pair.worktree.is_symlink() and not project.git("for-each-ref", "refs/liza/salvage")
    record = pair.path.read_text()
    for said in ("> My analysis", "## Code, round 2", "of reviewer-2, open: Keep the test", "Six is clearer"):
        assert said in record


@pytest.mark.slow
def test_code_meets_the_gates_of_a_pipeline_and_an_accepted_finding_lands(project, pair):
    project.commit(PROJECT)
    pair.create("--yolo", "--test-cmd", TESTS).passes("plan")
    project.write(RED_TEST | FIX | {"keys.py": f"TOKEN = 'ghp_{'a1B2c3D4e5F6' * 3}'\n"}, pair.worktree)
    assert "[secret]" in pair.refused("submit", "code", "--as", "doer")
    for name in ("keys.py", "test_old.py"):
        (pair.worktree / name).unlink()
    assert "--explain 'tests-removed=WHY'" in pair.refused("submit", "code", "--as", "doer")
    pair.submit("code", None, "--explain", "tests-removed=The new one covers it")
    assert "--accept tests-removed" in pair("status")["next"]["command"]
    pair.verdict("reviewer-1", "APPROVED", "--accept", "tests-removed")

    assert pair("finish", "--as", "doer")["phase"] == "CLEANED_UP"

    assert "test_old.py" not in project.landed_files("pair/fix") and "ghp_" not in pair.path.read_text()


@pytest.mark.slow
def test_code_without_a_test_that_was_red_needs_an_explanation_that_is_accepted(project, pair):
    project.commit(PROJECT)
    pair.create("--test-cmd", TESTS).passes("plan")
    project.write(FIX, pair.worktree)

    assert "[no-red-test]" in pair.refused("submit", "code", "--as", "doer")

    assert "--explain 'no-red-test=WHY'" in pair.path.read_text()
    pair.submit("code", None, "--explain", "no-red-test=A refactoring")
    assert "--accept no-red-test" in pair.refused("verdict", "APPROVED", "--as", "reviewer-1")


def test_text_from_a_file_is_recorded_as_it_is(project, pair):
    project.write({"plan.md": "```js\n[1, 2]\n// Why\n```\n"}, project.folder)

    pair.create(reviewers=0)("submit", "plan", "--as", "doer", "--text-file", project.folder / "plan.md")

    assert "> ```js\n> [1, 2]\n> // Why\n> ```\n" in pair.path.read_text()


@pytest.mark.parametrize("setting", ["max_cost_usd=5", "roles.coder.model=opus"])
def test_a_setting_that_would_do_nothing_is_refused(pair, setting):
    assert "no effect" in pair.refused("create", "--goal", "Greet", "--set", setting)
    assert not pair.path.exists()


def test_the_settings_of_a_cli_apply_to_an_increment(pair):
    pair(
        "create", "--goal", "Greet", "--set", "use_overage=true", "--set", "user_hooks=true", "--set", "mcp_servers=all"
    )

    header = pair.path.read_text()
    assert all(f"  {key}:" in header for key in ("use_overage", "user_hooks", "mcp_servers"))


def test_a_password_is_masked_in_prose_and_not_in_the_name_of_a_branch(project, pair):
    project.git("switch", "-qc", "bookshop-v2")
    project.write({".env": "DB_PASSWORD=bookshop\n"})

    pair.create(reviewers=0)("block", "--as", "doer", "--text", "Is it bookshop?")

    assert [pair("status")[key] for key in ("base_branch", "blocked_reason")] == ["bookshop-v2", "Is it ***?"]


def test_a_moved_project_keeps_the_doers_worktree_and_a_copy_does_not_share_it(project, pair, capsys, monkeypatch):
    old = pair.create(reviewers=0).worktree.resolve()
    project.write({"loose.txt": "wip"}, old)
    project.root = project.root.rename(project.folder / "moved")
    monkeypatch.chdir(project.root)
    moved = Pairing(project, capsys)

    assert moved.phase == "DRAFT" and moved.worktree.resolve() == old
    assert project.git("status", "--porcelain", cwd=old) == "?? loose.txt"

    project.root = shutil.copytree(project.root, project.folder / "copy", symlinks=True)
    monkeypatch.chdir(project.root)
    copy = Pairing(project, capsys)
    assert str(old) in copy.refused("status")
    copy.worktree.unlink()
    assert copy.phase == "DRAFT" and (copy.worktree / "specs").exists() and copy.worktree.resolve() != old


@pytest.mark.slow
def test_work_inside_a_submodule_is_refused(project, pair):
    project.add_submodule()
    pair.create().passes("plan")
    project.write({"lib/new.txt": "new"}, pair.worktree)
    assert "exists only in the worktree" in pair.refused("submit", "code", "--as", "doer")

    project.git("add", ".", cwd=pair.worktree / "lib")
    project.git("-c", "user.name=A", "-c", "user.email=a@b", "commit", "-qm", "Inside", cwd=pair.worktree / "lib")
    assert "exists only in the worktree" in pair.refused("submit", "code", "--as", "doer")


def test_a_shell_that_is_left_in_a_removed_worktree_is_told_so(pair, monkeypatch):
    monkeypatch.chdir(pair.create(reviewers=0).worktree)
    pair("stop")

    assert "folder has been removed" in pair.refused("status")


def test_each_forbidden_move_is_refused_with_the_move_that_is_due(project, pair):
    pair.create()
    assert "exists already" in pair.refused("create", "--goal", "Again")
    assert f"submit {pair.file} plan --as doer" in pair.refused("submit", "code", "--as", "doer")
    assert f"submit {pair.file} plan --as doer" in pair.refused("submit", "red-test", "--as", "doer")
    assert f"wait {pair.file} --as reviewer-1" in pair.refused("verdict", "APPROVED", "--as", "reviewer-1")
    assert "Only the doer" in pair.refused("submit", "plan", "--as", "reviewer-1")
    assert "cannot be one of its reviewers" in pair.refused("join", "--as", "doer")
    pair.submit("plan")
    before = pair.path.read_text()
    assert "never counts" in pair.refused("verdict", "APPROVED", "--as", "doer")
    assert "does not stand in" in pair.refused("verdict", "APPROVED", "--as", "human")
    assert f"join {pair.file} --as reviewer-9" in pair.refused("verdict", "APPROVED", "--as", "reviewer-9")
    assert f"wait {pair.file} --as doer" in pair.refused("submit", "code", "--as", "doer")
    assert "Nothing waits" in pair.refused("approve")
    assert "no approved code" in pair.refused("finish")
    assert pair.path.read_text() == before
    pair.verdict("reviewer-1", "APPROVED")
    assert "empty-change" in pair.refused("submit", "code", "--as", "doer")
    pair.passes("code", {"a.txt": "a\n"})
    assert f"approve {pair.file}" in pair.refused("finish", "--as", "doer")
    assert "Only the doer or the human" in pair.refused("finish", "--as", "reviewer-1")
    assert not project.git("branch", "--list", "pair/*")


def test_a_stage_opens_only_when_every_reviewer_approves_that_round(pair):
    pair.create("--yolo", reviewers=0)
    pair.submit("plan")
    assert "join" in pair("status")["next"]["command"]
    for name in ("reviewer-1", "reviewer-2"):
        pair("join", "--as", name)
    assert pair.verdict("1", "APPROVED") == "REVIEWING_PLAN"
    assert "already judged" in pair.refused("verdict", "APPROVED", "--as", "reviewer-1")
    assert pair.verdict("reviewer-2", "COMMENT", "--text", "Reading") == "REVIEWING_PLAN"
    assert pair.verdict("reviewer-2", "CHANGES_REQUESTED") == "PLAN_CHANGES_REQUESTED"
    pair.submit("plan")
    assert pair.verdict("reviewer-2", "APPROVED") == "REVIEWING_PLAN"
    assert pair("leave", "--as", "reviewer-1")["phase"] == "PLAN_APPROVED"


def test_each_reviewer_answers_for_their_own_objections(pair):
    pair.create(reviewers=2).submit("plan")
    pair.verdict("reviewer-1", "CHANGES_REQUESTED", "--objection", "Too broad::Narrow it")
    assert pair("status")["next"]["actor"] == "reviewer-2"
    pair.verdict("reviewer-2", "CHANGES_REQUESTED", "--text", "No cache")
    pair.submit("plan", None, "--contest", "2=A cache would go stale")
    pair.verdict("reviewer-1", "APPROVED")
    assert [item["standing"] for item in pair("status")["objections"]] == ["closed", "contested"]
    assert "--rule '2=" in pair.refused("verdict", "CHANGES_REQUESTED", "--as", "reviewer-2", "--text", "Still")

    assert pair.verdict("reviewer-2", "CHANGES_REQUESTED", "--rule", "2=escalate:Is stale data fine?") == "BLOCKED"

    assert "Is stale data fine?" in pair("wait", "--as", "doer")["next"]["instruction"]
    assert pair("approve", "--text", "It is")["phase"] == "PLAN_CHANGES_REQUESTED"
    assert pair.passes("plan") == "PLAN_APPROVED"


def test_endless_rejection_is_blocked_for_the_human(pair):
    pair.create("--set", "max_review_cycles=2")
    for expected in ("PLAN_CHANGES_REQUESTED", "BLOCKED"):
        pair.submit("plan")
        assert pair.verdict("reviewer-1", "CHANGES_REQUESTED", "--text", "No") == expected


def test_an_edit_voids_the_approval_and_any_review_under_way(project, pair):
    pair.create("--yolo").ready({"a.txt": "reviewed\n"})
    project.write({"b.txt": "slipped in\n"}, pair.worktree)
    assert "is at CODING" in pair.refused("finish", "--as", "doer")
    assert "Edited after it was submitted: b.txt" in pair.path.read_text()

    pair.submit("code")
    pair("wait", "--as", "reviewer-1")
    project.write({"a.txt": "changed\n"}, pair.worktree)
    assert "voids the round" in pair.refused("verdict", "APPROVED", "--as", "reviewer-1")
    pair.submit("code")
    stale = pair.refused("verdict", "APPROVED", "--as", "reviewer-1")
    assert "You were given the code, round 2" in stale and "liza pair wait" in stale
    pair("wait", "--as", "reviewer-1")
    assert pair.verdict("reviewer-1", "APPROVED") == "READY_TO_COMMIT"
    assert pair("join", "--as", "reviewer-late")["phase"] == "FOLLOWUP_REVIEW"


def test_yolo_leaves_the_users_branch_alone(project, pair):
    head = project.git("rev-parse", "main")

    done = pair.create("--yolo").ready({"a.txt": "a\n"})("finish", "--as", "doer")

    assert (done["phase"], done["merged_into"]) == ("CLEANED_UP", None)
    assert done["next"]["command"] == "git merge --ff-only pair/fix"
    assert (project.git("rev-parse", "main"), project.landed("a.txt", "pair/fix")) == (head, "a")


def test_a_dirty_checkout_gets_the_command_and_no_fast_forward(project, pair):
    pair.create().ready({"a.txt": "a\n"})("approve")
    project.write({"specs/vision.md": "Half a thought\n"})

    assert pair("approve")["phase"] == "COMMITTED"

    assert "`git merge --ff-only pair/fix`" in pair.path.read_text() and not (project.root / "a.txt").exists()
    project.git("merge", "--ff-only", "pair/fix")
    assert pair("approve")["phase"] == "MERGED"


@pytest.mark.slow
def test_two_increments_side_by_side_and_the_second_resolves_their_conflict(project, pair, capsys):
    other = Pairing(project, capsys, "other")
    pair.create(), other.create()
    pair.ready({"shared.txt": "one\n", "one.txt": "1\n"}), other.ready({"shared.txt": "two\n"})
    assert [pair("approve")["phase"] for _ in range(2)] == ["COMMITTED", "MERGED"]

    assert [other("approve")["phase"] for _ in range(2)] == ["COMMITTED", "CODING"]

    assert "<<<<<<<" in (other.worktree / "shared.txt").read_text()
    other.passes("code", {"shared.txt": "one\ntwo\n"})
    assert [other("approve")["phase"] for _ in range(2)] == ["COMMITTED", "MERGED"]
    assert (project.landed("shared.txt", "main"), project.landed("one.txt", "main")) == ("one\ntwo", "1")


def test_the_merge_checks_the_tree_that_would_land(project, pair):
    pair.create("--test-cmd", "! test -e a.txt -a -e b.txt").ready({"a.txt": "a\n"})("approve")
    project.commit({"b.txt": "b\n"})

    assert pair("approve")["phase"] == "CODING"

    assert "a.txt" not in project.landed_files("main") and (pair.worktree / "b.txt").exists()


def test_a_branch_that_moved_gets_a_checked_merge(project, pair):
    pair.create().ready({"a.txt": "a\n"})("approve")
    project.commit({"b.txt": "b\n"})

    assert pair("approve")["phase"] == "MERGED"

    assert {"a.txt", "b.txt"} <= project.landed_files("main")


@pytest.mark.slow
def test_a_new_goal_and_a_task_of_the_same_name_leave_the_increment_alone(project, pair):
    pair.create().passes("plan")
    project.write({"a.txt": "unsaved\n"}, pair.worktree)
    assert "no goal" in project.refused("status")["message"]

    project.init(tasks=["fix"])
    project.run()

    assert project.statuses()["fix"] == "MERGED"
    assert (pair.worktree / "a.txt").read_text() == "unsaved\n" and not (pair.worktree / "fix.txt").exists()


def test_stopping_saves_the_work(project, pair):
    pair.create()
    project.write({"a.txt": "unsaved\n"}, pair.worktree)

    assert pair("stop")["worktree_removed"]

    assert project.landed("a.txt", project.git("for-each-ref", "--format=%(refname)", "refs/liza/salvage")) == "unsaved"


@pytest.mark.slow
@pytest.mark.parametrize("fatal_write", [1, 2, 3, 4])
def test_dying_between_git_and_the_file_is_repaired_by_repeating_the_step(project, pair, monkeypatch, fatal_write):
    pair.create().ready({"a.txt": "a\n"})
    project.commit({"b.txt": "b\n"})
    writes, write = iter(range(1, 9)), Blackboard.write

    def dies(self, page):
        if next(writes) == fatal_write:
            raise SystemExit
        write(self, page)

    monkeypatch.setattr(Blackboard, "write", dies)
    with pytest.raises(SystemExit):
        for _ in range(3):
            landing.approve(Blackboard(pair.path))
    while pair("approve")["phase"] != "CLEANED_UP":
        pass

    assert project.git("rev-list", "--count", "main") == "4" and (project.root / "a.txt").exists()


def test_wait_returns_when_it_is_that_agents_move(project, pair):
    pair.create()
    assert "--timeout 0.1" in pair.refused("wait", "--as", "reviewer-1", "--timeout", 0.1)
    waiting = project.spawn("pair", "wait", pair.file, "--as", "reviewer-1")

    pair.submit("plan")

    assert waiting.wait(60) == 0
    assert f"next: liza pair verdict {pair.file} APPROVED --as reviewer-1" in waiting.output()


def test_commands_work_from_the_worktree(pair, monkeypatch):
    monkeypatch.chdir(pair.create().worktree / "specs")

    assert pair.submit("plan") == "PLANNING_SUBMITTED"


@pytest.mark.slow
def test_a_submission_killed_at_the_gates_is_made_again(project, pair):
    started, go = project.signals / "started", project.signals / "go"
    pair.create("--test-cmd", f"touch {started}; until test -e {go}; do sleep 0.05; done").passes("plan")
    project.write({"a.txt": "a\n"}, pair.worktree)
    submitting = project.spawn("pair", "submit", pair.file, "code", "--as", "doer")
    wait_until(started.exists)

    submitting.kill()
    go.touch()

    assert pair.phase == "PLAN_APPROVED" and pair.submit("code") == "CODE_SUBMITTED"
