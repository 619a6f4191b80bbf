import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import TEXT, Section, verb
from liza.operations.task import opened_paths


@verb("open-path", Section.STEER)
@click.argument("task_id")
@click.argument("paths", type=TEXT, nargs=-1, required=True)
def command(call: Call, task_id: str, paths: tuple[str, ...]) -> Reply:
    """Let one task change protected paths.

    Each of PATHS is a file, a folder or a pattern, from the top of the repository.
    """
    task = opened_paths.add(call.workspace, call.caller, task_id, paths)
    text = f"{task_id} may change {', '.join(task.opened_paths)}."
    if task.blocked_reason:
        text += f"\n  next: {call.liza} unblock-task {task_id} --reason 'The path is open.'"
    return task_reply(call, task, text, opened_paths=task.opened_paths)
