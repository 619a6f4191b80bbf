"""Keeping a turn from planting settings for its provider."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def placeholder_settings(settings: Iterable[Path]) -> Iterator[None]:
    """Stand blanks where a provider's settings do not exist yet, since only what exists can be made read-only.

    Removing one would lift its protection in other sandboxes too, so the last turn to end clears them all away.
    """
    record = Path.home() / ".liza" / "blank-settings"
    record.parent.mkdir(exist_ok=True)
    with record.open("a+", buffering=1, encoding="utf-8") as blanks:
        fcntl.flock(blanks, fcntl.LOCK_SH)
        for path in settings:
            if path.parent.is_dir() and not os.path.lexists(path):
                blanks.write(f"{path}\n")
                if path.suffix:
                    path.write_text(_blank(path))
                else:
                    path.mkdir(exist_ok=True)
        try:
            yield
        finally:
            with suppress(BlockingIOError):
                fcntl.flock(blanks, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in map(Path, record.read_text(encoding="utf-8").splitlines()):
                    with suppress(OSError, ValueError):  # The user has filled it meanwhile.
                        if not path.suffix:
                            path.rmdir()
                        elif not path.is_symlink() and path.read_text() == _blank(path):
                            path.unlink()
                blanks.truncate(0)


def _blank(path: Path) -> str:
    return "{}\n" if path.suffix.startswith(".json") else ""
