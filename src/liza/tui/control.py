"""Running `liza` commands for the dashboard's keys, so that a key and its command can never differ."""

import asyncio
import subprocess

from liza.operations.workspace import Workspace
from liza.supervisor import detach
from liza.util.refusal import Refusal

_OUTPUT_SHOWN = 1500  # Characters from the end of a failed process's output.


async def command(workspace: Workspace, *arguments: str) -> str:
    """The first line of its reply."""
    done = await asyncio.to_thread(
        subprocess.run,
        detach.command_line(workspace, arguments),
        cwd=workspace.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    if done.returncode:
        raise _refusal(workspace, done.stderr)
    return done.stdout.partition("\n")[0]


async def background(workspace: Workspace, *arguments: str) -> None:
    """Start a process that outlives the dashboard. Returns when it ends, and refuses if it failed."""
    log = workspace.state / detach.LOG
    start = log.stat().st_size if log.exists() else 0
    child = detach.start(workspace, arguments)
    while child.poll() is None:
        await asyncio.sleep(0.2)
    if child.returncode in (1, 2):
        raise _refusal(workspace, log.read_bytes()[start:].decode(errors="replace")[-_OUTPUT_SHOWN:])


def _refusal(workspace: Workspace, output: str) -> Refusal:
    message, _, remedy = output.rpartition("error: ")[2].strip().partition("\n  next: ")
    return Refusal(message, remedy=remedy or f"see {workspace.paths.state_file(detach.LOG)}.")
