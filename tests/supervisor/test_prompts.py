"""What each role is told, and how long that is."""

import pytest
from msgspec.structs import replace

from liza.board import events, records
from liza.model.config import Route
from liza.model.evidence import Check, Evidence, Finding, PassedChecks, Strength
from liza.model.task import Checkpoint, Stage, Submission, Subtask, Task
from liza.operations.agent import seats, turns
from liza.operations.health import known_issues
from liza.operations.task import transitions, work
from liza.operations.workspace import Workspace
from liza.supervisor import prompts
from liza.util.refusal import Refusal

SPEC = """
    # Export

    ## Requirements
    - `export --json` prints every row as one JSON object to a line, with the column names as its keys.
    - A cell that is empty becomes `null`, and a number stays a number, whatever the table's own format is.
    - `export --csv` quotes each cell that has a comma, a quotation mark or a line break in it.
"""
ORDINARY = Task(
    id="ar-1-code-0",
    role_pair="coding-pair",
    created=0,
    title="Add a --json option to export",
    description=(
        "Add the option `--json` to `export` in src/report/export.py. It writes each row through a new function"
        " `as_json_lines(rows, columns)`, which yields one line for each row and never holds the whole table."
        " Keep the default format as it is, and describe the option in the README and in the help text."
    ),
    done_when="`export --json` prints valid JSON Lines for any table, and the README has an example that runs.",
    scope="src/report/export.py, tests/test_export.py, README.md",
    spec_ref="specs/export.md",
    arch_ref="specs/architecture/ar-1.md#JSON output",
    criteria=(
        "R1: a table of two rows gives two lines, each an object with the column names as its keys",
        "R2: an empty cell is null in the output",
        "R2: an integer and a float are numbers in the output, also under a format with separators",
    ),
    covers=("R1", "R2"),
    parent_tasks=("ar-1",),
)
CHECKPOINT = Checkpoint(
    intent="Add as_json_lines and the --json option, so that scripts can read an export without parsing a table.",
    validation_plan="New tests in tests/test_export.py, which fail first, and then the whole suite.",
)
PLAN = Task(id="ar-1", role_pair="architecture-pair", description="Plan it", done_when="It is planned", created=0)
SCAN = replace(PLAN, id="ia-2", role_pair="integration-pair")
ENTRY = Subtask("Part", "It works", "src")


class Goal:
    def __init__(self, project):
        project.commit({"specs/export.md": SPEC})
        description = "Let scripts read what the report tool exports, as JSON Lines or as CSV"
        project.liza("init", description, "--spec", "specs/export.md", "--test-cmd", "python -m pytest -q")
        (project.root / "GUARDRAILS.md").unlink(missing_ok=True)
        self.workspace = Workspace(project.root)
        self.board = self.workspace.board

    def save(self, task, stage, *event):
        with self.board.transaction():
            return self.board.save(replace(task, stage=stage), *event)

    def begin(self, side, task):
        role, tip = getattr(self.workspace.pipeline.pair(task.role_pair), side), self.board.goal.tip
        if side == "reviewer":
            self.save(replace(task, base_commit=tip, review_commit=tip), Stage.SUBMITTED)
        else:
            self.save(task, Stage.INITIAL)
        with self.board.transaction():
            return turns.begin(self.workspace, f"{role}-1", task.id, Route("claude"), seats.this_process())

    def told(self, side, task):
        spec = prompts.build_turn_spec(self.workspace, self.begin(side, task), log=False)
        return f"{spec.contract}\n\n{spec.prompt}"


