"""Keeping `.liza/evidence/` within bounds. A result that is gone is only computed again."""

import os
import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

MAX_RUNS = 500
MAX_BYTES = 100 << 20
_IN_USE = 600  # Seconds after its last use in which a run stays, whatever the limits: a check may be reading it.
_TRIM_EVERY = 60
_OF_ONE_RUN = re.compile(r"[0-9a-f]{12}")  # Such a name has a tree's id or a key. The others are few and small.


def mark_used(path: Path) -> None:
    with suppress(FileNotFoundError):
        os.utime(path)


def trim_now_and_then(folder: Path) -> None:
    mark = folder / "trimmed"
    if not mark.exists() or abs(time.time() - mark.stat().st_mtime) > _TRIM_EVERY:
        mark.touch()
        trim(folder)


def trim(folder: Path) -> None:
    """Remove the runs that were used least recently."""
    runs: defaultdict[str, dict[Path, os.stat_result]] = defaultdict(dict)
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if _OF_ONE_RUN.search(path.name) and path.is_file():
                runs[path.stem][path] = path.stat()
    total_bytes = 0
    for count, run in enumerate(sorted(runs.values(), key=_last_use, reverse=True), start=1):
        total_bytes += sum(stat.st_size for stat in run.values())
        is_over_limit = count > MAX_RUNS or total_bytes > MAX_BYTES
        if is_over_limit and time.time() - _last_use(run) > _IN_USE:
            for path in run:
                path.unlink(missing_ok=True)


def _last_use(run: dict[Path, os.stat_result]) -> float:
    return max(stat.st_mtime for stat in run.values())


def drop_results(folder: Path) -> None:
    """For a goal that is put away: only the logs, which its board names, are of further use."""
    for path in folder.glob("*"):
        if path.is_file() and path.suffix != ".log":
            path.unlink()
