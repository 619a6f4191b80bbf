"""What a person needs to know at a checkpoint, with what needs a decision first. No model writes it."""

from collections.abc import Sequence

from liza.model.goal import Progress, Trigger
from liza.model.review import Objection
from liza.model.task import DELIVERED, DROPPED, LIVE, Stage, Task
from liza.operations.goal import plan_edits, review_folder
from liza.operations.workspace import Workspace
from liza.reports import known_issues
from liza.util.text import one_line, plural, shortened_list

FILE = "sprint_summary.md"
_SHOWN = 15  # Of a list that only informs. What needs a decision is never cut.


def text(workspace: Workspace, *, choices: bool = True) -> str:
    """The digest as Markdown. It holds agents' words, so show it as plain text."""
    board = workspace.board
    with board.transaction(write=False):
        goal = board.goal
        sprint = board.sprint
        sections = _sections_to_decide(workspace) | _sections_to_read(workspace)
        if choices:
            sections["Next"] = _choices(workspace)
    head = f"# {sprint.id}: {sprint.status}\n\nGoal: {one_line(goal.description, 200)}\n{sprint.reason}".rstrip()
    body = [f"## {title}\n" + "\n".join(items) for title, items in sections.items() if items]
    return "\n\n".join([head, *body]) + "\n"


def _sections_to_decide(workspace: Workspace) -> dict[str, list[str]]:
    board = workspace.board
    live = board.tasks(LIVE)
    liza = workspace.paths.liza
    given_up = map(board.task, board.goal.dropped)
    return {
        "Plans to approve": [_plan(workspace, plan) for plan in plan_edits.waiting(workspace)],
        "Blocked": [_blocked(task, liza) for task in live if task.stage is Stage.BLOCKED],
        "Integration findings": [_fix(task, liza) for task in live if _is_unstarted_fix(workspace, task)],
        "Given up by agents": [f"- {_item(task, task.rescope_reason)}" for task in given_up],
    }


def _sections_to_read(workspace: Workspace) -> dict[str, list[str]]:
    """They cover the sprint, or the whole goal once it is complete."""
    board = workspace.board
    pipeline = workspace.pipeline
    live = board.tasks(LIVE)
    landed = board.tasks(DELIVERED)
    if board.goal.status is Progress.COMPLETED:
        landed_title = "Landed"
        dropped = [task for task in board.tasks(DROPPED) if not task.superseded_by]
    else:
        landed_title = "Landed in this sprint"
        landed = [task for task in landed if task.since >= board.sprint.started]
        dropped = []
    work = [task for task in landed if not pipeline.pair(task.role_pair).starts_when]  # A scan adds nothing.
    final_work = [task for task in work if not (task.transitions_due or task.superseded_by)]
    still_open = [task for task in live if task.stage is not Stage.BLOCKED]
    reviewed = [*landed, *live]
    return {
        "Given up": bullets([_item(task, task.rescope_reason) for task in dropped]),
        "Findings that reviewers accepted": _accepted_findings(reviewed),
        "Contested reviews": [_contest(task, item) for task in reviewed for item in task.objections if item.harm],
        "Known issues": bullets(known_issues.lines(board)),
        landed_title: bullets([_item(task) for task in final_work]),
        "Still open": bullets([_item(task, pipeline.status(task)) for task in still_open]),
    }


def _accepted_findings(tasks: Sequence[Task]) -> list[str]:
    return [
        f"- {task.id} [{finding.kind}] {one_line(finding.detail, 600)}\n"
        f"  - because: {one_line(finding.explanation, 600)} (accepted by {', '.join(finding.accepted_by)})"
        for task in tasks
        for finding in task.evidence.findings
        if finding.accepted_by
    ]


def _item(task: Task, remark: str = "") -> str:
    line = f"{task.id}: {one_line(task.headline, 80)}"
    return f"{line} ({one_line(remark, 300)})" if remark else line


def bullets(items: Sequence[str], shown: int = _SHOWN) -> list[str]:
    """A Markdown list, cut short if it is long."""
    return [f"- {item}" for item in shortened_list(items, shown)]


def _plan(workspace: Workspace, plan: Task) -> str:
    lines = [
        f"- {_item(plan)}",
        *(f"  - read {review_folder.folder(workspace)}/{path}" for path in plan_edits.documents(workspace, plan)),
    ]
    if plan.checkpoint:
        judgments = {
            "the spec is ready": plan.checkpoint.spec_verdict,
            "root cause": plan.checkpoint.root_cause,
            "it assumes": plan.checkpoint.assumptions,
        }
        lines += [f"  - {label}: {one_line(words, 400)}" for label, words in judgments.items() if words]
    if plan.output:
        route = ", ".join(plan.transitions_due)
        if workspace.pipeline.skips_planning(plan):
            route = "straight to coders, with no further plan"
        lines.append(f"  - it makes {plural(len(plan.output), 'task')} ({route}):")
        entries = [one_line(entry.title or entry.desc, 72) for entry in plan.output]
        lines += [f"    {line}" for line in bullets(entries)]
    return "\n".join([*lines, f"  - to change it: edit there, then `{workspace.paths.liza} replan {plan.id}`"])


def _blocked(task: Task, liza: str) -> str:
    questions = [f"  - {one_line(question, 600)}" for question in task.blocked_questions]
    answer = f"  - answer: `{liza} unblock-task {task.id} --reason 'YOUR ANSWER'`"
    return "\n".join([f"- {task.id}: {one_line(task.blocked_reason, 600)}", *questions, answer])


def _is_unstarted_fix(workspace: Workspace, task: Task) -> bool:
    board = workspace.board
    if board.sprint.trigger is not Trigger.INTEGRATION_FINDINGS:
        return False
    if task.iteration or not task.parent_tasks:
        return False
    parent = board.task(task.parent_tasks[0])
    return bool(workspace.pipeline.pair(parent.role_pair).starts_when)


def _fix(task: Task, liza: str) -> str:
    return f"- {task.id}: {one_line(task.description, 600)}\n  - to drop it: `{liza} cancel-task {task.id} REASON`"


def _contest(task: Task, objection: Objection) -> str:
    ruling = objection.ruling
    outcome: str = ruling.answer if ruling else objection.status
    if ruling and ruling.why:
        outcome += f": {ruling.why}"
    return (
        f"- {task.id}, objection {objection.number}: {one_line(objection.text, 300)}\n"
        f"  - the doer: {one_line(objection.harm, 300)}\n  - the outcome: {one_line(outcome, 300)}"
    )


def _choices(workspace: Workspace) -> list[str]:
    board = workspace.board
    liza = workspace.paths.liza
    if board.goal.status is Progress.COMPLETED:
        return [f"- `{liza} ship` makes a branch and the text of a pull request"]
    if board.sprint.status is Progress.IN_PROGRESS:
        return []
    return [f"- `{liza} run --approve` (or `{liza} resume`) goes on"]