@pytest.fixture
def goal(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    goal = Goal(project)
    yield goal
    goal.board.close()


def test_an_ordinary_task_costs_a_coder_9_kb_and_a_reviewer_8(goal):
    goal.save(PLAN, Stage.MERGED)
    for number in (1, 2):
        goal.save(replace(ORDINARY, id=f"ar-1-code-{number}"), Stage.INITIAL)

    coder = goal.told("doer", ORDINARY)
    reviewer = goal.told("reviewer", replace(ORDINARY, checkpoint=CHECKPOINT))

    assert len(coder.encode()) <= 9000 and len(reviewer.encode()) <= 8000
    for option in ("--proves", "--caveat", "--for-human", "--root-cause"):
        assert option in coder and option not in reviewer
    for option in ("--repro", "--reservation"):
        assert option in reviewer and option not in coder


def test_only_the_first_planner_judges_the_spec_and_only_one_that_can_skip_a_stage_is_told_so(goal):
    first = goal.told("doer", PLAN)
    later = goal.told("doer", replace(PLAN, id="cp", role_pair="code-planning-pair", parent_tasks=("ar-1",)))

    for words in ("--spec-verdict", '"coding_allocation": true'):
        assert words in first and words not in later
    assert all('"criteria"' in prompt and '"covers"' in prompt for prompt in (first, later))


def test_a_planner_is_not_asked_again_about_the_spec_and_its_verdict_outlives_a_new_checkpoint(goal):
    answered = goal.told("doer", replace(PLAN, decisions=("Euros (Asked: Which currency?)",)))
    assert "--spec-verdict" in answered and "block now" not in answered

    judged = replace(PLAN, checkpoint=replace(CHECKPOINT, spec_verdict="Nothing is open"))
    assert "--spec-verdict" not in goal.told("doer", judged)
    task = work.write_checkpoint(goal.workspace, goal.begin("doer", judged), PLAN.id, CHECKPOINT)
    assert task.checkpoint.spec_verdict == "Nothing is open"


def test_a_plans_reviewer_rules_on_skipping_and_checks_the_cause_and_any_commands(goal):
    checkpoint = replace(CHECKPOINT, spec_verdict="Nothing is open", root_cause="The cache is never cleared")
    direct = replace(ENTRY, coding_allocation=True)

    bare = goal.told("reviewer", replace(PLAN, output=(direct,), checkpoint=checkpoint))
    checked = goal.told("reviewer", replace(PLAN, id="b", output=(replace(direct, validation=("make lint",)),)))

    for words in ("straight to coders, with no further plan", "Nothing is open", "never cleared", "No entry has comm"):
        assert words in bare
    assert "make lint" in checked and "No entry has comm" not in checked and "It gave no verdict" in checked


def test_a_reviewer_sees_caveats_and_is_not_asked_again_for_what_was_accepted(goal):
    accepted = Finding("untested", Strength.ANSWER, "No tests", explanation="A script", accepted_earlier=True)
    submission = Submission("turn", "commit", "base", caveats=("Dates are not converted",))
    task = replace(ORDINARY, parent_tasks=(), submission=submission, evidence=Evidence((accepted,)))

    prompt = goal.told("reviewer", task)

    assert "Dates are not converted" in prompt and "accepted in an earlier round" in prompt
    assert "--accept" not in prompt


def test_a_task_is_told_of_the_known_issues_that_concern_it(goal):
    with goal.board.transaction():
        for text in ("export.py drops the last row", "login.py leaks"):
            known_issues.add(goal.board, "coder-2", None, text)

    for side in ("doer", "reviewer"):
        prompt = goal.told(side, replace(ORDINARY, parent_tasks=()))
        assert "drops the last row" in prompt and "leaks" not in prompt


def test_a_scan_gets_the_evidence_and_is_never_told_to_commit(goal):
    board = goal.board
    goal.save(replace(SCAN, id="ia-1"), Stage.MERGED, events.Approved(reason="Dropped 'Slow': it is not"))
    goal.save(replace(ORDINARY, parent_tasks=("ia-1",), decisions=("Use UTF-8 (Asked: Encoding?)",)), Stage.MERGED)
    with board.transaction():
        known_issues.add(board, "coder-2", None, "login.py leaks")
        records.LAST_PASS.put(board, PassedChecks(board.goal.tip, (Check("pytest", 0, 1, "41 passed"),)))

    analyst, reviewer = goal.told("doer", SCAN), goal.told("reviewer", SCAN)

    evidence = ("| R3 ", "41 passed", "leaks", "code-0 was reviewed and has landed", "Dropped 'Slow'", "Use UTF-8")
    assert all(words in analyst and words in reviewer for words in evidence)
    assert "commit nothing" in analyst and "commit it" not in analyst and '"severity"' in analyst
    assert all(option in reviewer for option in ("--add-finding", "--drop-finding", "--regrade"))

    with board.transaction():
        records.LAST_PASS.put(board, PassedChecks("another commit", (Check("pytest", 0, 1, "41 passed"),)))
    assert "41 passed" not in goal.told("doer", SCAN)


def test_reviewers_are_told_what_a_finding_becomes_and_that_its_fix_may_be_the_last_word(goal):
    lesser = replace(ENTRY, severity="low", validation=("test -f a",))
    tried = Evidence(checks=(Check("test -f a", 1, 0),))

    prompt = goal.told("reviewer", replace(SCAN, output=(lesser, replace(lesser, covers=("R1",))), evidence=tried))

    assert prompt.index("It becomes a known issue") < prompt.index("It becomes a fix task, at any severity")
    assert "exited with 1" not in prompt
    assert "no further scan" in goal.told("reviewer", replace(ORDINARY, parent_tasks=(SCAN.id,)))


def test_a_known_issue_that_a_scan_takes_up_leaves_the_list_with_its_fix(goal):
    board = goal.board
    with board.transaction():
        known_issues.add(board, "coder-2", None, "login.py leaks")
    turn = goal.begin("doer", SCAN)
    with pytest.raises(Refusal, match="disc-7"):
        work.set_output(goal.workspace, turn, SCAN.id, [replace(ENTRY, known_issue="disc-7")])
    scan = work.set_output(goal.workspace, turn, SCAN.id, [replace(ENTRY, known_issue="disc-1")])
    goal.save(replace(scan, transitions_due=("integration-to-fix",)), Stage.MERGED)

    [fix] = transitions.fire_all(goal.workspace, "liza")
    assert len(known_issues.listed(board)) == 1

    goal.save(fix, Stage.MERGED)
    assert known_issues.listed(board) == []


def test_a_doer_is_told_the_repositorys_commit_convention_and_how_to_ask_for_a_path(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    for subject in ("feat: add a", "fix: mend b", "docs: explain c", "fix: mend d"):
        project.git("commit", "-q", "--allow-empty", "-m", subject)
    project.commit({"liza.toml": 'protected = ["migrations/"]\n'})
    goal = Goal(project)

    prompt = goal.told("doer", replace(ORDINARY, parent_tasks=()))
    goal.board.close()

    assert "`fix: handle empty input`" in prompt and "migrations/" in prompt and "liza open-path" in prompt
