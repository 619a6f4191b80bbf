"""A person speaks to a task's agent, takes the task from it, or gives it back."""

from enum import StrEnum

from msgspec.structs import replace

from liza.board import events
from liza.board.board import Board
from liza.git import work_diff
from liza.git.command import GitError
from liza.model import lifecycle
from liza.model.config import Route
from liza.model.task import FOR_DOER, FOR_REVIEWER, IN_REVIEW, LIVE, Stage, Task
from liza.model.turn import HUMAN, Turn
from liza.operations.agent import seats, turns
from liza.operations.goal import branch, human_notes
from liza.operations.task import claims, tasks
from liza.operations.workspace import Caller, Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import fenced

_WITH_A_REVIEWER = (*FOR_REVIEWER, *IN_REVIEW)
_SUBMITTED = (Stage.CHECKING, *_WITH_A_REVIEWER, Stage.APPROVED)
_TAKEN_BACK = "(The submission was taken back for this, so the doer must submit again.)"


class Delivery(StrEnum):
    """What became of a message."""

    INTERRUPTED = "interrupted"
    WITHDRAWN = "withdrawn"
    UNBLOCKED = "unblocked"
    NOTED = "noted"


class Told(Record, frozen=True):
    delivery: Delivery
    role: str  # Of the agent that reads it first.
    interrupted: list[Turn] = []


class Taken(Record, frozen=True):
    turn: Turn
    interrupted: list[Turn] = []
    withdrawn: bool = False


def tell(workspace: Workspace, task_id: str, message: str, by: str, *, to_doer: bool) -> Told:
    """The message goes to whoever has the task, or has it next. Once it is approved, that can only be its doer."""
    board = workspace.board
    with branch.locked(workspace), board.transaction():  # An approved task may be landing.
        task = _open_task(workspace, task_id, "told anything")
        pair = workspace.pipeline.pair(task.role_pair)
        if task.stage is Stage.BLOCKED:
            tasks.unblock(workspace, Caller(by), task_id, message)
            return Told(Delivery.UNBLOCKED, pair.doer)
        is_for_reviewer = task.stage in _WITH_A_REVIEWER and not to_doer
        role = pair.reviewer if is_for_reviewer else pair.doer
        reason = f"{by} has a message for the {role}"
        if task.stage in _SUBMITTED and not is_for_reviewer:
            interrupted = _free(workspace, task_id, by, reason)
            human_notes.add(board, task_id, f"{message}\n{_TAKEN_BACK}", by)
            return Told(Delivery.WITHDRAWN, role, interrupted)
        human_notes.add(board, task_id, message, by)
        holder = board.turn(task.turn) if task.turn else None
        if holder is None or holder.owner is None:
            return Told(Delivery.NOTED, role)
        claims.release(workspace, holder, by, reason, force=True)
        return Told(Delivery.INTERRUPTED, role, [holder])


def take(workspace: Workspace, task_id: str, by: str) -> Taken:
    """Claim the doer's side, from whoever has the task. One transaction, so that no agent begins in between."""
    board = workspace.board
    liza = workspace.paths.liza
    with branch.locked(workspace), board.transaction():
        task = _open_task(workspace, task_id, "taken")
        held = doers_claim_by_hand(board, task)
        if held:
            still_ending = [turn for turn in claims.live_turns_of(workspace, task_id) if turn.owner]
            return Taken(held, still_ending)
        if task.stage is Stage.BLOCKED:
            # Taking it over answers no question, so there is nothing to tell later turns.
            unblocked = lifecycle.unblock(task, "", by_human=True)
            unblocked = replace(unblocked, answers=task.answers, decisions=task.decisions)
            board.save(unblocked, events.Unblocked(reason=f"{by} takes it over"), by)
        interrupted = _free(workspace, task_id, by, f"{by} takes it over, until `{liza} give {task_id}`")
        role = workspace.pipeline.pair(task.role_pair).doer
        turn = turns.begin(workspace, seats.free_id(role, seats.ids_in_use(board)), task_id, Route(HUMAN), None)
        turn = board.save_turn(replace(turn, taken=True))
        return Taken(turn, interrupted, withdrawn=task.stage in _SUBMITTED)


