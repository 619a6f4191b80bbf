import click

from liza.checkouts.checkout import SetupFailed
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, verb
from liza.model import review
from liza.model.task import Task
from liza.operations.task import claims


@verb("claim-task", Section.STEER)
@click.argument("task_id")
@click.argument("agent_id", required=False)
def command(call: Call, task_id: str, agent_id: str | None) -> Reply:
    """Do a task, or its review, by hand. Your work passes the same gates and review as an agent's."""
    workspace = call.workspace
    board, checkouts = workspace.board, workspace.checkouts
    turn = claims.claim_by_hand(workspace, task_id, agent_id)
    task, tip = board.task(task_id), board.goal.tip
    lines = [f"{task_id} is yours, as {turn.agent}, until you submit or `liza release-claim {task_id}`.", *_brief(task)]
    if turn.type == "reviewer":
        lines.append(f"  look:  git diff {task.base_commit:.12} {task.review_commit:.12}")
        lines.append(f"  next:  liza submit-verdict {task_id} APPROVED (or REJECTED --reason WHY)")
    else:
        checkout = checkouts.worktree(task_id, board.config, tip=tip, catch_up=task.catch_up)
        try:
            checkouts.prepare_worktree(checkout, tip)
        except SetupFailed as failure:
            lines.append(f"warning: {failure.message}")
        if (checkout.private.git_dir / "MERGE_HEAD").exists():
            lines.append("A merge is begun in the worktree; `git status` there shows its conflicts.")
        lines.append(f"  next: commit in {call.goal.worktree(task_id)}, then liza submit-for-review {task_id}")
    return task_reply(call, task, "\n".join(lines), agent_id=turn.agent, worktree=call.goal.worktree(task_id))


def _brief(task: Task) -> list[str]:
    objections = [f"Objection {item.number}: {item.text}" for item in review.open_objections(task.objections)]
    return [task.description, f"Done when: {task.done_when}", *objections, *filter(None, [task.integration_failure])]
