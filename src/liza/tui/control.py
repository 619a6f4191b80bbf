"""Running `liza` commands for the dashboard's keys, so that a key and its command can never differ."""

import asyncio
import json
import subprocess
from tempfile import NamedTemporaryFile

from liza.operations.workspace import Workspace
from liza.supervisor import detach
from liza.util.refusal import Refusal

_OUTPUT_SHOWN = 1500  # Characters from the end of a failed process's output.


async def command(workspace: Workspace, *arguments: str) -> str:
    """The first line of its reply."""
    with NamedTemporaryFile(prefix="liza-refusal-") as refusal:
        done = await asyncio.to_thread(
            subprocess.run,
            detach.command_line(workspace, ["--refusal-file", refusal.name, *arguments]),
            cwd=workspace.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        if done.returncode:
            raise _refusal(workspace, refusal.read(), done.stderr)
    return done.stdout.partition("\n")[0]


async def background(workspace: Workspace, *arguments: str) -> None:
    """Start a process that outlives the dashboard. Returns when it ends, and refuses if it failed."""
    log = workspace.state / detach.LOG
    start = log.stat().st_size if log.exists() else 0
    with NamedTemporaryFile(prefix="liza-refusal-") as refusal:
        child = detach.start(workspace, ["--refusal-file", refusal.name, *arguments])
        while child.poll() is None:
            await asyncio.sleep(0.2)
        if child.returncode in (1, 2):
            raise _refusal(workspace, refusal.read(), log.read_bytes()[start:].decode(errors="replace"))


def _refusal(workspace: Workspace, reply: bytes, output: str) -> Refusal:
    """`reply` is a refusal's JSON. A process that failed in another way left none, and its output is shown."""
    if not reply:
        return Refusal(output[-_OUTPUT_SHOWN:].strip(), remedy=f"see {workspace.paths.state_file(detach.LOG)}.")
    error = json.loads(reply)["error"]
    return Refusal(error["message"], remedy=error["remedy"], code=error["code"])
