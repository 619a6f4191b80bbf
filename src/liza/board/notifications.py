"""Telling every process on a board that it has changed, so that none has to poll.

A bell is a named pipe. They hang in the home folder, because a project may be on a file system that has none.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class Bells:
    def __init__(self, board: Path) -> None:
        self._folder = Path.home() / ".liza" / "bells"
        self._prefix = f"{board.parent.stat().st_ino}-"

    @contextmanager
    def hang(self) -> Iterator[int]:
        """A descriptor that is readable from each change until `silence`."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{self._prefix}{os.urandom(6).hex()}"
        os.mkfifo(draft := path.with_name(f".{path.name}"))
        bell = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
        draft.rename(path)  # Only now, because a bell that nobody holds is taken down.
        try:
            yield bell
        finally:
            path.unlink(missing_ok=True)
            os.close(bell)

    def ring(self) -> None:
        with suppress(OSError):
            for path in [self._folder / name for name in os.listdir(self._folder) if name.startswith(self._prefix)]:
                try:
                    bell = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
                except OSError as error:
                    if error.errno == errno.ENXIO:
                        path.unlink(missing_ok=True)
                    continue
                with suppress(OSError):  # It is full of rings that have not been heard yet.
                    os.write(bell, b"!")
                os.close(bell)


def silence(bell: int) -> None:
    with suppress(BlockingIOError):
        os.read(bell, 65536)
