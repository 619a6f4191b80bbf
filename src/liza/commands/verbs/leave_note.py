import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, agent_option, verb
from liza.operations.task import notes


@verb("leave-note", Section.AGENTS, operation=None)
@click.argument("task_id")
@click.option("--worked", multiple=True, type=TEXT, help="Something to do again.")
@click.option("--failed", multiple=True, type=TEXT, help="Something that went wrong.")
@click.option("--dead-end", multiple=True, type=TEXT, help="An approach that cannot work, and why.")
@agent_option
def command(
    call: Call,
    task_id: str,
    worked: tuple[str, ...],
    failed: tuple[str, ...],
    dead_end: tuple[str, ...],
    agent_id: str | None,
) -> Reply:
    """Tell the tasks that build on yours what you learned."""
    if not (worked or failed or dead_end):
        raise click.UsageError("Give --worked, --failed or --dead-end.", click.get_current_context())
    task = notes.leave(call.workspace.board, call.turn_on(task_id, agent_id), task_id, worked, failed, dead_end)
    return task_reply(call, task, f"Later turns on {task_id}, and the tasks that build on it, get your note.")
