"""Writing, locking and clearing away files, safely beside other processes."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

TMP = Path("/tmp")  # Whatever TMPDIR says, because a socket's path is limited to about 100 bytes.
_LONGEST_LOOK = 5.0  # In seconds. Only a suspended process takes so long.
_SCRATCH_MARK = ".liza-scratch"


def make_folder(folder: Path) -> None:
    """With its parents, but never a project's own folder: a run would bring back one that was moved from under it."""
    if folder.is_dir():
        return
    if folder.name not in (".liza", ".git", ".worktrees") or folder.parent == Path.home():
        make_folder(folder.parent)
    folder.mkdir(exist_ok=True)


def text_or_nothing(path: Path) -> str:
    """For what another program wrote, or did not."""
    return path.read_text(errors="replace") if path.is_file() else ""


def replace(path: Path, text: str) -> None:
    replace_bytes(path, text.encode())


def replace_bytes(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """A reader sees the old content or the new, never a part."""
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock that the kernel frees if we die. Without `wait`, yields whether it was free."""
    make_folder(path.parent)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            held = False
        yield held


@contextmanager
def owned(path: Path) -> Iterator[bool]:
    """Hold a lock that others watch with `is_owned`. Yields False if it has an owner; a watcher is waited for."""
    give_up = time.monotonic() + _LONGEST_LOOK
    while True:
        with locked(path, wait=False) as held:
            if held or is_owned(path) or time.monotonic() > give_up:
                yield held
                return
        time.sleep(0.001)


def is_owned(path: Path) -> bool:
    """The lock that this takes is shared, so neither another watcher nor `owned` mistakes it for an owner's."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


def remove(path: Path) -> None:
    """A file, or as much of a folder as can be removed. Build tools leave read-only folders."""
    import shutil

    if path.is_symlink() or path.is_file():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)
    for parent, names, _ in os.walk(path):
        for folder in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def size_on_disk(*folders: Path) -> int:
    """In bytes. A file with several names counts once, and not at all if one of them is elsewhere."""
    found: dict[tuple[int, int], list[os.stat_result]] = {}
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(OSError):
                    stat = os.lstat(f"{parent}/{name}")
                    found.setdefault((stat.st_dev, stat.st_ino), []).append(stat)
    return sum(links[0].st_blocks * 512 for links in found.values() if len(links) >= links[0].st_nlink)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. If we are killed, the next process that wants one removes it."""
    import tempfile  # Most commands never get here.

    _sweep_scratch()
    with tempfile.TemporaryDirectory(prefix="liza-", dir=TMP, ignore_cleanup_errors=True) as name, _holding(name):
        Path(name, _SCRATCH_MARK).touch()  # Only now, because a marked folder that nobody holds is swept.
        yield Path(name)


@cache
def _sweep_scratch() -> None:
    for folder in TMP.glob("liza-*"):
        with suppress(OSError):
            if (folder / _SCRATCH_MARK).lstat().st_uid == os.getuid():
                with _holding(folder, fcntl.LOCK_NB):
                    remove(folder)


@contextmanager
def _holding(folder: Path | str, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
