"""Runs of a project's commands overlap, until two have got in each other's way, as over a fixed port."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from liza.checkouts.checkout import Interrupted
from liza.util import files


@dataclass
class RunState:
    overlapped: bool = False  # Another run was under way at some moment of this one. Final once this one has ended.


class Overlap:
    def __init__(self, folder: Path, stop: threading.Event) -> None:
        self._folder = folder
        self._stop = stop
        self._forbidden = folder / "one-at-a-time"

    def forbid(self) -> None:
        self._forbidden.touch()

    @contextmanager
    def running(self, *, alone: bool) -> Iterator[RunState]:
        files.make_folder(self._folder)
        last_started = self._folder / "running.lock"
        token = os.urandom(8)
        with last_started.open("ab") as lock:
            # Runs enter one by one, or a stream of overlapping runs would keep out one that must be alone.
            with (self._folder / "starting.lock").open("ab") as entrance:
                self._wait_for(entrance, fcntl.LOCK_EX)
                state = RunState(overlapped=not _try_lock(lock, fcntl.LOCK_EX))
                if alone or self._forbidden.exists():
                    self._wait_for(lock, fcntl.LOCK_EX)
                    state.overlapped = False
                else:
                    self._wait_for(lock, fcntl.LOCK_SH)
                last_started.write_bytes(token)
            yield state
            state.overlapped |= last_started.read_bytes() != token

    def _wait_for(self, file: BinaryIO, mode: int) -> None:
        while not _try_lock(file, mode):
            if self._stop.wait(0.005):
                raise Interrupted


def _try_lock(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