def record_files(workspace: Workspace, turn: Turn) -> None:
    """Remember the worktree as the person got it. A repeated claim keeps the first record."""
    board = workspace.board
    if board.turn(turn.id).tree_at_start:
        return
    assert turn.task
    try:
        tree = work_diff.tree(workspace.checkouts.checkout(turn.task, board.config).private)
    except GitError:
        return  # The person can work even so, and `give` says that it cannot show their changes.
    with board.transaction():
        board.save_turn(replace(board.turn(turn.id), tree_at_start=tree))


def give(workspace: Workspace, task_id: str, message: str, by: str, reason: str) -> work_diff.Summary | None:
    """End a doer's claim by hand. The worktree stays exactly as it is. Returns what changed, if git can tell."""
    board = workspace.board
    turn = _require_claim_by_hand(workspace, task_id)
    changes = _changes_by_hand(workspace, turn)
    with board.transaction():
        turn = _require_claim_by_hand(workspace, task_id)
        report = _report(changes, by)
        if report:
            task = board.task(task_id)
            board.save(replace(task, answers=(*task.answers, report)))
        if message:
            human_notes.add(board, task_id, message, by)
        claims.release(workspace, turn, by, reason, force=False)
    return changes


def _open_task(workspace: Workspace, task_id: str, action: str) -> Task:
    remedy = f'for more work on the goal: {workspace.paths.liza} followup "TEXT"'
    lifecycle.require(workspace.board.task(task_id), LIVE, action, remedy)
    # A turn on a worker outlives its supervisor, and the next run brings its work back.
    on_this_machine = [turn.agent for turn in claims.live_turns_of(workspace, task_id) if not turn.where]
    seats.release_dead(workspace, only=on_this_machine)
    return workspace.board.task(task_id)


def _free(workspace: Workspace, task_id: str, by: str, reason: str) -> list[Turn]:
    """Make the task ready for a doer, at no cost to it. Returns the agents' turns that now have to end."""
    board = workspace.board
    live = claims.live_turns_of(workspace, task_id)
    for turn in live:
        claims.release(workspace, turn, by, reason, force=True)
    task = board.task(task_id)
    if task.stage not in FOR_DOER:
        board.save(lifecycle.withdraw(task), events.SubmissionWithdrawn(reason=reason), by)
    return [turn for turn in live if turn.owner]


def doers_claim_by_hand(board: Board, task: Task) -> Turn | None:
    turn = board.turn(task.turn) if task.turn else None
    if turn and not turn.owner and task.stage is Stage.EXECUTING:
        return turn
    return None


def _require_claim_by_hand(workspace: Workspace, task_id: str) -> Turn:
    task = workspace.board.task(task_id)
    turn = doers_claim_by_hand(workspace.board, task)
    if turn:
        return turn
    liza = workspace.paths.liza
    remedy = f"`{liza} take {task_id}` makes it yours."
    if task.stage in IN_REVIEW:
        remedy += f" `{liza} release-claim {task_id}` gives up a review."
    elif task.stage not in LIVE:
        remedy = f"`{liza} status` shows the open tasks."
    raise Refusal(
        f"You have not taken {task_id}, which is {workspace.pipeline.status(task)}.",
        remedy=remedy,
        code="illegal_transition",
    )


def _changes_by_hand(workspace: Workspace, turn: Turn) -> work_diff.Summary | None:
    assert turn.task
    checkout = workspace.checkouts.checkout(turn.task, workspace.board.config)
    if not (turn.tree_at_start and checkout.path.exists()):
        return None
    try:
        found = work_diff.summary(checkout.private, turn.tree_at_start)
    except GitError:
        return None
    return replace(found, small_patch=checkout.mask(found.small_patch))


def _report(changes: work_diff.Summary | None, by: str) -> str:
    """For the agents' prompts."""
    opening = f"{by} worked on this task by hand, and gave it back."
    if changes is None:
        return f"{opening} Look at `git status` and `git log` for what changed."
    if not changes.stat:
        return ""
    advice = "Keep these changes and build on them. Any that are not committed yet are for the doer to commit."
    shown = f"{changes.stat}\n\n{changes.small_patch}".rstrip()
    return f"{opening} {advice}\n{fenced(shown)}"
