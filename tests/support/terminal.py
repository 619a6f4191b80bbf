"""Running `liza` at a pseudo-terminal."""

import os
import pty
import subprocess
from contextlib import suppress

from support.project import LIZA


def at_terminal(project, *args, typed=""):
    """The exit code and all that was shown. A question beyond the typed answers meets the end of input."""
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode() + b"\x04")
    terminal = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([LIZA, *args], cwd=project.root, env=project.env, **terminal) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while part := os.read(ours, 65536):
                shown += part
    os.close(ours)
    return process.returncode, shown.decode()
