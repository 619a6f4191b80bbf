"""Which folder under the home folder holds a project's checkouts, also after the project has moved.

The folder keeps its name, because installed packages hold absolute paths. The project records that name in its git
folder, and the folder records where the project is.
"""

import hashlib
import os
from itertools import count
from pathlib import Path

from liza.git.goal_paths import records_folder
from liza.git.repo import Repo
from liza.util import files

_OWNER = "project"


def all_checkouts() -> Path:
    return Path.home().resolve() / ".liza" / "checkouts"


def named_after(root: Path, attempt: int = 0) -> Path:
    digest = hashlib.sha256(os.fsencode(root) + b"\0" * attempt).hexdigest()[:10]
    return all_checkouts() / f"{root.name}-{digest}"


def find(repo: Repo) -> Path:
    folder = _recorded_folder(repo.root)
    owner = _owner(folder) if folder else None
    if folder and owner == repo.root:
        return folder
    # If the owner still records the folder, this project is a copy of it.
    if folder and owner and _recorded_folder(owner) != folder:
        _take_over(repo, folder)
        return folder
    candidates = (named_after(repo.root, attempt) for attempt in count())
    return next(candidate for candidate in candidates if _owner(candidate) in (None, repo.root))


def remember(root: Path, folder: Path) -> None:
    if _owner(folder) != root:
        files.replace(folder / _OWNER, str(root))
    if _recorded_folder(root) != folder:
        files.replace(records_folder(root) / "checkouts", folder.name)


def _take_over(repo: Repo, folder: Path) -> None:
    from liza.git import private  # It is slow to load, and `liza ls` comes through this file.

    for git_dir in folder.glob("*/*/.git"):
        private.link_to_project(git_dir, repo)
    remember(repo.root, folder)  # Last, so that after a kill all of it is done again.


def _recorded_folder(root: Path) -> Path | None:
    name = _read(records_folder(root) / "checkouts")
    return all_checkouts() / name if name else None


def _owner(folder: Path) -> Path | None:
    root = _read(folder / _OWNER)
    return Path(root) if root else None


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8")
    except (FileNotFoundError, NotADirectoryError):
        return ""
