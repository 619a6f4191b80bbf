"""A second name for the board's files in the git folder, which `git clean` does not reach.

They are hard links, so they are never behind the board and cost no write. SQLite never opens them under that name.
"""

import os
from contextlib import suppress
from pathlib import Path

from liza.git.goal_paths import GoalPaths
from liza.util import files


def _with_log(database: Path) -> tuple[Path, Path]:
    """The newest changes are in the write-ahead log until the last process closes the board."""
    return database.with_name(f"{database.name}-wal"), database


def link(paths: GoalPaths) -> None:
    """Call this with the board open: SQLite makes a new log whenever nobody had it open."""
    try:
        for path, backup in zip(_with_log(paths.board), _with_log(paths.board_backup), strict=True):
            if not (backup.exists() and backup.samefile(path)):
                _replace_with_link(backup, path)
    except OSError:  # This file system has no hard links, or is full. Half a board must never be restored.
        with suppress(OSError):
            forget(paths)


def _replace_with_link(backup: Path, path: Path) -> None:
    backup.parent.mkdir(parents=True, exist_ok=True)
    draft = backup.with_name(f"draft-{os.urandom(4).hex()}")
    draft.hardlink_to(path)
    draft.replace(backup)
    draft.unlink(missing_ok=True)  # Renaming does nothing if another process has just made the same link.


def forget(paths: GoalPaths) -> None:
    for backup in reversed(_with_log(paths.board_backup)):
        backup.unlink(missing_ok=True)


def restore(paths: GoalPaths) -> bool:
    """Bring back a board that was deleted. One that was moved aside still has its other name, and stays there."""
    import shutil

    backup, board = paths.board_backup, paths.board
    if not backup.exists() or backup.stat().st_nlink > 1:
        return False
    with files.locked(backup.with_name("restore.lock")):
        if board.exists():
            return True
        board.parent.mkdir(parents=True, exist_ok=True)
        # Copies, so that a process which still has the deleted board open sees that it was replaced.
        for source, target in zip(_with_log(backup), _with_log(board), strict=True):
            draft = target.with_name(f"restored-{target.name}")
            shutil.copyfile(source, draft)
            draft.replace(target)
    return True
