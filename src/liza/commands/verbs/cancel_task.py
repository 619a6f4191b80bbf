import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, verb
from liza.operations.health import recovery
from liza.operations.task import tasks


@verb("cancel-task", Section.STEER)
@click.argument("task_id")
@click.argument("reason", type=TEXT)
def command(call: Call, task_id: str, reason: str) -> Reply:
    """Abandon a task: its turn ends and its work is saved."""
    task = tasks.cancel(call.workspace, call.caller, task_id, reason)
    saved = recovery.remove_dropped_worktree(call.workspace, task_id)
    text = f"{task_id} is ABANDONED."
    if saved:
        text += f" Its work is at {saved}."
    return task_reply(call, task, text, salvaged=saved)
