"""Moving the integration branch, and noticing when someone else did.

Git is asked under the branch's lock and outside the board's transactions, where a slow answer would hold up agents.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import Board
from liza.git import integrity
from liza.git.repo import Repo
from liza.model import lifecycle, scans
from liza.model.goal import Landing, Scans, Trigger
from liza.model.task import Stage, Task
from liza.operations.goal import checkpoints
from liza.operations.health import known_issues
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.refusal import Refusal


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    """No Liza moves the branch meanwhile, and no landing is half recorded. Take it before any transaction."""
    workspace.board.require_file()
    with files.locked(workspace.state / "branch.lock"):
        _finish_landing(workspace)
        yield


def reconcile(workspace: Workspace) -> None:
    """Finish a landing that git saw and the board did not."""
    with locked(workspace):
        pass


def land(workspace: Workspace, landing: Landing, approved: Sequence[Task]) -> bool:
    """Move the branch to a checked tip, unless a task or the branch has changed since it was built."""
    git = workspace.repo.git
    moves = landing.new != landing.old  # A scan, for one, delivers no commit.
    # The board holds one intent, and a person's command may land beside the process that leads.
    with locked(workspace):
        if moves:
            workspace.repo.kept.add(landing.new)
            integrity.require_complete(git, landing.new, landing.old)
        records.LANDING.put(workspace.board, landing)
        landed = _swap(workspace, landing, approved)
        if landed and moves:
            workspace.repo.kept.release_ancestors(landing.new)
        return landed


def _swap(workspace: Workspace, landing: Landing, approved: Sequence[Task]) -> bool:
    board = workspace.board
    with board.transaction():
        current = [board.task(task.id) for task in approved]
        unchanged = all(
            now.stage is Stage.APPROVED and now.review_commit == then.review_commit
            for now, then in zip(current, approved, strict=True)
        )
        may_land = landing.human or checkpoints.running(board)
        if not (unchanged and may_land and board.goal.tip == landing.old):
            records.LANDING.delete(board)
            return False
        if landing.new != landing.old:
            workspace.repo.move_branch(board.config.integration_branch, landing.new, old=landing.old)
        _record(workspace, landing)
    return True


def _finish_landing(workspace: Workspace) -> None:
    board, repo = workspace.board, workspace.repo
    landing = records.LANDING.get(board)
    if not (landing and landing.old == board.goal.tip != landing.new):
        return
    tip = repo.branch_tip(board.config.integration_branch)
    if not repo.resolve(landing.new):  # Git pruned it, so it never landed. It is built again.
        records.LANDING.delete(board)
    elif tip and repo.contains(tip, landing.new):
        with board.transaction():
            _record(workspace, landing)


def _record(workspace: Workspace, landing: Landing) -> None:
    board, pipeline = workspace.board, workspace.pipeline
    goal = replace(board.goal, tip=landing.new)
    for task_id, commit in landing.merges.items():
        task = board.task(task_id)
        if task.stage is not Stage.APPROVED:
            continue
        pair = pipeline.pair(task.role_pair)
        output, lesser_findings = scans.split(task.output) if pair.starts_when else (task.output, ())
        task = replace(task, output=output)
        known_issues.add_from_landed(board, task, lesser_findings)
        clean = bool(pair.states.clean) and not task.output
        due = [] if clean else [step.name for step in pipeline.following(task)]
        task = lifecycle.land(task, commit, clean=clean, transitions=due)
        kind = events.Clean if clean else events.Merged
        board.save(task, kind(commit=commit, tests_ran=landing.tests_ran))
        if not pair.starts_when:
            goal = replace(goal, changes=goal.changes + 1)
        elif task.output:
            before = goal.scans.get(task.role_pair, Scans())
            counted = replace(before, with_findings=before.with_findings + 1)
            goal = replace(goal, scans=goal.scans | {task.role_pair: counted})
    board.set(goal)
    if landing.human:
        _record_human_commit(workspace, landing.human, landing.old, landing.new)
    records.LANDING.delete(board)


def _record_human_commit(workspace: Workspace, by: str, old: str, new: str) -> None:
    board = workspace.board
    board.set(replace(board.goal, tip=new, changes=board.goal.changes + 1))
    board.log(events.HumanCommit(commit=new, previous=old), by)


def watch(workspace: Workspace, *, agents_could_move_it: bool) -> None:
    """Take a move that only a human can have made as theirs, and halt at any other."""
    board = workspace.board
    with locked(workspace):
        if not checkpoints.running(board):
            return
        name = board.config.integration_branch
        known = board.goal.tip
        tip = workspace.repo.branch_tip(name)
        if tip == known:
            return
        if tip and not agents_could_move_it and workspace.repo.contains(tip, known):
            _accept(workspace, "human", tip)
            return
        what_happened = f"moved from {known:.8} to {tip:.8}" if tip else "was deleted"
        reason = (
            f"{name} {what_happened}, and Liza did not do that."
            f" Look at `git log {known:.8}..{name}`; to undo it, `git branch -f {name} {known:.8}`."
        )
        with board.transaction():
            if checkpoints.running(board):
                board.alert(f"moved:{known}:{tip}", "BRANCH MOVED", reason, urgent=True)
                checkpoints.reach(board, Trigger.FOREIGN_MOVE, reason)


def accept_tip(workspace: Workspace, by: str) -> str | None:
    """Inside `locked`: record the branch as it stands as a human's work. Returns what to tell them, if it had moved."""
    return _accept(workspace, by, workspace.repo.branch_tip(workspace.board.config.integration_branch))


