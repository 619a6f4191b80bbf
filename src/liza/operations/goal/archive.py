"""Putting a goal's files away, and taking an archived goal out again."""

import shutil
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from liza.board.board import Board
from liza.gates import evidence_limit
from liza.git.goal_paths import BOARD, GoalPaths
from liza.git.repo import Repo
from liza.operations import board_backup
from liza.operations.workspace import PIPELINE, Workspace
from liza.util import files

_OF_ONE_GOAL = (
    *("state.yaml", "log.yaml", "alerts.log", "sprint_summary.md", "circuit_breaker_report.md", PIPELINE),
    *("pull_request.md", "report.html", "agent-outputs", "agent-prompts", "revisions", "evidence"),
    *(BOARD, f"{BOARD}-wal", f"{BOARD}-shm"),
)


def archive_unnamed_goal(root: Path) -> None:
    """To make room for the next. Its id becomes its name."""
    earlier = Workspace(root)
    goal = earlier.board.goal
    earlier.board.close()
    if earlier.repo.resolve(goal.tip):
        Repo(root, goal.id).kept.add(goal.tip)  # The integration branch may now leave it behind.
    move_files(earlier.paths, earlier.state / "archive" / goal.id, "archive/sprint-*.yaml")


def move_files(paths: GoalPaths, folder: Path, *also: str) -> None:
    board_backup.forget(paths)
    evidence_limit.drop_results(paths.state / "evidence")
    folder.mkdir(parents=True, exist_ok=True)
    for pattern in (*also, *_OF_ONE_GOAL):
        for path in list(paths.state.glob(pattern)):
            if path not in folder.parents:
                shutil.move(path, folder / path.name)


def reopen(root: Path, folder: Path) -> GoalPaths:
    """Make a named goal of an archived one. It gets a branch of its own, since later goals have taken its old one."""
    repo = Repo(root, folder.name)
    paths = repo.paths
    with files.locked(GoalPaths(root).state / "init.lock"):
        if paths.board.exists():  # Another process was quicker.
            return paths
        with closing(Board(folder / BOARD)) as board:
            tip = board.goal.tip
            if repo.resolve(tip) and not repo.branch_tip(paths.own_branch):
                repo.move_branch(paths.own_branch, tip, old=None)
            board.set(replace(board.config, integration_branch=paths.own_branch))
        for view in ("state.yaml", "revisions"):  # They show the old branch, and are written again.
            files.remove(folder / view)
        paths.state.parent.mkdir(exist_ok=True)
        folder.rename(paths.state)
    return paths
