import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, split_commas, verb
from liza.operations.task import tasks


@verb("retarget-dependency", Section.STEER)
@click.argument("task_id")
@click.argument("old")
@click.argument("new", default="", metavar="[NEW,NEW]")
@click.option("--reason", required=True, type=TEXT, help="Why, for the task's history.")
def command(call: Call, task_id: str, old: str, new: str, reason: str) -> Reply:
    """Replace one of a task's dependencies with others, or with none."""
    task = tasks.retarget(call.workspace, call.caller, task_id, old, split_commas(new), reason)
    return task_reply(
        call, task, f"{task_id} depends on: {', '.join(task.depends_on) or 'nothing'}.", depends_on=task.depends_on
    )
