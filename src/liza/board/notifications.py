"""Telling every process on a board that it has changed, so that none has to poll.

Each subscriber holds a named pipe. The pipes are in the home folder, because a project may be on a file system that
cannot have one.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PIPES = ".liza/bells"  # Processes of released versions look here too.


class ChangeNotifier:
    def __init__(self, board: Path) -> None:
        self._folder = Path.home() / _PIPES
        self._prefix = f"{board.parent.stat().st_ino}-"

    @contextmanager
    def subscribe(self) -> Iterator[int]:
        """A descriptor that is readable from each change until `drain`."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / f"{self._prefix}{os.urandom(6).hex()}"
        draft = path.with_name(f".{path.name}")
        os.mkfifo(draft)
        pipe = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
        draft.rename(path)  # Only now, because `notify` removes a pipe that nobody holds.
        try:
            yield pipe
        finally:
            path.unlink(missing_ok=True)
            os.close(pipe)

    def notify(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._folder):
                if name.startswith(self._prefix):
                    _wake_subscriber(self._folder / name)


def _wake_subscriber(path: Path) -> None:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # Its process has died.
            path.unlink(missing_ok=True)
        return
    with suppress(OSError):  # It is full of notices that have not been read yet.
        os.write(pipe, b"!")
    os.close(pipe)


def drain(pipe: int) -> None:
    with suppress(BlockingIOError):
        os.read(pipe, 65536)
