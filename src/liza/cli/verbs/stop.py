import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.model.config import Mode
from liza.operations.goal import checkpoints


@verb("stop", Section.STEER)
@click.option("--reason", default="", help="Why; `liza status` shows it.")
@changed_by_option
def command(call: Call, reason: str, changed_by: str) -> Reply:
    """End all turns and supervisors, keeping the work."""
    checkpoints.change_mode(call.workspace.board, Mode.STOPPED, changed_by, reason)
    return Reply({"mode": Mode.STOPPED}, f"STOPPED. Agents exit, and their work is kept.\n  next: {call.liza} start")
