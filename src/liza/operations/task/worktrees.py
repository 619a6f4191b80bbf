"""Clearing away the worktrees of finished tasks, with their work saved first."""

import time

from msgspec.structs import replace

from liza.board import events
from liza.checkouts.manager import CheckoutManager
from liza.model.config import Config
from liza.model.task import Task
from liza.operations.workspace import Workspace


def removable(workspace: Workspace) -> list[Task]:
    leftovers = workspace.board.finished_with_worktree()
    if not leftovers:
        return []
    in_use = {turn.task for turn in workspace.board.live_turns() if turn.type == "doer" and turn.owner}
    return [task for task in leftovers if task.id not in in_use]


def remove(workspace: Workspace, task_id: str) -> str | None:
    """Returns the ref that holds what was not merged."""
    board = workspace.board
    saved = workspace.checkouts.remove_worktree(task_id, board.config, merged=board.goal.tip)
    with board.transaction():
        board.save(replace(board.task(task_id), has_worktree=False), events.WorkSalvaged(ref=saved) if saved else None)
    return saved


def repair(checkouts: CheckoutManager, task_id: str, config: Config, base: str) -> str | None:
    """Give a worktree a new git folder if its own is damaged, and return where that one went."""
    checkout = checkouts.checkout(task_id, config)
    last_known = checkouts.repo.resolve(checkouts.work_ref(task_id)) or base
    aside = checkout.sibling_path(f"damaged-{time.time():.0f}")
    if checkout.path.exists() and checkout.private.repair(f"task/{task_id}", last_known, aside):
        return str(aside)
    return None
