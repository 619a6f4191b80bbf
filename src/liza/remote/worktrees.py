"""Moving a task's worktree between machines. The coordinator's is the task's own; a worker's lasts one turn."""

from liza.checkouts.manager import Site
from liza.model.config import Config
from liza.remote.messages import Held


def pack(site: Site, task: str, config: Config) -> Held | None:
    if not site.worktree_path(task).exists():
        commit = site.repo.resolve(site.work_ref(task))
        return Held(commit) if commit else None
    ref = f"refs/liza/outgoing/{task}"
    private = site.checkout(task, config).private
    private.drop_locks()
    private.salvage(ref)
    held = in_snapshot(site, ref)
    site.repo.git("update-ref", "-d", ref)
    return held


def in_snapshot(site: Site, ref: str) -> Held:
    return Held(*site.repo.git("rev-parse", f"{ref}^", ref).split())


def unpack(site: Site, task: str, config: Config, held: Held, tip: str) -> None:
    """Replace the worktree. Whatever the old one had and `held` lacks is salvaged."""
    site.retire(task, config, merged=held.newest)
    site.repo.git("update-ref", site.work_ref(task), held.commit)
    if held.snapshot:
        site.worktree(task, config, tip=tip).private.restore(held.snapshot, tip)
