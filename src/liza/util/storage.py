"""Telling a failed write of Liza's own from a failure of a task, which must not be charged for it."""

import errno
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from liza.util.refusal import Refusal

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EFBIG)
_PROBE_BYTES = 256 << 10
_CODE = "filesystem"


def write_failure_behind(error: BaseException, state: Path) -> Refusal | None:
    """Why the run must stop, if this error came from a disk or from our own folder `state`."""
    if isinstance(error, OSError):
        is_our_file = isinstance(error.filename, str | Path) and Path(error.filename).is_relative_to(state)
        is_wrong_name = error.errno in (errno.ENOENT, errno.ENAMETOOLONG)  # An agent may have chosen it.
        is_ours = error.errno in _DISK_ERRORS or (is_our_file and not is_wrong_name)
        return _stop(error) if is_ours else None
    if not isinstance(error, Refusal):
        return None
    if error.code == _CODE:
        return error
    git_names_a_disk_error = error.code == "git" and any(os.strerror(code) in error.complaint for code in _DISK_ERRORS)
    return _stop(error.message) if git_names_a_disk_error else None


def write_failure_in(folders: Iterable[Path]) -> Refusal | None:
    """Try a write in each. Agents, setup and tests fail on a full disk too, and their words cannot be trusted."""
    for folder in folders:
        existing = next(path for path in (folder, *folder.parents) if path.is_dir())
        try:
            with tempfile.TemporaryFile(dir=existing) as probe:
                probe.write(bytes(_PROBE_BYTES))
        except OSError as error:
            return _stop(f"{existing}: {error.strerror}")
    return None


def require_room(*folders: Path) -> None:
    if fault := write_failure_in(folders):
        raise fault


def _stop(cause: object) -> Refusal:
    return Refusal(
        f"The run stopped because Liza cannot write its files: {cause}. No task is charged for it.",
        remedy=lambda liza: f"free disk space or correct the permissions, then {liza} run",
        code=_CODE,
        details={"cause": str(cause)},
    )
