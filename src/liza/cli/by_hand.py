"""What the commands that steer a task by hand share."""

from collections.abc import Sequence

from liza.checkouts.checkout import SetupFailed
from liza.commands.call import Call
from liza.model import review
from liza.model.config import Mode
from liza.model.goal import Progress
from liza.model.task import Task
from liza.model.turn import Turn
from liza.operations.goal import checkpoints
from liza.operations.task import claims, steering
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal
from liza.util.text import decode, one_line

_MAX_NOTE_BYTES = 4096


def workspace_to_steer(call: Call) -> Workspace:
    """A finished unnamed goal has nothing to steer, so the person probably means one of the others."""
    if call.workspace.board.goal.status is Progress.COMPLETED:
        call.require_certain_goal()
    return call.workspace


def note_text(data: bytes) -> str:
    note = "\n".join(decode(data, errors="replace").splitlines()).strip()
    if not 0 < len(note.encode()) <= _MAX_NOTE_BYTES:
        raise Refusal(
            f"A note has between 1 and {_MAX_NOTE_BYTES:,} bytes, and this has {len(note.encode()):,}.",
            remedy=_for_a_longer_note if note else "say what the agent should know.",
        )
    return note


def _for_a_longer_note(liza: str) -> str:
    return f"for more, commit a document, `{liza} sync`, and name it in the note."


def brief(task: Task) -> list[str]:
    objections = [f"Objection {item.number}: {item.text}" for item in review.open_objections(task.objections)]
    return [task.description, f"Done when: {task.done_when}", *objections, *filter(None, [task.integration_failure])]


def open_worktree(workspace: Workspace, turn: Turn) -> list[str]:
    """Make the worktree ready for the person who holds this claim. Returns what they should know about it."""
    assert turn.task
    board, checkouts = workspace.board, workspace.checkouts
    if board.turn(turn.id).tree_at_start and checkouts.worktree_path(turn.task).exists():
        catch_up = False  # They are at work in it, and what a merge brought in would count as their change.
    else:
        catch_up = board.task(turn.task).catch_up
    checkout = checkouts.worktree(turn.task, board.config, tip=board.goal.tip, catch_up=catch_up)
    lines = []
    try:
        checkouts.prepare_worktree(checkout, board.goal.tip)
    except SetupFailed as failure:
        lines.append(f"warning: {failure.message}")
    steering.record_files(workspace, turn)
    if (checkout.private.git_dir / "MERGE_HEAD").exists():
        lines.append("A merge is begun in the worktree; `git status` there shows its conflicts.")
    return lines


def uncommitted_line(paths: Sequence[str]) -> list[str]:
    return [f"Not committed: {one_line(', '.join(paths), 300)}"] if paths else []


def await_ends(call: Call, interrupted: Sequence[Turn]) -> list[Turn]:
    """Returns the turns that have ended, and warns of the others."""
    running = claims.still_running(call.workspace, interrupted)
    call.warnings += [why_still_running(turn, call.liza) for turn in running]
    return [turn for turn in interrupted if turn not in running]


def why_still_running(turn: Turn, liza: str) -> str:
    assert turn.owner
    if turn.where:
        return f"{turn.agent} is still at work on {turn.where}. Its turn ends once a `{liza} run` reaches that worker."
    return f"{turn.agent} is still at work, since its supervisor, process {turn.owner.pid}, does not answer."


def step_to_go_on(workspace: Workspace) -> list[str]:
    """The line to print if no agent can start as things stand."""
    board = workspace.board
    commands = []
    liza = workspace.paths.liza
    if board.config.mode is Mode.STOPPED:
        commands.append(f"{liza} start")
    elif not checkpoints.running(board):
        commands.append(f"{liza} resume")
    if not workspace.is_supervised():
        commands.append(f"{liza} run")
    return [f"  next: {', then '.join(commands)}"] if commands else []
