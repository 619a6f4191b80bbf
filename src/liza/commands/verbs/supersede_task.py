import click

from liza.commands import dropped_task
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, split_commas, verb
from liza.operations.task import tasks


@verb("supersede-task", Section.STEER)
@click.argument("task_id")
@click.argument("successors", default="", metavar="[NEW,NEW]")
@click.option("--reason", required=True, type=TEXT, help="Why, for the task's history.")
@click.option("--changed", type=TEXT, help="What the new tasks do differently.")
@click.option(
    "--recoverability-command", type=TEXT, help="A command that shows where the work is. It is only recorded."
)
def command(call: Call, task_id: str, successors: str, reason: str, **notes: str | None) -> Reply:
    """Replace a task with others, or with none if it was done elsewhere."""
    task = tasks.supersede(call.workspace, call.caller, task_id, split_commas(successors), reason, **notes)
    return dropped_task.remove_worktree_and_reply(call, task)
