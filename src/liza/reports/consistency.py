"""Checking that the board agrees with itself, with git and with the processes that it names."""

from collections.abc import Iterator

from liza.board import records
from liza.git import integrity
from liza.git.goal_paths import BOARD
from liza.model import graph
from liza.model.goal import Need
from liza.model.task import DELIVERED, DROPPED, IN_REVIEW, LIVE, Stage, Task
from liza.operations.agent import seats
from liza.operations.health import missing_objects
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.refusal import Refusal


def problems(workspace: Workspace, *, specs: bool = True, processes: bool = True) -> list[Need]:
    board = workspace.board
    found = list(_pipeline(workspace))  # First, because taking in an edit writes to the board.
    # Nothing lands while we compare the board with git.
    with files.locked(workspace.state / "branch.lock"), board.transaction(write=False):
        damage = board.column("PRAGMA integrity_check")
        if damage != ["ok"]:
            raise board.damaged(damage[0])
        tasks = {task.id: task for task in board.tasks()}
        refused_edit = records.REFUSED_EDIT.get(board)
        if refused_edit:
            found.insert(0, refused_edit)
        found += _graph(workspace, tasks)
        found += _claims(workspace, tasks)
        found += _objects(workspace)
        found += _branch(workspace, tasks)
        if specs:
            found += _specs(workspace, tasks)
        if processes:
            found += _processes(workspace)
    return found


def _pipeline(workspace: Workspace) -> Iterator[Need]:
    try:
        _ = workspace.pipeline
    except Refusal as refusal:
        yield Need("pipeline", refusal.message, refusal.remedy)


def _graph(workspace: Workspace, tasks: dict[str, Task]) -> Iterator[Need]:
    live = [task for task in tasks.values() if task.stage in LIVE]
    for task in live:
        for name in task.depends_on:
            if name not in tasks or tasks[name].stage in DROPPED:
                remedy = f"{workspace.paths.liza} retarget-dependency {task.id} {name} --reason REASON"
                yield Need("dependency", f"{task.id} depends on {name}, which will never merge.", remedy)
    try:
        graph.require_acyclic(workspace.board.edges())
    except Refusal as cycle:
        yield Need("cycle", cycle.message, cycle.remedy)


def _claims(workspace: Workspace, tasks: dict[str, Task]) -> Iterator[Need]:
    live = {turn.id for turn in workspace.board.live_turns()}
    liza = workspace.paths.liza
    for task in tasks.values():
        if task.stage in (Stage.EXECUTING, *IN_REVIEW) and task.turn not in live:
            yield Need("claim", f"{task.id} is claimed by a turn that is over.", f"{liza} recover-task {task.id}")
        approvers = {item.agent for item in task.approvals if item.commit == task.review_commit}
        if task.stage in (Stage.APPROVED, *DELIVERED) and approvers <= set(task.authors):
            board_file = workspace.paths.state_file(BOARD)
            remedy = f"restore {board_file} from a backup, or `{liza} cleanup` and start the goal again."
            yield Need("approval", f"No other agent approved the commit of {task.id}.", remedy)


def _objects(workspace: Workspace) -> Iterator[Need]:
    missing = missing_objects.find(workspace)
    liza = workspace.paths.liza
    for ref, commit in missing.refs.items():
        remedy = (
            f"{liza} validate --repair; if that does not help, save what you need of it and git update-ref -d {ref}"
        )
        yield Need("object", f"{ref} names {commit:.8}, which git lacks in whole or in part.", remedy)
    for task_id, commit in missing.tasks.items():
        remedy = f"{liza} validate --repair; if that does not help, {liza} recover-task {task_id} --fresh"
        yield Need("object", f"{task_id} submitted {commit:.8}, which git lacks in whole or in part.", remedy)


def _branch(workspace: Workspace, tasks: dict[str, Task]) -> Iterator[Need]:
    board, repo = workspace.board, workspace.repo
    name = board.config.integration_branch
    known = board.goal.tip
    tip = repo.branch_tip(name)
    undo = f"git branch -f {name} {known:.12}"
    if integrity.incomplete(repo.git, [known], board.goal.base_commit):
        message = f"Git lacks {known:.8}, where Liza left {name}, in whole or in part."
        yield Need("object", message, "fetch it from a clone or a backup; `git fsck` names what is missing.")
        return
    if tip is None:
        yield Need("branch", f"The branch {name} is gone.", undo)
        return
    if not repo.contains(tip, known):
        yield Need("branch", f"{name} no longer has {known:.8}, where Liza left it.", undo)
    held = set(repo.git("rev-list", tip, "--not", f"{board.goal.base_commit}^@").split())
    for task in tasks.values():
        if task.stage in DELIVERED and task.merge_commit not in held:
            yield Need(
                "merge", f"{task.id} merged as {task.merge_commit:.8}, which {name} lacks.", "merge it in again."
            )


def _specs(workspace: Workspace, tasks: dict[str, Task]) -> Iterator[Need]:
    board = workspace.board
    name = board.config.integration_branch
    tip = workspace.repo.branch_tip(name) or board.goal.tip
    if integrity.incomplete(workspace.repo.git, [tip], board.goal.base_commit):
        return  # That is a problem of its own.
    present = workspace.repo.files(tip)
    readers = {
        ref.partition("#")[0]: task.id for task in tasks.values() if task.stage in LIVE for ref in task.references
    }
    liza = workspace.paths.liza
    for path, reader in (readers | {board.goal.spec_ref: "The goal"}).items():
        if path and path not in present:
            yield Need(
                "spec", f"{reader} cites {path}, which {name} lacks.", f"commit it on your branch, then {liza} sync"
            )


def _processes(workspace: Workspace) -> Iterator[Need]:
    for agent in seats.dead_agents(workspace.board):
        yield Need("process", f"The process of {agent} is dead.", f"{workspace.paths.liza} recover-agent {agent}")
