"""Making a branch to publish from the integration branch."""

import re

from msgspec.structs import replace

from liza.board import events
from liza.git.merged import is_merged
from liza.git.repo import Repo
from liza.landing import human_commits
from liza.landing.commit_messages import CommitMessages
from liza.model import evidence
from liza.model.evidence import Evidence
from liza.model.task import DELIVERED, Task
from liza.operations.goal import branch
from liza.operations.goal.base import require_branch_name
from liza.operations.workspace import Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal

_ENDINGS_LOOKED_AT = 10  # A goal ends once more with each follow-up.


class Target(Record, frozen=True):
    """The branch to make, and what it is to be merged into."""

    branch: str
    branch_was: str | None
    base_branch: str | None  # None where HEAD is detached.
    base_ref: str = "HEAD"
    is_published: bool = False  # Then it may only be added to.


class Shipment(Record, frozen=True):
    branch: str
    branch_was: str | None
    base_branch: str | None
    base: str
    commit: str
    left_out: list[str]


def prepare_local(workspace: Workspace, name: str | None, by: str, *, squash: bool, without_plans: bool) -> Shipment:
    """For a branch on top of the person's HEAD."""
    repo, integration = workspace.repo, workspace.board.config.integration_branch
    base_branch, name = repo.current_branch(), name or default_name(workspace)
    if base_branch in (name, integration):
        raise Refusal(f"You are on {base_branch}.", remedy="switch to the branch that the work should be merged into.")
    local_name = f"{name}-shipped" if name == integration else name  # Only landings may move the goal's own branch.
    repo.require_no_branch_in_the_way(local_name, remedy="give another with --branch.")
    target = Target(local_name, _replaceable_tip(workspace, local_name), base_branch)
    shipment = prepare(workspace, target, by, squash=squash, without_plans=without_plans)
    if name == integration and target.branch_was is None and shipment.commit == workspace.board.goal.tip:
        return replace(shipment, branch=integration, branch_was=shipment.commit)
    return shipment


def prepare(workspace: Workspace, target: Target, by: str, *, squash: bool, without_plans: bool) -> Shipment:
    """Build what would be shipped, on no branch yet."""
    repo = workspace.repo
    branch.require_known_tip(workspace, by)
    base = human_commits.related_commit(workspace, target.base_ref)
    commit = _merged_with_base(workspace, target, base)
    left_out = sorted(plan_files(workspace) & set(repo.changed(base, commit))) if without_plans else []
    if left_out:
        commit = repo.commit(repo.tree_with(commit, left_out, source=base), [commit], "Leave out the plans\n")
    if not repo.changed(base, commit):
        integration = workspace.board.config.integration_branch
        message = f"{integration} has nothing to add to {target.base_branch or 'HEAD'}."
        if workspace.board.goal.tip == workspace.board.goal.base_commit:
            raise Refusal(message, remedy=f"see `{workspace.paths.liza} status`.")
        remedy = 'if its work was merged there, nothing is left to do. `liza do "TEXT"` begins the next change.'
        raise Refusal(message, remedy=remedy)
    if target.is_published and target.branch_was:
        commit = _on_top_of(workspace, target, base, commit, squash=squash)
    elif squash:
        title, paths = workspace.board.goal.description, repo.changed(base, commit)
        message = CommitMessages(workspace).of_squash(title, code_tasks(workspace), paths)
        commit = repo.commit(repo.tree(commit), [base], message)
    if target.branch_was and _tree_and_parents(repo, target.branch_was) == _tree_and_parents(repo, commit):
        commit = target.branch_was
    return Shipment(target.branch, target.branch_was, target.base_branch, base, commit, left_out)


def _merged_with_base(workspace: Workspace, target: Target, base: str) -> str:
    repo, tip = workspace.repo, workspace.board.goal.tip
    if repo.contains(tip, base):
        return tip
    message = f"Merge {target.base_branch or base[:12]} into {target.branch}\n"
    merge = repo.merge(tip, _with_squashed_work_as_parent(workspace, base), message)
    liza = workspace.paths.liza
    if merge.commit is None:
        integration = workspace.board.config.integration_branch
        sync = f"{liza} sync" if target.base_ref == "HEAD" else f"{liza} sync {target.base_ref}"
        raise Refusal(
            f"{integration} conflicts with {target.base_branch or 'HEAD'} in: {', '.join(merge.conflicts)}",
            remedy=f"`{sync}` makes a task of that; then `{liza} run`, and repeat the command.",
            details={"conflicts": merge.conflicts},
        )
    return repo.commit(repo.tree(merge.commit), [tip, base], message)


def _with_squashed_work_as_parent(workspace: Workspace, base: str) -> str:
    """The base, with a history that tells git which of the goal's work it has already, by a squash or a rebase.

    Otherwise a follow-up would conflict with the goal's own earlier work, and what it removed would come back.
    """
    repo, board = workspace.repo, workspace.board
    endings = [event.read(events.GoalCompleted).commit for event in board.events(events.GoalCompleted)]
    for ending in reversed(endings[-_ENDINGS_LOOKED_AT:]):
        is_earlier_work = ending != board.goal.tip and repo.resolve(ending) and repo.contains(board.goal.tip, ending)
        if is_earlier_work and is_merged(repo, ending, into=base):
            return repo.commit(repo.tree(base), [base, ending], "For one merge only\n")
    return base


