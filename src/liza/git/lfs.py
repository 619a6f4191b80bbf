"""Content that Git LFS keeps beside git's objects, and that a fetch therefore leaves behind.

A private repository reads the user's store by itself, since Git LFS follows git's alternates.
"""

import hashlib
import os
import re
from pathlib import Path

from liza.git.repo import Repo
from liza.util import files

_OBJECT_NAME = re.compile(r"[0-9a-f]{64}")
_CHUNK = 1 << 20


def copy_new_objects(git_dir: Path, repo: Repo) -> None:
    """Give the user's store what only this private git folder has."""
    storage = repo.settings.get("lfs.storage") or "lfs"
    for path in (git_dir / storage / "objects").glob("*/*/*"):
        name = path.name
        target = repo.git_dir / storage / "objects" / name[:2] / name[2:4] / name
        if _OBJECT_NAME.fullmatch(name) and path.is_file() and not target.exists():
            _copy_if_intact(path, target)


def _copy_if_intact(path: Path, target: Path) -> None:
    """An agent can write there, so only content that has the digest in its name is taken."""
    files.make_folder(target.parent)
    draft = target.with_name(f"draft-{os.urandom(4).hex()}")
    digest = hashlib.sha256()
    try:
        with path.open("rb") as original, draft.open("wb") as copy:
            while chunk := original.read(_CHUNK):
                digest.update(chunk)
                copy.write(chunk)
        if digest.hexdigest() == target.name:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
