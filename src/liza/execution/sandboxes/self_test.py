"""A back end proves that it confines before anything is trusted to it."""

import socket
import subprocess
import sys
from pathlib import Path

from liza.execution.sandboxes import policy
from liza.execution.sandboxes.base import Policy, Sandbox, Unavailable
from liza.util.files import scratch_folder

_TIMEOUT = 60
_PROBE = str(Path(__file__).with_name("self_test_probe.py"))
_EXPECTED = {  # What the probe tries, whether that must work, and what it means if it goes otherwise.
    "write-inside": (True, "a file could not be made and moved in the worktree"),
    "read-outside": (True, "a file outside the worktree could not be read"),
    "write-outside": (False, "a write outside the worktree was let through"),
    "read-hidden": (False, "a hidden file could be read"),
    "call-socket": (True, "the turn's socket could not be reached"),
}


def error_of(sandbox: Sandbox, *, network: bool) -> str | None:
    """None if it passes. A full disk raises, since that is no reason to go on without a sandbox."""
    with scratch_folder() as scratch, socket.socket(socket.AF_UNIX) as listener:
        folder = scratch.resolve()
        (folder / "worktree/inner").mkdir(parents=True)
        (folder / "hidden").mkdir()
        for name in ("outside", "hidden/key"):
            (folder / name).touch()
        listener.bind(str(folder / "worktree/socket"))
        listener.listen()
        rules = Policy(
            access={folder: "read", folder / "worktree": "write", folder / "hidden": "none"},
            needed_in_tmp=policy.needed_in_tmp(),
            network=network,
        )
        try:
            command = [*sandbox.prefix(rules), sys.executable, "-IS", _PROBE, *_EXPECTED]
            done = subprocess.run(
                command, cwd=folder, input="", capture_output=True, text=True, errors="replace", timeout=_TIMEOUT
            )
        except (Unavailable, OSError) as error:
            return str(error)
        except subprocess.TimeoutExpired:
            return f"it did not finish in {_TIMEOUT} s"
    if done.returncode:
        said = done.stderr.strip().splitlines()
        return said[-1] if said else f"it exited with {done.returncode}"
    worked = done.stdout.split()
    faults = [fault for attempt, (must_work, fault) in _EXPECTED.items() if (attempt in worked) != must_work]
    return ", and ".join(faults) or None
