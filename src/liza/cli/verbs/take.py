import click

from liza.cli import by_hand
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.operations.task import claims, steering
from liza.util.refusal import Refusal


@verb("take", Section.STEER)
@click.argument("task_id")
@changed_by_option
def command(call: Call, task_id: str, changed_by: str) -> Reply:
    """Take a task from its agent, and work in its worktree yourself.

    The agent's turn ends and its files stay. A submission that has not merged is taken back. Afterwards, `liza give`
    returns the task to an agent, or `liza submit-for-review` sends your own work to review.
    """
    workspace = by_hand.workspace_to_steer(call)
    taken = steering.take(workspace, task_id, changed_by)
    running = claims.still_running(workspace, taken.interrupted)
    if running:
        raise Refusal(
            f"{task_id} is kept for you, but do not edit it yet. {by_hand.why_still_running(running[0], call.liza)}",
            remedy=f"let that run go on, or end it. Then repeat `{call.liza} take {task_id}`.",
            code="race_condition",
        )
    about_worktree = by_hand.open_worktree(workspace, taken.turn)
    task, worktree = workspace.board.task(task_id), call.goal.worktree(task_id)
    uncommitted = workspace.checkouts.checkout(task_id, workspace.board.config).private.work().loose
    path = workspace.root / worktree
    lines = [f"{task_id} is yours, in {worktree if call.cwd == workspace.root else path}"]
    lines += [f"The turn of {turn.agent} has ended." for turn in taken.interrupted]
    if taken.withdrawn:
        lines.append("Its submission is taken back, and will be checked and reviewed again.")
    lines += [*by_hand.brief(task), *by_hand.uncommitted_line(uncommitted), *about_worktree]
    lines.append(
        f"  next: edit there, then {call.liza} give {task_id} (or commit, and {call.liza} submit-for-review {task_id})"
    )
    return task_reply(
        call,
        task,
        "\n".join(lines),
        agent_id=taken.turn.agent,
        worktree=worktree,
        path=str(path),
        interrupted=[turn.agent for turn in taken.interrupted],
        uncommitted=uncommitted,
    )
