import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, verb
from liza.operations.task import tasks


@verb("unblock-task", Section.STEER)
@click.argument("task_id")
@click.option("--reason", "--answer", required=True, type=TEXT, help="Your answer. The doer's next prompt has it.")
def command(call: Call, task_id: str, reason: str) -> Reply:
    """Answer a blocked task and put it back to work."""
    return task_reply(
        call, tasks.unblock(call.workspace, call.caller, task_id, reason), f"{task_id} can be claimed again."
    )
