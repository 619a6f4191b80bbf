"""Calling `notify_cmd` when the goal is complete or needs a human."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from liza.board import records
from liza.model.goal import Need, Progress
from liza.operations.goal import sprints
from liza.operations.workspace import Workspace
from liza.reports import goal_status
from liza.util.text import one_line, printable

_PATIENCE = 30
_COMPLETE = "complete"
_OWN_DOING = ("paused", "stopped", "by-hand")
_MAX_MESSAGE = 4000


def unsent_needs(workspace: Workspace) -> list[Need]:
    """What the human has not been told. Something that was settled and comes back is news again."""
    board = workspace.board
    if not board.config.notify_cmd or sprints.auto_resumes(workspace):
        return []
    liza = workspace.paths.liza
    with board.transaction():
        if sprints.has_transition_due(workspace):
            return []
        if board.goal.status is Progress.COMPLETED:
            current = [Need(_COMPLETE, f"The goal is complete: {one_line(board.goal.title)}", f"{liza} ship")]
        else:
            current = [need for need in goal_status.needs(workspace) if need.kind not in _OWN_DOING]
        told = records.NOTIFIED.get(board) or []
        records.NOTIFIED.put(board, current)
    return [need for need in current if need not in told]


async def send(workspace: Workspace, needs: Sequence[Need]) -> None:
    if not (command := workspace.board.config.notify_cmd):
        return
    text = printable("\n".join(f"{need.message}\nNext: {need.remedy}" for need in needs))[:_MAX_MESSAGE]
    event = _COMPLETE if needs[0].kind == _COMPLETE else "needs-human"
    if failure := await _run(command, workspace.root, {"LIZA_EVENT": event, "LIZA_MESSAGE": text}, f"{text}\n"):
        workspace.board.alert(f"notify:{command}", "NOTIFY FAILED", f"notify_cmd {one_line(failure, 300)}")


async def _run(command: str, folder: Path, variables: dict[str, str], stdin: str) -> str | None:
    """How it failed, if it did."""
    with tempfile.TemporaryFile() as output:  # Not a pipe, which a child left in the background would hold open.
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=asyncio.subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            await asyncio.wait_for(process.communicate(stdin.encode()), _PATIENCE)
        except TimeoutError:
            return f"was ended after {_PATIENCE} s."
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        output.seek(0)
        said = output.read(_MAX_MESSAGE).decode(errors="replace")
    return f"exited with {process.returncode}. {said}" if process.returncode else None
