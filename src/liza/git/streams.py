"""Reading a file of a repository as bytes, a part at a time, so that its size does not matter."""

import subprocess
from collections.abc import Generator
from contextlib import closing

from liza.git.command import Git, GitError, environment


def blob_parts(git: Git, name: str, size: int) -> Generator[bytes, None, None]:
    """A name is an object's id, or `COMMIT:PATH`. Each part but the last has `size` bytes."""
    args = ("cat-file", "blob", name)
    with subprocess.Popen(
        ["git", *args],
        cwd=git.folder,
        env=environment() | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        assert child.stdout and child.stderr
        while part := child.stdout.read(size):
            yield part
        complaint = child.stderr.read().decode(errors="replace")
    if child.returncode:
        raise GitError(args, git.folder, complaint)


def blob_start(git: Git, name: str, size: int) -> bytes:
    with closing(blob_parts(git, name, size)) as parts:
        return next(parts, b"")
