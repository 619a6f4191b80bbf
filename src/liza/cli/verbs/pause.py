import click

from liza.cli import by_hand
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.model.config import Mode
from liza.operations.goal import checkpoints
from liza.operations.task import claims


@verb("pause", Section.STEER)
@click.option("--now", is_flag=True, help="End the running turns too. Their work is kept, at no cost to their tasks.")
@click.option("--reason", default="", help="Why; `liza status` shows it.")
@changed_by_option
def command(call: Call, now: bool, reason: str, changed_by: str) -> Reply:
    """Start no new turn and merge nothing, until you resume."""
    board = call.workspace.board
    with board.transaction():
        checkpoints.change_mode(board, Mode.PAUSED, changed_by, reason)
        interrupted = claims.interrupt_all(board) if now else []
    ended = [turn.agent for turn in by_hand.await_ends(call, interrupted)]
    if not now:
        text = "PAUSED. Turns in progress finish."
    elif ended:
        text = f"PAUSED. Ended, with the work kept: {', '.join(ended)}."
    else:
        text = "PAUSED." if interrupted else "PAUSED. No turn was running."
    return Reply({"mode": Mode.PAUSED, "interrupted": ended}, f"{text}\n  next: {call.liza} resume")
