"""What a task, or the whole goal, has changed so far."""

from liza.board import events
from liza.execution.masking import Mask
from liza.git import work_diff
from liza.git.command import Git, GitError
from liza.model.task import DELIVERED, DROPPED, LIVE, Task
from liza.operations.workspace import Workspace
from liza.util.record import Record
from liza.util.text import one_line, printable


class Diff(Record, frozen=True):
    base: str | None = None
    files: tuple[str, ...] = ()
    stat: str = ""
    patch: str = ""
    uncommitted: tuple[str, ...] = ()
    note: str = ""  # Why this is not all there is.

    def text(self, *, only_stat: bool = False) -> str:
        lines = [self.note] if self.note else []
        if self.uncommitted:
            lines.append(f"Not committed: {one_line(', '.join(self.uncommitted), 300)}")
        if self.files:
            lines += [self.stat] if only_stat else [self.stat, "", self.patch]
        return "\n".join(lines) or "No change."


def landed(workspace: Workspace) -> Diff:
    """All that has reached the integration branch."""
    goal = workspace.board.goal
    return _between(workspace, workspace.repo.git, goal.base_commit, goal.tip)


def of_open_tasks(workspace: Workspace) -> list[tuple[Task, Diff]]:
    """Those that have begun. One damaged worktree does not hide the others."""
    found = []
    liza = workspace.paths.liza
    for task in workspace.board.tasks(LIVE):
        if not task.has_worktree:
            continue
        try:
            found.append((task, of_task(workspace, task)))
        except GitError:
            found.append(
                (task, Diff(note=f"Git cannot read its worktree; `{liza} recover-task {task.id}` repairs it."))
            )
    return found


def of_task(workspace: Workspace, task: Task) -> Diff:
    repo, checkouts = workspace.repo, workspace.checkouts
    if task.stage in DELIVERED and task.submission:
        return _between(workspace, repo.git, task.submission.base, task.submission.commit)
    note = _note_on_worker(workspace, task)
    tip = workspace.board.goal.tip
    is_in_worktree = task.has_worktree and task.stage not in DROPPED and checkouts.worktree_path(task.id).exists()
    if is_in_worktree:
        private = checkouts.checkout(task.id, workspace.board.config).private
        base = work_diff.base(private, tip) or task.base_commit or tip
        return _between(workspace, private.git, base, work_diff.tree(private), private.work().loose, note)
    saved = repo.resolve(checkouts.work_ref(task.id)) or _salvaged(workspace, task)
    fork = repo.merge_base(tip, saved) if saved else None
    if saved and fork:
        return _between(workspace, repo.git, fork, saved, note=note)
    return Diff(note=note)


def _salvaged(workspace: Workspace, task: Task) -> str | None:
    if task.stage not in DROPPED:
        return None
    saves = [event for event in workspace.board.history(task.id) if event.is_a(events.WorkSalvaged)]
    ref = saves[-1].read(events.WorkSalvaged).ref if saves else None
    return workspace.repo.resolve(ref) if ref else None


def _note_on_worker(workspace: Workspace, task: Task) -> str:
    turn = workspace.board.turn(task.turn) if task.turn else None
    if turn and turn.where and turn.type == "doer":
        return f"{turn.agent} works on {turn.where}. What it changes shows here when it submits or its turn ends."
    return ""


def _between(
    workspace: Workspace, git: Git, base: str, new: str, uncommitted: tuple[str, ...] = (), note: str = ""
) -> Diff:
    mask = Mask(workspace.root)
    return Diff(
        base=base,
        files=tuple(map(printable, work_diff.paths(git, base, new))),
        stat=printable(work_diff.stat(git, base, new)),
        patch=mask(printable(work_diff.patch(git, base, new))),
        uncommitted=tuple(map(printable, uncommitted)),
        note=note,
    )
