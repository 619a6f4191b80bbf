import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.operations.goal import checkpoints, plans
from liza.util.text import one_line, plural


@verb("proceed", Section.STEER)
@click.argument("task_id")
@click.argument("transition")
@changed_by_option
def command(call: Call, task_id: str, transition: str, changed_by: str) -> Reply:
    """Make the next tasks from one merged plan. `liza status` lists the open transitions."""
    made = [task.id for task in plans.proceed(call.workspace, task_id, transition, changed_by)]
    text = f"Made {plural(len(made), 'task')}: {one_line(', '.join(made), 600)}"
    if not checkpoints.running(call.workspace.board):
        text += f"\n  next: {call.liza} resume"
    return Reply({"task_id": task_id, "transition": transition, "children": made}, text)
