import click

from liza.cli import running
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, changed_by_option, verb
from liza.landing import human_commits


@verb("replan", Section.STEER)
@click.argument("task_id", required=False)
@click.option("--reason", type=TEXT, help="What should be different. The planner reads it.")
@changed_by_option
def command(call: Call, task_id: str | None, reason: str | None, changed_by: str) -> Reply:
    """Have a plan made again, from your edits to it.

    They are taken from .worktrees/review (committed or not), from the integration branch, and, for the task's own
    documents, from the commits of your branch.
    """
    task, edits = human_commits.replan(call.workspace, task_id, changed_by, reason or "")
    text = running.replanned(task, edits) + ("" if call.workspace.is_supervised() else f"\n  next: {call.liza} run")
    return task_reply(call, task, text, replaces=task.supersedes[0], edited=edits)
