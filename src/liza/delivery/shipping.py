"""Between the integration branch and the person's own: taking their commits in, and making a branch to publish."""

import re

from liza.board import events
from liza.landing.human_commits import related_commit
from liza.model import evidence
from liza.model.task import DELIVERED, Task
from liza.operations.goal import branch
from liza.operations.workspace import Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line


class Shipment(Record, frozen=True):
    branch: str
    branch_was: str | None
    base_branch: str | None  # None where HEAD is detached.
    base: str
    commit: str
    left_out: list[str]


def prepare(workspace: Workspace, name: str | None, by: str, *, squash: bool, without_plans: bool) -> Shipment:
    """Build what would be shipped, on no branch yet."""
    repo, integration = workspace.repo, workspace.board.config.integration_branch
    branch.require_known_tip(workspace, by)
    goal, base = workspace.board.goal, related_commit(workspace, "HEAD")
    name, base_branch = name or _default_name(goal.description), repo.current_branch()
    if base_branch in (name, integration):
        raise Refusal(f"You are on {base_branch}.", remedy="switch to the branch that the work should be merged into.")
    branch_was = _replaceable_tip(workspace, name)
    commit: str | None = goal.tip
    if not repo.contains(goal.tip, base):
        merge = repo.merge(goal.tip, base, f"Merge {base_branch or base[:12]} into {name}\n")
        if (commit := merge.commit) is None:
            raise Refusal(
                f"{integration} conflicts with {base_branch or 'HEAD'} in: {', '.join(merge.conflicts)}",
                remedy="`liza sync` makes a task of that; then `liza run`, and `liza ship` again.",
                details={"conflicts": merge.conflicts},
            )
    assert commit
    left_out = sorted(plan_files(workspace) & set(repo.changed(base, commit))) if without_plans else []
    if left_out:
        commit = repo.commit(repo.tree_with(commit, left_out, source=base), [commit], "Leave out the plans\n")
    if not repo.changed(base, commit):
        raise Refusal(f"{integration} has nothing to add to {base_branch or 'HEAD'}.", remedy="see `liza status`.")
    if squash:
        listed = "".join(f"- {one_line(task.description, 70)}\n" for task in code_tasks(workspace))
        commit = repo.commit(repo.tree(commit), [base], f"{one_line(goal.description, 72)}\n\n{listed}")
    if branch_was and (repo.tree(branch_was), _parents(workspace, branch_was)) == (
        repo.tree(commit),
        _parents(workspace, commit),
    ):
        commit = branch_was
    return Shipment(name, branch_was, base_branch, base, commit, left_out)


def deliver(workspace: Workspace, shipment: Shipment, by: str) -> None:
    # The record comes first: a branch that it does not know is never replaced.
    workspace.board.log(events.Shipped(branch=shipment.branch, commit=shipment.commit, base=shipment.base), by)
    workspace.repo.move_branch(shipment.branch, shipment.commit, old=shipment.branch_was)


def accepted_losses(workspace: Workspace, shipment: Shipment) -> set[str]:
    """The files that may have fewer tests than on the person's HEAD.

    Whatever the goal did to the tests that it knew has passed a merge check. Those written since are new to it.
    """
    repo = workspace.repo
    known_to_goal = repo.merge_base(shipment.base, workspace.board.goal.tip)
    assert known_to_goal
    unchanged_since = workspace.checkouts.files(shipment.base).keys() - repo.changed(known_to_goal, shipment.base)
    reviewed = (finding for task in workspace.board.tasks(DELIVERED) for finding in task.evidence.findings)
    return unchanged_since.union(evidence.accepted_losses(reviewed))


def code_tasks(workspace: Workspace) -> list[Task]:
    return [task for task in workspace.board.tasks(DELIVERED) if workspace.pipeline.pair(task.role_pair).writes_code]


def plan_files(workspace: Workspace) -> set[str]:
    """What only planning tasks have changed."""
    planned: set[str] = set()
    built: set[str] = set()
    for task in workspace.board.tasks(DELIVERED):
        pair = workspace.pipeline.pair(task.role_pair)
        (built if pair.writes_code or pair.starts_when else planned).update(task.evidence.changed)
    return planned - built


def _parents(workspace: Workspace, commit: str) -> str:
    return workspace.repo.git("rev-parse", f"{commit}^@")


def _default_name(description: str) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", description.lower())[:6])
    return f"liza/{words[:50] or 'goal'}"


def _replaceable_tip(workspace: Workspace, name: str) -> str | None:
    """A branch is ours to replace only while it stands where an earlier `ship` of this goal left it."""
    board, repo = workspace.board, workspace.repo
    if repo.git.run("check-ref-format", "--branch", name, ok=(0, 1, 128)).returncode:
        raise Refusal(f"'{name}' cannot be the name of a branch.", remedy="give another with --branch.")
    tip = repo.branch_tip(name)
    shipments = (event.read(events.Shipped) for event in board.events(events.Shipped))
    ours = {shipment.commit for shipment in shipments if shipment.branch == name}
    if tip and tip not in ours:
        raise Refusal(
            f"The branch {name} exists, and is not as `liza ship` left it.", remedy="give another with --branch."
        )
    branch.require_not_checked_out(repo, name)
    return tip
