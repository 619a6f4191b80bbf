import click

from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, changed_by_option, verb
from liza.operations.health import recovery
from liza.reports import task_waits


@verb("recover-task", Section.STEER)
@click.argument("task_id")
@click.option("--force", is_flag=True, help="End a turn that is alive; or clear away what an unknown task left.")
@click.option("--fresh", is_flag=True, help="Save the work under a ref, and start again from the integration branch.")
@click.option("--reason", type=TEXT, default="recovered by hand", help="Why, for the log.")
@changed_by_option
def command(call: Call, task_id: str, force: bool, fresh: bool, reason: str, changed_by: str) -> Reply:
    """Free a task after a crash, and keep its work. Safe to repeat."""
    workspace = call.workspace
    done = recovery.task(workspace, task_id, changed_by, reason, force=force, fresh=fresh)
    task = workspace.board.find(task_id)
    lines = [f"{', '.join(done.released)} no longer holds {task_id}." if done.released else f"Nobody held {task_id}."]
    if done.damaged:
        lines.append(f"Its git folder was damaged, and is now at {done.damaged}. A new one has the same files.")
    if task and task.has_worktree:
        lines.append(f"The next doer carries on in {call.goal.worktree(task_id)}.")
    lines += [f"Its work is saved at {ref}." for ref in done.saved]
    lines += [f"It waits for {what}" for what in task_waits.describe(workspace, [task] if task else []).values()]
    status = task and workspace.pipeline.status(task)
    result = {"task_id": task_id, "status": status, "released": done.released, "salvaged": next(iter(done.saved), None)}
    return Reply(result | {"damaged": done.damaged}, "\n".join(lines))
