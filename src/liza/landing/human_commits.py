"""A person's own changes reach the integration branch through the same check as everyone's."""

import time
from collections.abc import Callable, Iterable

from liza.landing import checks
from liza.model import evidence, graph
from liza.model.evidence import Evidence
from liza.model.goal import Landing
from liza.model.task import LIVE, Task
from liza.operations.goal import branch, plan_edits, plans, review_folder
from liza.operations.task import tasks
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal
from liza.util.text import one_line

_TRIES = 5


def replan(workspace: Workspace, task_id: str | None, by: str, reason: str = "") -> tuple[Task, list[str]]:
    """Take in the edits to a plan and have it made again. Returns the new task, and the files that were edited."""
    plan = plans.choose(workspace, task_id)
    plan_edits.require_committed(workspace, plan)
    before = workspace.board.goal.tip
    branch.require_known_tip(workspace, by)
    _land(workspace, by, lambda tip: plan_edits.amended(workspace, plan, tip), "Your edit", writes_code=False)
    since_approval = set(workspace.repo.changed(plan.merge_commit or before, workspace.board.goal.tip))
    edits = since_approval.intersection(plan_edits.documents(workspace, plan))
    edits.update(workspace.repo.changed(before, workspace.board.goal.tip))
    if review_folder.exists(workspace):
        review_folder.bring_up_to_date(workspace)
    return plans.replan(workspace, plan.id, by, reason, sorted(edits)), sorted(edits)


def sync(workspace: Workspace, ref: str, by: str) -> Task | None:
    """Merge one of the person's commits in. Returns the task that will resolve it, if it conflicts."""
    repo, name = workspace.repo, workspace.board.config.integration_branch
    branch.require_known_tip(workspace, by)
    theirs = related_commit(workspace, ref)
    conflicts: list[str] = []

    def merged(tip: str) -> str:
        if repo.contains(tip, theirs):
            return tip
        if repo.contains(theirs, tip):
            return theirs
        merge = repo.merge(tip, theirs, f"Merge {ref} into {name}\n")
        conflicts[:] = merge.conflicts
        return merge.commit or tip

    _land(workspace, by, merged, f"{ref} merged with {name}", writes_code=True)
    if not conflicts:
        return None
    return task_to_merge(workspace, ref, theirs, f"Resolve the conflicts in {one_line(', '.join(conflicts), 600)}", by)


def checked(
    workspace: Workspace, base: str, commit: str, what: str, *, losses: Iterable[str], writes_code: bool = True
) -> Evidence:
    found = checks.merge_now(workspace, base, commit, writes_code=writes_code, losses=losses)
    if blockers := evidence.blocking(found.findings):
        raise Refusal(
            f"{what} fails the merge check, so no branch was moved.\n{evidence.describe(blockers)}",
            remedy=f"correct that and repeat the command. What was checked is commit {commit:.12}.",
            code="gate_refused",
            details={"findings": blockers, "commit": commit},
        )
    return found


def _land(workspace: Workspace, by: str, build: Callable[[str], str], what: str, *, writes_code: bool) -> None:
    """Build on the tip, check, and swap; and all that again if another process has landed something meanwhile."""
    name = workspace.board.config.integration_branch
    for _ in range(_TRIES):
        tip = workspace.board.goal.tip
        if (new := build(tip)) == tip:
            return
        branch.require_not_checked_out(workspace.repo, name)
        any_file = workspace.checkouts.files(tip)  # A person needs no leave to remove a test.
        found = checked(workspace, tip, new, what, losses=any_file, writes_code=writes_code)
        if branch.land(workspace, Landing(tip, new, {}, tests_ran=bool(found.checks), human=by), []):
            return
    liza = workspace.paths.liza
    raise Refusal(
        f"{name} moved on {_TRIES} times while your change was being checked.",
        remedy=f"`{liza} pause`, repeat the command, then `{liza} resume`.",
        code="race_condition",
    )


def related_commit(workspace: Workspace, ref: str) -> str:
    commit = workspace.repo.resolve(ref)
    if commit is None:
        raise Refusal(
            f"'{ref}' is not a commit here.",
            remedy="name a branch, after `git fetch` if it is a remote's.",
            code="not_found",
        )
    if workspace.repo.merge_base(commit, workspace.board.goal.tip) is None:
        raise Refusal(f"{ref} shares no history with the goal's work.", remedy="use the branch that the goal began on.")
    return commit


def task_to_merge(workspace: Workspace, ref: str, commit: str, to_do: str, by: str) -> Task:
    """A task whose worktree starts at the person's commit, with the merge begun."""
    board, stem = workspace.board, f"sync-{commit:.8}"
    with board.transaction():
        if earlier := next((task for task in board.tasks(LIVE) if task.id.startswith(stem)), None):
            return earlier
        name = board.config.integration_branch
        task = Task(
            id=graph.free_id(stem, board.is_taken),
            role_pair=workspace.pipeline.default_pair,
            title=f"Merge {ref}",
            description=(
                f"Merge the human's {ref} ({commit:.12}) with {name}. The worktree starts at their commit, with the"
                f" merge begun. {to_do}, and commit."
            ),
            done_when=f"{commit:.12} is an ancestor of the submitted commit, and what each side did still works.",
            scope="The conflicts, and what the merge breaks. The rest of the difference is the human's own work.",
            spec_ref=board.goal.spec_ref,
            priority=0,
            catch_up=True,
            created=time.time(),
        )
        workspace.repo.git("update-ref", workspace.checkouts.work_ref(task.id), commit)
        return tasks.insert(board, [task], by)[0]
