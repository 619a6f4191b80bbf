"""Moving a task's worktree between machines. The coordinator's is the task's own; a worker's lasts one turn."""

from liza.checkouts.manager import CACHES, CheckoutManager
from liza.git.snapshots import Snapshots
from liza.model.config import Config
from liza.remote.messages import TaskWork


def pack(checkouts: CheckoutManager, task: str, config: Config) -> TaskWork | None:
    """The task's work as commits, which git can carry. None if it has not begun."""
    if not checkouts.worktree_path(task).exists():
        commit = checkouts.repo.resolve(checkouts.work_ref(task))
        return TaskWork(commit) if commit else None
    ref = f"{checkouts.repo.paths.refs}/outgoing/{task}"
    private = checkouts.checkout(task, config).private
    private.drop_locks()
    Snapshots(private).save_to_restore(ref, caches=CACHES)
    work = in_snapshot(checkouts, ref)
    checkouts.repo.git("update-ref", "-d", ref)
    return work


def in_snapshot(checkouts: CheckoutManager, ref: str) -> TaskWork:
    commit, snapshot = checkouts.repo.git("rev-parse", f"{ref}^", ref).split()
    return TaskWork(commit, snapshot)


def unpack(checkouts: CheckoutManager, task: str, config: Config, work: TaskWork, tip: str) -> None:
    """Replace the worktree. Whatever the old one had and `work` lacks is salvaged."""
    checkouts.remove_worktree(task, config, merged=work.newest)
    checkouts.repo.git("update-ref", checkouts.work_ref(task), work.commit)
    if work.snapshot:
        Snapshots(checkouts.worktree(task, config, tip=tip).private).restore(work.snapshot, tip)
