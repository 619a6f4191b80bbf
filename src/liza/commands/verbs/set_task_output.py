import click

from liza.commands import task_lists
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, agent_option, verb
from liza.model.task import Subtask
from liza.operations.task import work
from liza.util.text import plural


@verb("set-task-output", Section.AGENTS)
@click.argument("task_id")
@click.option("--output", required=True, metavar="FILE", help="A JSON array of {desc, done_when, scope, ...}, or -.")
@agent_option
def command(call: Call, task_id: str, output: str, agent_id: str | None) -> Reply:
    """List the tasks that should follow from yours."""
    entries = task_lists.read(call, output, list[Subtask])
    task_lists.require_unmasked(call, [command for entry in entries for command in entry.validation])
    task = work.set_output(call.workspace, call.turn_on(task_id, agent_id), task_id, entries)
    return task_reply(call, task, f"{task_id} now plans {plural(len(entries), 'task')}.", entries=len(entries))
