"""What a run says at its end: what came of it, and what to type next."""

import time

from liza.commands import narration
from liza.commands.call import INTERRUPTED, NEEDS_HUMAN, Reply
from liza.git.command import DIFF_TREE
from liza.model.goal import Need
from liza.model.task import DELIVERED, DROPPED, Task
from liza.operations.goal import acceptance
from liza.operations.health import known_issues
from liza.operations.workspace import Workspace
from liza.reports import digest, goal_status, unchecked
from liza.reports import known_issues as issues_in_words
from liza.supervisor.ending import End, Ending
from liza.util.text import one_line, plural
from liza.util.times import span
from liza.views import health_shapes


def summary(workspace: Workspace, ending: Ending) -> Reply:
    board = workspace.board
    goal, branch, merged = board.goal, board.config.integration_branch, board.tasks(DELIVERED)
    accepted = [(task, finding) for task in merged for finding in task.evidence.findings if finding.accepted_by]
    not_checked = unchecked.in_tasks(merged)
    result = {
        "outcome": ending.end.name.lower(),
        "name": workspace.paths.label,
        "branch": branch,
        "commit": goal.tip,
        "merged": [task.id for task in merged],
        "accepted_findings": [{"task": task.id, "finding": finding} for task, finding in accepted],
        "unchecked": not_checked,
        "known_issues": [health_shapes.discovery_shape(found) for found in known_issues.listed(board)],
        "needs": ending.needs,
    }
    lines = [""]
    has_digest = any(need.kind == "checkpoint" for need in ending.needs)
    if has_digest:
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
        lines += ["Not checked:", *digest.bullets([item.line for item in not_checked]), ""]
    issues = issues_in_words.section(board)
    if issues and not has_digest:
        lines += [*issues[1:], ""]
    if ending.end is End.COMPLETE:
        return Reply(result, "\n".join([*lines, *_complete(workspace, merged)]))
    lines.append(f"So far {_count(workspace, merged)} landed on {branch}, in {_cost(workspace)}.")
    if ending.end is End.INTERRUPTED:
        lines += ["Interrupted. Claims are released and all work is kept.", f"  next: {workspace.paths.liza} run"]
        return Reply(result, "\n".join(lines), INTERRUPTED)
    return Reply(result, "\n".join([*lines, "", "You are needed.", *map(describe_need, ending.needs)]), NEEDS_HUMAN)


def describe_need(need: Need) -> str:
    return f"{need.message}\n  next: {need.remedy}"


def _complete(workspace: Workspace, merged: list[Task]) -> list[str]:
    board = workspace.board
    goal, config = board.goal, board.config
    branch = config.integration_branch
    change = workspace.repo.git(*DIFF_TREE, "--shortstat", goal.base_commit, goal.tip).strip() or "no change"
    given_up = [task.id for task in board.tasks(DROPPED) if not task.superseded_by]
    of_given_up = [f"Given up: {one_line(', '.join(given_up), 300)}"] if given_up else []
    if goal_status.ended_with_nothing(workspace):
        return [f"The goal has ended, and nothing was built: {one_line(goal.title)}", *of_given_up]
    lines = [
        f"The goal is complete{', but for what was given up' if given_up else ''}: {one_line(goal.title)}",
        f"{_count(workspace, merged)} landed on {branch} ({change}), in {_cost(workspace)}.",
        *of_given_up,
    ]
    hidden_tests = acceptance.result(board)
    if hidden_tests:
        lines.append(f"Your hidden tests: {acceptance.summary(hidden_tests)}.")
    if not workspace.checkouts.commands(config, goal.tip).test:
        lines.append("WARNING: the project has no test command, so NO TESTS checked this work.")
    liza = workspace.paths.liza
    ship = f"{liza} ship --pr" if goal.issue else f"{liza} ship"
    return [*lines, f"  look:  git diff {goal.base_commit:.8} {branch}", f"  next:  git merge {branch} (or {ship})"]


def _count(workspace: Workspace, merged: list[Task]) -> str:
    """A scan changes nothing, and a plan is not what the person asked for."""
    pairs = [workspace.pipeline.pair(task.role_pair) for task in merged]
    code = sum(bool(pair.writes_code) for pair in pairs)
    plans = sum(not pair.writes_code and not pair.starts_when for pair in pairs)
    if not plans:
        return plural(code, "task")
    return f"{plural(code, 'task')} and {plural(plans, 'plan')}" if code else plural(plans, "plan")


def _cost(workspace: Workspace) -> str:
    """Time is counted as `liza usage` counts it: from the goal's start, waits for the person included."""
    board, now = workspace.board, time.time()
    _, *spending = narration.describe_spending(board.spent, now)
    return ", ".join([span((board.goal.completed or now) - board.goal.created), *spending])
