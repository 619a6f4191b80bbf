import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, agent_option, verb
from liza.operations.task import work


@verb("handoff", Section.AGENTS)
@click.argument("task_id")
@click.argument("summary", type=TEXT)
@click.argument("next_action", type=TEXT)
@agent_option
def command(call: Call, task_id: str, summary: str, next_action: str, agent_id: str | None) -> Reply:
    """Pass your task to a fresh conversation."""
    task = work.hand_off(call.workspace, call.turn_on(task_id, agent_id), task_id, summary, next_action)
    return task_reply(call, task, f"The next turn on {task_id} gets your note and the worktree. End your turn.")
