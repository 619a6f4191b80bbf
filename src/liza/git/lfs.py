"""Content that Git LFS keeps beside git's objects, and that a fetch therefore leaves behind.

A private repository reads the user's store by itself, since Git LFS follows git's alternates.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from liza.git.repo import Repo
from liza.util import files

_OBJECT_NAME = re.compile(r"[0-9a-f]{64}")
_CHUNK = 1 << 20


def _store(git_dir: Path, repo: Repo) -> Path:
    return git_dir / (repo.settings.get("lfs.storage") or "lfs") / "objects"


def has_store(repo: Repo) -> bool:
    return _store(repo.git_dir, repo).is_dir()


def object_path(repo: Repo, name: str) -> Path:
    return _store(repo.git_dir, repo) / name[:2] / name[2:4] / name


def lacks(repo: Repo, name: str) -> bool:
    return bool(_OBJECT_NAME.fullmatch(name)) and not object_path(repo, name).exists()


def copy_new_objects(git_dir: Path, repo: Repo) -> None:
    """Give the user's store what only this private git folder has."""
    for path in _store(git_dir, repo).glob("*/*/*"):
        if lacks(repo, path.name) and path.is_file():
            with path.open("rb") as original:
                add_if_intact(repo, path.name, iter(partial(original.read, _CHUNK), b""))


def add_if_intact(repo: Repo, name: str, chunks: Iterable[bytes]) -> None:
    """An agent may have written it, so only content that has the digest in its name is taken."""
    target = object_path(repo, name)
    files.make_folder(target.parent)
    draft = target.with_name(f"draft-{os.urandom(4).hex()}")
    digest = hashlib.sha256()
    try:
        with draft.open("wb") as copy:
            for chunk in chunks:
                digest.update(chunk)
                copy.write(chunk)
        if digest.hexdigest() == name:
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
