"""Taking a goal out of its project."""

import shutil
from contextlib import suppress
from pathlib import Path

from liza.checkouts.manager import CheckoutManager
from liza.git.goal_paths import NAMED_GOALS, GoalPaths
from liza.git.repo import Repo
from liza.model.config import Config
from liza.model.goal import Goal
from liza.operations.agent import seats
from liza.operations.goal import archive, catalog, goals
from liza.operations.workspace import Workspace, has_goal
from liza.util import files
from liza.util.refusal import Refusal

_KEPT_WITH_IT = ("archive", "*.log", "report.html", "state.yaml.rejected-*")
_LOCKS = ("init.lock", "leader.lock", "views.lock", "review.lock", "branch.lock", "base.lock")


def require_idle_goal(paths: GoalPaths) -> tuple[Goal, Config]:
    workspace = Workspace(paths.root, paths.name)
    board = workspace.board
    seats.release_dead(workspace)
    if workspace.is_supervised() or board.seats() or any(turn.owner for turn in board.live_turns()):
        raise Refusal(
            "Agents are still running here.", remedy=f"`{paths.liza} stop`, and clean up once they have left."
        )
    found = board.goal, board.config
    board.close()
    return found


def clear(repo: Repo) -> tuple[Path | None, list[str]]:
    """Returns where the board went, and the refs that hold unmerged work. What pairing keeps here stays."""
    checkouts, paths = CheckoutManager(repo), repo.paths
    goal, config = require_idle_goal(paths) if has_goal(repo.root, paths.name) else (None, Config())
    saved = goals.remove_all_worktrees(repo, config, repo.branch_tip(config.integration_branch))
    moved_to = None
    if goal:
        moved_to = checkouts.folder.parents[1] / "archive" / f"{repo.root.name}-{goal.id}"
        _release_archived_goals(repo)
        # All that is in a named goal's folder is its own.
        archive.move_files(paths, moved_to, *(("*",) if paths.name else _KEPT_WITH_IT))
    for name in _LOCKS:
        (paths.state / name).unlink(missing_ok=True)
    if not catalog.present(repo.root):
        _remove_shared_checkouts(checkouts)
    _remove_empty_folders(paths)
    return moved_to, saved


def _remove_empty_folders(paths: GoalPaths) -> None:
    unnamed = GoalPaths(paths.root)
    folders = [paths.links, paths.state, paths.board_backup.parent] if paths.name else []
    folders.append(paths.root / NAMED_GOALS)
    if not unnamed.board.exists():  # Without its links' folder, that goal would seem to have met `git clean`.
        folders += [unnamed.links, unnamed.state]
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _release_archived_goals(repo: Repo) -> None:
    """They leave the project with the unnamed goal."""
    if not repo.paths.name:
        for name in catalog.archived(repo.root):
            Repo(repo.root, name).kept.release()


def _remove_shared_checkouts(checkouts: CheckoutManager) -> None:
    files.remove(checkouts.store.folder)
    if not any(path.is_dir() for path in checkouts.folder.glob("*/*") if path.parent != checkouts.pool.folder):
        shutil.rmtree(checkouts.folder, ignore_errors=True)
