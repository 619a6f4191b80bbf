"""A human lets one task change what the project protects."""

from collections.abc import Sequence

from msgspec.structs import replace

from liza.board import events
from liza.model import lifecycle
from liza.model.config import path_matcher
from liza.model.task import LIVE, Task
from liza.operations.workspace import Caller, Workspace


def add(workspace: Workspace, caller: Caller, task_id: str, paths: Sequence[str]) -> Task:
    assert caller.human  # Turns have no command that leads here.
    path_matcher(paths)
    board = workspace.board
    with board.transaction():
        task = board.task(task_id)
        lifecycle.require(task, LIVE, "given a protected path")
        new = [path for path in dict.fromkeys(paths) if path not in task.opened_paths]
        if not new:
            return task
        message = f"This task may change {', '.join(new)}, although the project protects it."
        note = f"{caller.name}: {message}"
        opened = replace(task, opened_paths=(*task.opened_paths, *new))
        opened = replace(opened, answers=(*task.answers, note), decisions=(*task.decisions, note))
        return board.save(opened, events.HumanNote(message=message), caller.name)
