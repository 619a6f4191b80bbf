"""What a run says at its end: what came of it, and what to type next."""

import time

from liza.commands import narration
from liza.commands.call import INTERRUPTED, NEEDS_HUMAN, Reply
from liza.model.goal import Need
from liza.model.task import DELIVERED, DROPPED, Task
from liza.operations.workspace import Workspace
from liza.reports import digest, unchecked
from liza.supervisor.main_loop import End, Ending
from liza.util.text import one_line, plural


def summary(workspace: Workspace, ending: Ending) -> Reply:
    board = workspace.board
    goal, branch, merged = board.goal, board.config.integration_branch, board.tasks(DELIVERED)
    accepted = [(task, finding) for task in merged for finding in task.evidence.findings if finding.accepted_by]
    not_checked = unchecked.in_tasks(merged)
    result = {
        "outcome": ending.end.name.lower(),
        "branch": branch,
        "commit": goal.tip,
        "merged": [task.id for task in merged],
        "accepted_findings": [{"task": task.id, "finding": finding} for task, finding in accepted],
        "unchecked": not_checked,
        "needs": ending.needs,
    }
    lines = [""]
    if any(need.kind == "checkpoint" for need in ending.needs):
        lines.append(digest.text(workspace, choices=False))
    elif accepted:
        lines.append("Findings that reviewers accepted:")
        for task, finding in accepted:
            lines += [
                f"  {task.id} [{finding.kind}] {one_line(finding.detail, 600)}",
                f"    because: {finding.explanation}",
            ]
        lines.append("")
    if not_checked:
        lines += ["Not checked:", *digest.truncated([f"- {item.line}" for item in not_checked]), ""]
    if ending.end is End.COMPLETE:
        return Reply(result, "\n".join([*lines, *_complete(workspace, merged)]))
    lines.append(f"So far {plural(len(merged), 'task')} landed on {branch}, in {_cost(workspace)}.")
    if ending.end is End.INTERRUPTED:
        lines += ["Interrupted. Claims are released and all work is kept.", "  next: liza run"]
        return Reply(result, "\n".join(lines), INTERRUPTED)
    return Reply(result, "\n".join([*lines, "", "You are needed.", *map(describe_need, ending.needs)]), NEEDS_HUMAN)


def describe_need(need: Need) -> str:
    return f"{need.message}\n  next: {need.remedy}"


def _complete(workspace: Workspace, merged: list[Task]) -> list[str]:
    board = workspace.board
    goal, config = board.goal, board.config
    branch = config.integration_branch
    change = workspace.repo.git("diff-tree", "-r", "--shortstat", goal.base_commit, goal.tip).strip() or "no change"
    lines = [
        f"The goal is complete: {one_line(goal.description)}",
        f"{plural(len(merged), 'task')} landed on {branch} ({change}), in {_cost(workspace)}.",
    ]
    if given_up := [task.id for task in board.tasks(DROPPED) if not task.superseded_by]:
        lines.append(f"Given up: {one_line(', '.join(given_up), 300)}")
    if not workspace.checkouts.commands(config, goal.tip).test:
        lines.append("WARNING: the project has no test command, so NO TESTS checked this work.")
    return [*lines, f"  look:  git diff {goal.base_commit:.8} {branch}", f"  next:  git merge {branch} (or liza ship)"]


def _cost(workspace: Workspace) -> str:
    return ", ".join(narration.describe_spending(workspace.board.spent, time.time()))
