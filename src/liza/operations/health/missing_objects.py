"""Refs and records that name objects which git no longer has. A task's worktree still has its own."""

from contextlib import suppress

from liza.git import integrity
from liza.git.command import GitError
from liza.model.task import LIVE, Task
from liza.operations.workspace import Workspace
from liza.util.record import Record


class Missing(Record, frozen=True):
    refs: dict[str, str]  # Of ours, each with its commit.
    tasks: dict[str, str]  # Each with the commit that it submitted.


def find(workspace: Workspace) -> Missing:
    board, repo = workspace.board, workspace.repo
    base = board.goal.base_commit
    refs = repo.refs("refs/liza")
    submitted = {task.id: commit for task in board.tasks(LIVE) if (commit := _submitted(task))}
    incomplete = integrity.incomplete(repo.git, {*refs.values(), *submitted.values()}, base)
    if incomplete and not repo.resolve(base):
        return Missing({}, {})  # Then nothing can be told, and nothing may be deleted.
    return Missing(
        {ref: commit for ref, commit in refs.items() if commit in incomplete},
        {task_id: commit for task_id, commit in submitted.items() if commit in incomplete},
    )


def _submitted(task: Task) -> str | None:
    return task.review_commit or (task.submission.commit if task.submission else None)


def repair(workspace: Workspace) -> bool:
    """Fetch again what worktrees have. Returns whether anything was put right, so that a failed step is repeated."""
    repo, checkouts = workspace.repo, workspace.checkouts
    missing = find(workspace)
    if not (missing.refs or missing.tasks):
        return False
    for ref, commit in missing.refs.items():
        _delete(workspace, ref, commit)
    for name in checkouts.worktrees():
        if checkouts.work_ref(name) in missing.refs or name in missing.tasks:
            with suppress(GitError):  # The worktree is damaged too.
                checkouts.checkout(name, workspace.board.config).private.publish(checkouts.work_ref(name))
    left = find(workspace)
    for task_id in missing.tasks.keys() - left.tasks.keys():
        repo.kept.add(missing.tasks[task_id])
    return left != missing


def _delete(workspace: Workspace, ref: str, commit: str) -> None:
    """Git refuses every fetch while one ref names nothing, and fetches nothing that a ref seems to have."""
    if "/salvage/" in ref:
        if workspace.repo.resolve(commit):
            return  # What is left of it may be the only copy.
        message = f"{ref} named {commit}, which git no longer has. The ref is deleted, since it stops every fetch."
        workspace.board.alert(f"lost:{ref}", "SAVED WORK LOST", message, urgent=True)
    workspace.repo.git.run("update-ref", "-d", ref, commit, ok=(0, 1, 128))  # Another thread may have been quicker.
