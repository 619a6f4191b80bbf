"""Digests of a project's files, which staging, committing and running tests leave as they are."""

import hashlib
import os
import stat
import subprocess
from typing import NamedTuple

_PROSE = (b".md", b".rst", b".adoc")
_LEFTOVERS = ("__pycache__", ".*_cache", ".coverage", "*.egg-info", "node_modules", ".venv", ".liza", ".worktrees")
_LARGEST_READ = 1 << 20


class Digests(NamedTuple):
    everything: str
    code: str  # Without prose.


def of(root: str) -> Digests:
    contents = {}
    for entry in _listed(root, "--stage"):
        mode_and_id, _, path = entry.partition(b"\t")
        contents[path] = mode_and_id.split()[1]
    leftovers = [f"--exclude={pattern}" for pattern in _LEFTOVERS]
    for path in [*_listed(root, "--modified"), *_listed(root, "--others", "--exclude-standard", *leftovers)]:
        contents[path] = _content_id(os.path.join(os.fsencode(root), path))
    present = sorted((path, content) for path, content in contents.items() if content)
    code = [(path, content) for path, content in present if not path.lower().endswith(_PROSE)]
    return Digests(*(hashlib.sha256(repr(files).encode()).hexdigest() for files in (present, code)))


def head(root: str) -> str:
    """Empty before the first commit."""
    return _git(root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--").decode().strip()


def _content_id(path: bytes) -> bytes:
    """As git names a blob, so that it stays the same when the file is staged. Empty if there is no file."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    is_readable_file = stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK)
    if not is_readable_file or status.st_size > _LARGEST_READ:
        return b"%d %d" % (status.st_size, status.st_mtime_ns)
    with open(path, "rb") as file:
        content = file.read()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest().encode()


def _listed(root: str, *options: str) -> list[bytes]:
    return _git(root, "ls-files", "-z", *options).split(b"\0")[:-1]


def _git(root: str, *args: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return subprocess.run(["git", *args], cwd=root, env=environment, capture_output=True, check=True).stdout