def _accept(workspace: Workspace, by: str, tip: str | None) -> str | None:
    board, repo = workspace.board, workspace.repo
    known, name = board.goal.tip, board.config.integration_branch
    if tip is None:
        repo.move_branch(name, known, old=None)
    if tip is None or tip == known:
        return None
    told = f"{name} moved from {known:.8} to {tip:.8}, which is taken as your work."
    if not repo.contains(tip, known):
        saved = f"refs/liza/salvage/branch/{known:.12}"
        repo.git("update-ref", saved, known)
        told += f" Its history was rewritten, so merged work may be missing; {saved} has all of it."
    repo.kept.add(tip)
    with board.transaction():
        _record_human_commit(workspace, by, known, tip)
    return told


def require_known_tip(workspace: Workspace, by: str) -> None:
    """Before building on the branch: take in what a human added to it. Any other move is for `resume` to accept."""
    board = workspace.board
    liza = workspace.paths.liza
    with locked(workspace):
        name, known = board.config.integration_branch, board.goal.tip
        tip = workspace.repo.branch_tip(name)
        if tip and tip != known and (_may_be_an_agents(board) or not workspace.repo.contains(tip, known)):
            halted = board.sprint.trigger is Trigger.FOREIGN_MOVE
            accept = f"`{liza} resume`" if halted else f"`{liza} pause`, then `{liza} resume`,"
            raise Refusal(
                f"{name} moved from {known:.8} to {tip:.8}, and Liza did not do that.",
                remedy=f"`git branch -f {name} {known:.8}` undoes it; {accept} accepts it.",
                code="race_condition",
            )
        _accept(workspace, by, tip)


def _may_be_an_agents(board: Board) -> bool:
    from liza.execution import sandbox

    at_work = checkpoints.running(board) and any(turn.owner for turn in board.live_turns())
    return board.sprint.trigger is Trigger.FOREIGN_MOVE or (at_work and not sandbox.is_active(board.config))


def require_not_checked_out(repo: Repo, name: str) -> None:
    folder = repo.checked_out_at(name)
    if folder:
        raise Refusal(
            f"{name} is checked out in {folder}, and is not moved under you.",
            remedy="switch that checkout to another branch, and repeat the command.",
        )
