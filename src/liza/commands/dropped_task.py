"""The last step of each command that gives a task up."""

from liza.commands.call import Call, Reply, task_reply
from liza.model.task import Task
from liza.operations.health import recovery


def remove_worktree_and_reply(call: Call, task: Task) -> Reply:
    saved = recovery.remove_dropped_worktree(call.workspace, task.id)
    text = f"{task.id} is {call.workspace.pipeline.status(task)}."
    if saved:
        text += f" Its work is at {saved}."
    return task_reply(call, task, text, salvaged=saved)
