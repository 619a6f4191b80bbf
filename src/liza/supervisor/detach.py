"""Starting a supervisor that outlives its terminal."""

import subprocess
import sys
from collections.abc import Sequence

from liza.operations.workspace import Workspace

LIZA = (sys.executable, "-P", "-m", "liza")
LOG = "run.log"


def command_line(workspace: Workspace, arguments: Sequence[str]) -> list[str]:
    """A `liza` command on this very goal, whatever LIZA_GOAL says."""
    return [*LIZA, "-g", workspace.paths.label, *arguments]


def start(workspace: Workspace, arguments: Sequence[str]) -> "subprocess.Popen[bytes]":
    with (workspace.state / LOG).open("a") as log:
        return subprocess.Popen(
            command_line(workspace, arguments),
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
