import click

from liza.cli import by_hand
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.operations.task import steering


@verb("give", Section.STEER)
@click.argument("task_id")
@click.argument("text", required=False)
@changed_by_option
def command(call: Call, task_id: str, text: str | None, changed_by: str) -> Reply:
    """Give a task that you took back to an agent, which is shown what you changed.

    Nothing is committed or removed. TEXT is a message to go with it.
    """
    workspace = by_hand.workspace_to_steer(call)
    message = by_hand.note_text(text.encode(errors="replace")) if text else ""
    changes = steering.give(workspace, task_id, message, changed_by, "given back to the agents")
    task = workspace.board.task(task_id)
    opening = f"{task_id} goes back to a {workspace.pipeline.pair(task.role_pair).doer}"
    if changes is None:
        lines = [f"{opening}. Git cannot tell what you changed, so the agent is told to look."]
    elif changes.stat:
        lines = [f"{opening}, with what you changed.", changes.stat, *by_hand.uncommitted_line(changes.uncommitted)]
    else:
        lines = [f"{opening}. You changed no file."]
    lines += by_hand.step_to_go_on(workspace)
    return task_reply(
        call,
        task,
        "\n".join(lines),
        stat=changes.stat if changes else None,
        uncommitted=changes.uncommitted if changes else None,
    )
