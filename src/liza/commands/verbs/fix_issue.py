import click

from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, verb
from liza.model import commit_message, graph
from liza.model.anomaly import Discovery
from liza.model.task import LIVE
from liza.operations.health import observations
from liza.operations.task import tasks
from liza.util.refusal import Refusal


@verb("fix-issue", Section.STEER)
@click.argument("issue_id", metavar="ID")
def command(call: Call, issue_id: str) -> Reply:
    """Make a task of a known issue.

    `liza status` lists them. A goal that was complete is opened again.
    """
    workspace = call.workspace
    board = workspace.board
    with board.transaction():
        issue = observations.discovery(board, issue_id)
        earlier = issue.converted_to_task or ""
        if board.has(earlier) and board.task(earlier).stage in LIVE:
            raise Refusal(f"{earlier} is already there to fix {issue_id}.", remedy=f"{call.liza} run")
        task_id = graph.free_id(f"fix-{issue_id}", board.is_taken)
        [task] = tasks.add(workspace, call.caller, [_task_for(issue, task_id)])
        observations.settle_discovery(board, call.caller, issue_id, task_id)
    return task_reply(call, task, f"{task_id} will fix {issue_id}.\n  next: {call.liza} run")


def _task_for(issue: Discovery, task_id: str) -> tasks.NewTask:
    done = "It is put right, and a test shows that."
    if issue.recommendation:
        done += f" Whoever found it recommends: {issue.recommendation}"
    title = commit_message.title_of_fix(issue.description)
    return tasks.NewTask(id=task_id, title=title, desc=issue.description, done=done, validation=issue.commands)
