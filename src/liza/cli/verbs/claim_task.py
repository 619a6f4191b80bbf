import click

from liza.cli import by_hand
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, verb
from liza.operations.task import claims


@verb("claim-task", Section.STEER)
@click.argument("task_id")
@click.argument("agent_id", required=False)
def command(call: Call, task_id: str, agent_id: str | None) -> Reply:
    """Do a task, or its review, by hand. Your work passes the same gates and review as an agent's."""
    workspace = call.workspace
    turn = claims.claim_by_hand(workspace, task_id, agent_id)
    task = workspace.board.task(task_id)
    lines = [f"{task_id} is yours, as {turn.agent}, until you submit or `{call.liza} release-claim {task_id}`."]
    lines += by_hand.brief(task)
    if turn.type == "reviewer":
        lines.append(f"  look:  git diff {task.base_commit:.12} {task.review_commit:.12}")
        lines.append(f"  next:  {call.liza} submit-verdict {task_id} APPROVED (or REJECTED --reason WHY)")
    else:
        lines += by_hand.open_worktree(workspace, turn)
        lines.append(f"  next: commit in {call.goal.worktree(task_id)}, then {call.liza} submit-for-review {task_id}")
    return task_reply(call, task, "\n".join(lines), agent_id=turn.agent, worktree=call.goal.worktree(task_id))
