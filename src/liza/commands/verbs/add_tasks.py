import click

from liza.commands import task_lists
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.operations.task import tasks
from liza.util.text import one_line, plural


@verb("add-tasks", Section.STEER)
@click.option("--tasks-file", required=True, metavar="FILE", help="A JSON array of {id, desc, done, ...}, or -.")
def command(call: Call, tasks_file: str) -> Reply:
    """Add several tasks, all or none."""
    wanted = task_lists.read(call, tasks_file, list[tasks.NewTask])
    task_lists.require_unmasked(call, [command for task in wanted for command in task.validation])
    ids = [task.id for task in tasks.add(call.workspace, call.caller, wanted)]
    return Reply({"task_ids": ids}, f"Added {plural(len(ids), 'task')}: {one_line(', '.join(ids), 200)}")
