import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, changed_by_option, verb
from liza.operations.task import claims, steering


@verb("release-claim", Section.STEER)
@click.argument("task_id")
@click.option(
    "--role", type=click.Choice(["doer", "reviewer", "both"]), default="both", help="Only a claim of this kind."
)
@click.option("--full", is_flag=True, help="The same as --role both.")
@click.option("--force", is_flag=True, help="Even from an agent that is alive; its turn ends.")
@click.option("--reason", type=TEXT, default="released by hand", help="Why, for the log.")
@changed_by_option
def command(call: Call, task_id: str, role: str, full: bool, force: bool, reason: str, changed_by: str) -> Reply:
    """Free a task for the next agent. Its work stays in its worktree."""
    workspace = call.workspace
    board = workspace.board
    by_hand = steering.doers_claim_by_hand(board, board.task(task_id))
    if by_hand and (full or role != "reviewer"):
        steering.give(workspace, task_id, "", changed_by, reason)
        return task_reply(
            call, board.task(task_id), f"{by_hand.agent} no longer holds {task_id}.", released=by_hand.agent
        )
    with board.transaction():
        held = board.task(task_id).turn
        turn = board.turn(held) if held else None
        if turn is None or not (full or role in ("both", turn.type)):
            holder = f"{turn.agent}, a {turn.type}, holds {task_id}" if turn else f"Nobody holds {task_id}"
            return task_reply(call, board.task(task_id), f"{holder}; nothing was changed.", released=None)
        claims.release_dead_holders(workspace, task_id)
        if board.task(task_id).turn:
            claims.release(workspace, turn, changed_by, reason, force=force)
        return task_reply(call, board.task(task_id), f"{turn.agent} no longer holds {task_id}.", released=turn.agent)
