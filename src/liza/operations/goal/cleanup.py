"""Taking a goal out of its project."""

import shutil
from contextlib import suppress
from pathlib import Path

from liza.checkouts.manager import CheckoutManager
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.goal import Goal
from liza.operations.agent import seats
from liza.operations.goal import goals
from liza.operations.workspace import STATE, Workspace, has_goal
from liza.util import files
from liza.util.refusal import Refusal

_KEPT_WITH_IT = ("archive", "*.log", "report.html", "state.yaml.rejected-*")
_LOCKS = ("init.lock", "leader.lock", "views.lock", "review.lock", "branch.lock")


def require_idle_goal(root: Path) -> tuple[Goal, Config]:
    workspace = Workspace(root)
    board = workspace.board
    seats.release_dead(workspace)
    if workspace.is_supervised() or board.seats() or any(turn.owner for turn in board.live_turns()):
        raise Refusal("Agents are still running here.", remedy="`liza stop`, and clean up once they have left.")
    found = board.goal, board.config
    board.close()
    return found


def clear(repo: Repo) -> tuple[Path | None, list[str]]:
    """Returns where the board went, and the refs that hold unmerged work. What pairing keeps here stays."""
    checkouts, state = CheckoutManager(repo), repo.root / STATE
    goal, config = require_idle_goal(repo.root) if has_goal(repo.root) else (None, Config())
    saved = goals.remove_all_worktrees(repo, config, repo.branch_tip(config.integration_branch))
    archive = checkouts.folder.parents[1] / "archive" / f"{repo.root.name}-{goal.id}" if goal else None
    if archive:
        goals.move_away(state, archive, *_KEPT_WITH_IT)
    for name in _LOCKS:
        (state / name).unlink(missing_ok=True)
    files.remove(checkouts.store.folder)
    if not any(path.is_dir() for path in checkouts.folder.glob("*/*") if path.parent != checkouts.pool.folder):
        shutil.rmtree(checkouts.folder, ignore_errors=True)
    for folder in (checkouts.links, state):
        with suppress(OSError):
            folder.rmdir()
    return archive, saved