def _on_top_of(workspace: Workspace, target: Target, base: str, commit: str, *, squash: bool) -> str:
    """The same tree, in a commit that follows the published one. What others added there is in the tree already."""
    repo, published = workspace.repo, target.branch_was
    assert published
    if not squash and repo.contains(commit, published):
        return commit
    needed = [base] if squash else [workspace.board.goal.tip, base]
    missing = [parent for parent in dict.fromkeys(needed) if not repo.contains(published, parent)]
    paths = repo.changed(published, commit)
    if not paths and not missing:
        return published
    tasks = _landed_since(workspace, published)
    if tasks:
        title = tasks[0].headline if len(tasks) == 1 else "Follow up on the review"
        message = CommitMessages(workspace).of_squash(title, tasks, paths)
    else:
        message = f"Merge {target.base_branch} into {target.branch}\n"
    return repo.commit(repo.tree(commit), [published, *missing], message)


def _landed_since(workspace: Workspace, published: str) -> list[Task]:
    repo, last_shipped = workspace.repo, 0.0
    for event in reversed(workspace.board.events(events.Shipped)):
        commit = event.read(events.Shipped).commit
        if repo.resolve(commit) and repo.contains(published, commit):
            last_shipped = event.time
            break
    return [task for task in code_tasks(workspace) if task.since > last_shipped]


def check(workspace: Workspace, shipment: Shipment) -> Evidence:
    what = f"The work on top of {shipment.base_branch or 'your HEAD'}"
    losses = accepted_losses(workspace, shipment)
    return human_commits.checked(workspace, shipment.base, shipment.commit, what, losses=losses)


def deliver(workspace: Workspace, shipment: Shipment, by: str) -> None:
    # The record comes first: a branch that it does not know is never replaced.
    workspace.board.log(events.Shipped(branch=shipment.branch, commit=shipment.commit, base=shipment.base), by)
    workspace.repo.move_branch(shipment.branch, shipment.commit, old=shipment.branch_was)


def foreign_commits(workspace: Workspace, shipment: Shipment) -> list[str]:
    """What the branch carries along, and the base lacks. Each is a short id and a subject.

    That is whatever the goal began on, and the tasks of other goals that `liza sync` has brought in since.
    """
    goal = workspace.board.goal

    def commits(*selection: str) -> list[str]:
        listed = workspace.repo.git("rev-list", "--no-commit-header", "--format=%h %s", *selection, f"^{shipment.base}")
        return listed.splitlines()

    began_on = commits("--no-merges", goal.base_commit)
    landings = commits("--merges", "--grep=^Liza-Task: ", goal.tip, f"^{goal.base_commit}")
    own = [task.merge_commit for task in workspace.board.tasks(DELIVERED) if task.merge_commit]
    synced = [line for line in landings if not any(commit.startswith(line.split()[0]) for commit in own)]
    return [*synced, *began_on]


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
    changed = [task for task in workspace.board.tasks(DELIVERED) if not task.why_no_change]
    return [task for task in changed if workspace.pipeline.pair(task.role_pair).writes_code]


def plan_files(workspace: Workspace) -> set[str]:
    """What only planning tasks have changed."""
    planned: set[str] = set()
    built: set[str] = set()
    for task in workspace.board.tasks(DELIVERED):
        pair = workspace.pipeline.pair(task.role_pair)
        if pair.writes_code or pair.starts_when:
            built.update(task.evidence.changed)
        else:
            planned.update(task.evidence.changed)
    return planned - built


def _tree_and_parents(repo: Repo, commit: str) -> str:
    return repo.git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@")


def default_name(workspace: Workspace) -> str:
    if workspace.paths.name:
        return workspace.board.config.integration_branch
    words = "-".join(re.findall(r"[a-z0-9]+", workspace.board.goal.description.lower())[:6])
    return f"liza/{words[:50] or 'goal'}"


def shipped_commits(workspace: Workspace, name: str) -> set[str]:
    shipments = (event.read(events.Shipped) for event in workspace.board.events(events.Shipped))
    return {shipment.commit for shipment in shipments if shipment.branch == name}


def _replaceable_tip(workspace: Workspace, name: str) -> str | None:
    """A branch is ours to replace only while it stands where an earlier `ship` of this goal left it."""
    repo = workspace.repo
    require_branch_name(repo, name)
    tip = repo.branch_tip(name)
    liza = workspace.paths.liza
    if tip and tip not in shipped_commits(workspace, name):
        raise Refusal(
            f"The branch {name} exists, and is not as `{liza} ship` left it.", remedy="give another with --branch."
        )
    branch.require_not_checked_out(repo, name)
    return tip
