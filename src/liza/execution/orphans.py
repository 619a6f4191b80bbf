"""Ending processes that we started and whose keeper was itself killed. They are known by a variable they inherit."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

VARIABLE = "LIZA_STARTED_BY"


def started(process: psutil.Process) -> float:
    """Since boot, because the wall-clock start of a process shifts when the clock is set."""
    return round(process.create_time() - psutil.boot_time(), 2)


def is_gone(pid: int, start: float) -> bool:
    """A later process with the same pid does not count."""
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE or abs(started(process) - start) > 0.5
    except psutil.Error:
        return True


def new_mark(cwd: Path) -> str:
    return f"{os.getpid()}:{_own_start()}:{os.urandom(4).hex()}:{cwd}"


@cache
def _own_start() -> float:
    return started(psutil.Process())


def end_marked(mark: str) -> None:
    _end(lambda found: found == mark)


def end_orphans(folder: Path) -> None:
    """Those that a supervisor that is now dead started in a checkout under this folder."""

    def orphaned(mark: str) -> bool:
        pid, start, _, cwd = mark.split(":", 3)
        return Path(cwd).is_relative_to(folder) and is_gone(int(pid), float(start))

    _end(orphaned)


def _end(ours: Callable[[str], bool]) -> None:
    for _ in range(20):  # They may be forking.
        ended = False
        for process in psutil.process_iter():
            with suppress(psutil.Error, ValueError):
                if (mark := process.environ().get(VARIABLE)) and ours(mark):
                    process.kill()
                    ended = True
        if not ended:
            return
