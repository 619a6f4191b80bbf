"""The text of a pull request, from the board's records. No model writes it."""

import re

from liza.board import events
from liza.delivery import shipping
from liza.model.evidence import Evidence
from liza.model.goal import Progress
from liza.model.task import DELIVERED, DROPPED, LIVE, Task
from liza.operations.workspace import Workspace
from liza.reports import digest, unchecked, usage_text
from liza.reports.usage import GoalRecords
from liza.util.text import one_line, plural, printable

FILE = "pull_request.md"
_SHOWN = 100  # GitHub takes 65,536 characters.
_MARKUP = re.compile(r"(?P<inert>\\.|(?<!`)(`+)(?!`).*?(?<!`)\2(?!`))|(?P<mention>(?<![\w/`])@\w[\w/-]*)|<|(?<=\])\(")


def title(workspace: Workspace) -> str:
    return one_line(workspace.board.goal.description, 72)


def text(workspace: Workspace, shipment: shipping.Shipment, checked: Evidence) -> str:
    board = workspace.board
    goal = board.goal
    change = workspace.repo.git("diff-tree", "-r", "--shortstat", shipment.base, shipment.commit).strip()
    open_tasks = [f"- Still open: {task.id}, {one_line(task.description)}" for task in board.tasks(LIVE)]
    given_up = [task for task in board.tasks(DROPPED) if not task.superseded_by]
    sections = {
        "Goal": [
            goal.description,
            *([f"\nThe spec is `{goal.spec_ref}`."] if goal.spec_ref else []),
            *([] if goal.status is Progress.COMPLETED else ["\n**The goal is not complete yet.**"]),
        ],
        "Changes": [
            f"{change}.\n",
            *digest.truncated([_change(task) for task in shipping.code_tasks(workspace)], _SHOWN),
            *([f"\nLeft out: {plural(len(shipment.left_out), 'planning document')}."] if shipment.left_out else []),
        ],
        "Evidence": _evidence(workspace, shipment, checked),
        "Not checked": digest.truncated(
            [f"- {item.line}" for item in unchecked.in_tasks(board.tasks(DELIVERED))], _SHOWN
        ),
        "Accepted findings": digest.accepted_findings(board.tasks(DELIVERED)) or ["None."],
        "Not included": digest.truncated(
            [*(f"- Given up: {task.id}, {one_line(task.rescope_reason, 200)}" for task in given_up), *open_tasks],
            _SHOWN,
        ),
        "Cost": [
            f"- {label}: {figure}{note and f' ({note})'}"
            for label, figure, note in usage_text.headlines(GoalRecords(workspace).usage())
        ],
    }
    whole = "\n\n".join(f"## {name}\n\n" + "\n".join(lines) for name, lines in sections.items() if lines)
    return _MARKUP.sub(_as_text, printable(whole)) + "\n"


def _as_text(found: re.Match[str]) -> str:
    """Otherwise a task's `<!--` would hide the findings below it, and its `@property` would notify a stranger."""
    return found["inert"] or (f"`{found[0]}`" if found["mention"] else f"\\{found[0]}")


def _change(task: Task) -> str:
    reviewers = ", ".join(approval.agent for approval in task.approvals)
    rounds = f" after {plural(task.review_cycles_total, 'rejection')}" if task.review_cycles_total else ""
    return f"- {one_line(task.description, 200)} (`{task.id}`, {task.merge_commit:.8}, approved by {reviewers}{rounds})"


def _evidence(workspace: Workspace, shipment: shipping.Shipment, checked: Evidence) -> list[str]:
    board, pipeline = workspace.board, workspace.pipeline
    lines = [f"Checked at {shipment.commit:.8}, on top of {shipment.base_branch or 'HEAD'} at {shipment.base:.8}:\n"]
    lines += [
        f"- `{one_line(check.command, 200)}` exited with {check.exit_code}{check.summary and f': {check.summary}'}"
        for check in checked.checks
    ] or ["- **No tests ran.**"]
    lines += [f"- [{finding.kind}] {one_line(finding.detail, 300)}" for finding in checked.findings]
    scans = {task.role_pair: task for task in board.tasks(DELIVERED) if pipeline.pair(task.role_pair).starts_when}
    for pair, scan in scans.items():
        if pipeline.pair(pair).starts_when == "work-merged":
            found = plural(len(scan.output), "finding")
            lines.append(f"- The last scan by {pair} (`{scan.id}`, at {scan.merge_commit:.8}) had {found}.")
    if by_hand := [event.read(events.HumanCommit).commit[:8] for event in board.events(events.HumanCommit)]:
        lines.append(f"- A human's own changes, which no agent reviewed: {', '.join(by_hand)}.")
    return lines
