import click

from liza.commands import dropped_task
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, verb
from liza.operations.task import tasks


@verb("cancel-task", Section.STEER)
@click.argument("task_id")
@click.argument("reason", type=TEXT)
def command(call: Call, task_id: str, reason: str) -> Reply:
    """Abandon a task: its turn ends and its work is saved."""
    task = tasks.cancel(call.workspace, call.caller, task_id, reason)
    return dropped_task.remove_worktree_and_reply(call, task)
