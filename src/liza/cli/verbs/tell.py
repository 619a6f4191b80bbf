import click

from liza.cli import by_hand
from liza.commands.call import Call, Reply, task_reply
from liza.commands.verb import Section, changed_by_option, verb
from liza.model.task import Task
from liza.operations.task import steering
from liza.operations.task.steering import Delivery, Told


@verb("tell", Section.STEER)
@click.argument("task_id")
@click.argument("text")
@click.option("--doer", is_flag=True, help="If the task is in review, take it back and tell its doer instead.")
@changed_by_option
def command(call: Call, task_id: str, text: str, doer: bool, changed_by: str) -> Reply:
    """Interrupt a task's agent with a message. It costs no iteration.

    The agent goes on in the same conversation, with its files as they were. If no agent has the task, the next one
    reads the message. TEXT may be - for standard input. See also `liza diff`, `liza take` and `liza give`.
    """
    workspace = by_hand.workspace_to_steer(call)
    message = by_hand.note_text(call.read("-") if text == "-" else text.encode(errors="replace"))
    told = steering.tell(workspace, task_id, message, changed_by, to_doer=doer)
    task = workspace.board.task(task_id)
    by_hand.await_ends(call, told.interrupted)
    lines = [_what_happened(task, told)]
    if told.role != workspace.pipeline.pair(task.role_pair).doer:
        lines.append(f"To have the work changed without a review, use `{call.liza} tell {task_id} --doer TEXT`.")
    lines += by_hand.step_to_go_on(workspace)
    interrupted = [turn.agent for turn in told.interrupted]
    return task_reply(
        call, task, "\n".join(lines), message=message, delivery=told.delivery, role=told.role, interrupted=interrupted
    )


def _what_happened(task: Task, told: Told) -> str:
    match told.delivery:
        case Delivery.INTERRUPTED:
            return f"{told.interrupted[0].agent} is interrupted, and goes on with {task.id} from your message."
        case Delivery.WITHDRAWN:
            return f"The submission of {task.id} is taken back, at no cost. Its {told.role} goes on from your message."
        case Delivery.UNBLOCKED:
            return f"{task.id} was blocked. Its {told.role} goes on, with your message as the answer."
        case Delivery.NOTED:
            return f"No agent is at work on {task.id}. Its next {told.role} reads your message."
