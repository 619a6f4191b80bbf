import click

from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.task import Task
from liza.reports import work_in_progress
from liza.reports.work_in_progress import Diff
from liza.views import shapes


@verb("diff", Section.WATCH)
@click.argument("task_id", required=False)
@click.option("--stat", is_flag=True, help="Only the files, with their counts of lines.")
def command(call: Call, task_id: str | None, stat: bool) -> Reply:
    """Show the work so far, with uncommitted and new files.

    Without TASK_ID: what has landed on the goal's branch, and then each open task that has begun.
    """
    workspace = call.workspace
    if task_id:
        task = workspace.board.task(task_id)
        diff = work_in_progress.of_task(workspace, task)
        return Reply(_task_shape(call, task, diff), _section(_heading(call, task), diff, stat))
    branch = workspace.board.config.integration_branch
    landed = work_in_progress.landed(workspace)
    open_tasks = work_in_progress.of_open_tasks(workspace)
    sections = [_section(f"Landed on {branch}", landed, stat)]
    sections += [_section(_heading(call, task), diff, stat) for task, diff in open_tasks]
    result = {
        "landed": {"branch": branch} | shapes.with_all_fields(landed),
        "tasks": [_task_shape(call, task, diff) for task, diff in open_tasks],
    }
    return Reply(result, "\n\n".join(sections))


def _task_shape(call: Call, task: Task, diff: Diff) -> shapes.Shape:
    return {"task_id": task.id, "status": call.workspace.pipeline.status(task)} | shapes.with_all_fields(diff)


def _heading(call: Call, task: Task) -> str:
    return f"{task.id} ({call.workspace.pipeline.status(task)}): {task.headline}"


def _section(heading: str, diff: Diff, only_stat: bool) -> str:
    return f"== {heading}\n{diff.text(only_stat=only_stat)}"
