"""What a person needs to know at a checkpoint, with what needs a decision first. No model writes it."""

from collections.abc import Sequence

from liza.model.goal import Progress, Trigger
from liza.model.review import Objection
from liza.model.task import DELIVERED, DROPPED, LIVE, Stage, Task
from liza.operations.goal import plans, reading_copy
from liza.operations.workspace import Workspace
from liza.reports import known_issues
from liza.util.text import one_line, plural

FILE = "sprint_summary.md"
_SHOWN = 15  # Of a list that only informs. What needs a decision is never cut.


def text(workspace: Workspace, *, choices: bool = True) -> str:
    """The digest as Markdown. It holds agents' words, so show it as plain text."""
    board, pipeline = workspace.board, workspace.pipeline
    with board.transaction(write=False):
        goal, sprint, live = board.goal, board.sprint, board.tasks(LIVE)
        complete = goal.status is Progress.COMPLETED  # Then it sums up the whole goal.
        landed = [task for task in board.tasks(DELIVERED) if complete or task.since >= sprint.started]
        work = [task for task in landed if not pipeline.pair(task.role_pair).starts_when]  # A scan adds nothing.
        dropped = [task for task in board.tasks(DROPPED) if not task.superseded_by] if complete else []
        blocked = [task for task in live if task.stage is Stage.BLOCKED]
        sections = {
            "Plans to approve": [_plan(workspace, plan) for plan in plans.waiting(workspace)],
            "Blocked": [_blocked(task) for task in blocked],
            "Integration findings": [_fix(task) for task in live if _is_unstarted_fix(workspace, task)],
            "Given up by agents": [_item(task, task.rescope_reason) for task in map(board.task, goal.dropped)],
            "Given up": truncated([_item(task, task.rescope_reason) for task in dropped]),
            "Findings that reviewers accepted": accepted_findings([*landed, *live]),
            "Contested reviews": [
                _contest(task, item) for task in [*landed, *live] for item in task.objections if item.harm
            ],
            "Known issues": truncated([f"- {line}" for line in known_issues.lines(board)]),
            "Landed" if complete else "Landed in this sprint": truncated(
                [_item(task) for task in work if not (task.transitions_due or task.superseded_by)]
            ),
            "Still open": truncated(
                [_item(task, pipeline.status(task)) for task in live if task.stage is not Stage.BLOCKED]
            ),
            "Next": _choices(workspace) if choices else [],
        }
    head = f"# {sprint.id}: {sprint.status}\n\nGoal: {goal.title}\n{sprint.reason}".rstrip()
    body = [f"## {title}\n" + "\n".join(items) for title, items in sections.items() if items]
    return "\n\n".join([head, *body]) + "\n"


def accepted_findings(tasks: Sequence[Task]) -> list[str]:
    return [
        f"- {task.id} [{finding.kind}] {one_line(finding.detail, 600)}\n"
        f"  - because: {one_line(finding.explanation, 600)} (accepted by {', '.join(finding.accepted_by)})"
        for task in tasks
        for finding in task.evidence.findings
        if finding.accepted_by
    ]


def _item(task: Task, remark: str = "") -> str:
    return f"- {task.id}: {one_line(task.headline, 80)}{remark and f' ({one_line(remark, 300)})'}"


def truncated(items: list[str], shown: int = _SHOWN) -> list[str]:
    return [*items[:shown], f"- and {len(items) - shown:,} more"] if len(items) > shown else items


def _plan(workspace: Workspace, plan: Task) -> str:
    lines = [
        _item(plan),
        *(f"  - read {reading_copy.folder(workspace)}/{path}" for path in plans.documents(workspace, plan)),
    ]
    if plan.output:
        lines.append(f"  - it makes {plural(len(plan.output), 'task')} ({', '.join(plan.transitions_due)}):")
        lines += [f"    {line}" for line in truncated([f"- {one_line(entry.desc, 72)}" for entry in plan.output])]
    return "\n".join([*lines, f"  - to change it: edit there, then `liza replan {plan.id}`"])


def _blocked(task: Task) -> str:
    questions = [f"  - {one_line(question, 600)}" for question in task.blocked_questions]
    answer = f"  - answer: `liza unblock-task {task.id} --reason 'YOUR ANSWER'`"
    return "\n".join([f"- {task.id}: {one_line(task.blocked_reason, 600)}", *questions, answer])


def _is_unstarted_fix(workspace: Workspace, task: Task) -> bool:
    if workspace.board.sprint.trigger is not Trigger.INTEGRATION_FINDINGS or task.iteration or not task.parent_tasks:
        return False
    return bool(workspace.pipeline.pair(workspace.board.task(task.parent_tasks[0]).role_pair).starts_when)


def _fix(task: Task) -> str:
    return f"- {task.id}: {one_line(task.description, 600)}\n  - to drop it: `liza cancel-task {task.id} REASON`"


def _contest(task: Task, objection: Objection) -> str:
    ruling = objection.ruling
    outcome = f"{ruling.answer}{ruling.why and f': {ruling.why}'}" if ruling else objection.status
    return (
        f"- {task.id}, objection {objection.number}: {one_line(objection.text, 300)}\n"
        f"  - the doer: {one_line(objection.harm, 300)}\n  - the outcome: {one_line(outcome, 300)}"
    )


def _choices(workspace: Workspace) -> list[str]:
    board = workspace.board
    if board.goal.status is Progress.COMPLETED:
        return ["- `liza ship` makes a branch and the text of a pull request"]
    return [] if board.sprint.status is Progress.IN_PROGRESS else ["- `liza run --approve` (or `liza resume`) goes on"]
