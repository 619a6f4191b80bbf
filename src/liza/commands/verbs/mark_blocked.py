import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, agent_option, verb
from liza.operations.task import work


@verb("mark-blocked", Section.AGENTS)
@click.argument("task_id")
@click.option("--reason", required=True, type=TEXT, help="What stops you, and what you tried.")
@click.option("--questions", multiple=True, type=TEXT, help="A question whose answer would let you go on.")
@click.option("--for-human", is_flag=True, help="Only the owner can answer: a product decision, a key, outside access.")
@agent_option
def command(
    call: Call, task_id: str, reason: str, questions: tuple[str, ...], for_human: bool, agent_id: str | None
) -> Reply:
    """Say that you cannot go on without an answer."""
    turn = call.turn_on(task_id, agent_id)
    task = work.block(call.workspace, turn, task_id, reason, questions, asks_human=for_human)
    return task_reply(call, task, f"{task_id} is BLOCKED and its work is kept. End your turn.")
