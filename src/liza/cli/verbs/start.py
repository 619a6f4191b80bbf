import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.model.config import Mode
from liza.operations.goal import checkpoints


@verb("start", Section.STEER)
@click.option("--reason", default="", help="Why, for the log.")
@changed_by_option
def command(call: Call, reason: str, changed_by: str) -> Reply:
    """Allow work again after a stop."""
    checkpoints.change_mode(call.workspace.board, Mode.RUNNING, changed_by, reason)
    return Reply({"mode": Mode.RUNNING}, f"RUNNING.\n  next: {call.liza} run")
