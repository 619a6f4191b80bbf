"""`liza check --review`, with a scripted reviewer."""

import pytest

EXPLAINED = ("--explain", "untested=a constant")


@pytest.fixture
def review(project):
    """Gives the command line for a reviewer with this script, on an uncommitted change."""
    project.write({"calc.py": "x = 1\n"})
    writable = f"sandbox_writable={project.signals}"
    return lambda script="": ("check", "--review", "--cli", project.script(script), "--set", writable)


def test_an_approval_must_accept_each_explanation_and_the_reviewer_changes_nothing(project, review):
    command = review("""
        def reviewer():
            note("saw", Path("calc.py").read_text())
            commit({"calc.py": "x = 2"})
            note("plain", attempt("submit-verdict", TASK, "APPROVED")["ok"])
            approve()
    """)

    result = project.json(*command, *EXPLAINED, "--task", "Define x")

    assert result["review"]["approved"] and result["findings"][0]["accepted_by"]
    assert (project.notes("saw"), project.notes("plain")) == (["x = 1\n"], [False])
    [turn] = project.turns()
    assert "Define x" in turn["prompt"] and "a constant" in turn["prompt"]
    assert (project.root / "calc.py").read_text() == "x = 1\n"
    assert project.git("status", "--porcelain") == "?? calc.py"


def test_a_rejection_fails_the_check_with_each_objection(project, review):
    command = review("def reviewer(): reject('', '--objection', 'calc.py:1 is not 2::make it 2')")

    shown = project.liza(*command, *EXPLAINED, "--spec", "specs/vision.md", code=1).stdout

    assert "[objection] calc.py:1" in shown and "next: make it 2" in shown
    assert "Build it." in project.turns()[0]["prompt"]


def test_no_verdict_after_one_reminder_is_no_pass(project, review):
    shown = project.liza(*review("def reviewer(): pass"), *EXPLAINED, code=1).stdout

    assert shown.startswith("COULD NOT JUDGE") and len(project.turns()) == 2


def test_no_reviewer_is_paid_for_a_change_that_the_gates_return(project, review):
    assert "No reviewer was called" in project.liza(*review(), code=1).stdout
    assert project.turns() == []
