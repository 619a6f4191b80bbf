import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.landing import human_commits
from liza.model.goal import Progress


@verb("sync", Section.STEER)
@click.argument("ref", required=False)
@changed_by_option
def command(call: Call, ref: str | None, changed_by: str) -> Reply:
    """Merge your branch, or REF, into the integration branch. A conflict becomes a task."""
    workspace = call.workspace
    board, ref = workspace.board, ref or workspace.repo.current_branch() or "HEAD"
    before, name = board.goal.tip, board.config.integration_branch
    task = human_commits.sync(workspace, ref, changed_by)
    tip = board.goal.tip
    if task:
        text = f"{ref} conflicts with {name}, which has not moved. The task {task.id} will resolve that."
        text += f"\n  next: {call.liza} run (or do it yourself: {call.liza} claim-task {task.id})"
    elif tip == before:
        text = f"{name} already has all of {ref}."
    else:
        text = f"{name} now has {ref}, and is at {tip:.8}."
        if board.goal.status is Progress.COMPLETED:
            text += " It passed the merge check."
            text += f"\n  next: {call.liza} ship (or first `{call.liza} run`, for an integration scan of it)"
    return Reply({"commit": tip, "moved": not task and tip != before, "task_id": task and task.id}, text)
