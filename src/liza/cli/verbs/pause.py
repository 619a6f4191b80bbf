import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.model.config import Mode
from liza.operations.goal import checkpoints


@verb("pause", Section.STEER)
@click.option("--reason", default="", help="Why; `liza status` shows it.")
@changed_by_option
def command(call: Call, reason: str, changed_by: str) -> Reply:
    """Start no new turn and merge nothing, until you resume."""
    checkpoints.change_mode(call.workspace.board, Mode.PAUSED, changed_by, reason)
    return Reply({"mode": Mode.PAUSED}, "PAUSED. Turns in progress finish.\n  next: liza resume")
