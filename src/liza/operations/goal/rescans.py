"""When the merged result is scanned, and how much of it."""

import time

from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import LIZA, Board
from liza.model import graph, scans
from liza.model.goal import Scans
from liza.model.repro import Repro
from liza.model.task import DELIVERED, Task
from liza.operations.goal import requirements
from liza.operations.task import tasks
from liza.operations.workspace import Workspace


def due(workspace: Workspace) -> str | None:
    """The first pair that has yet to examine the result as it now stands."""
    goal = workspace.board.goal
    if goal.single_change:
        return None
    pairs = workspace.pipeline.started_by("work-merged", workspace.board.config)
    return next((pair for pair in pairs if goal.scans.get(pair, Scans()).changes != goal.changes), None)


def are_used_up(workspace: Workspace, pair: str) -> bool:
    board = workspace.board
    return board.goal.scans.get(pair, Scans()).with_findings >= board.config.max_global_integration_generations


def commands_that_could_replace(board: Board, pair: str) -> dict[int, Repro]:
    """Those of the last scan's findings, if nothing but their reviewed fixes has landed since, and they are untried."""
    goal = board.goal
    last = goal.scans.get(pair, Scans())
    if not last.task or records.FIXES_TRIED_ON.get(board, pair) == goal.tip:
        return {}
    findings, fixes = board.task(last.task).output, board.children(last.task)
    only_fixes_landed = goal.changes - last.changes == len(fixes) and all(fix.stage in DELIVERED for fix in fixes)
    if not (findings and only_fixes_landed and scans.are_shown_by_commands(findings)):
        return {}
    if requirements.why_incomplete(board):
        return {}  # Only a scan can name their tests, or give a reason.
    return scans.repros(findings)


def record_commands(board: Board, pair: str, commit: str, *, passed: bool) -> None:
    with board.transaction():
        records.FIXES_TRIED_ON.put(board, pair, commit)
        goal = board.goal
        if passed and commit == goal.tip:
            board.set(replace(goal, scans=goal.scans | {pair: replace(goal.scans[pair], changes=goal.changes)}))
            board.log(events.ScanSkipped(reason="each fix was reviewed, and the findings' commands now pass"))


def start(workspace: Workspace, pair: str) -> None:
    board = workspace.board
    goal = board.goal
    last = goal.scans.get(pair, Scans())
    task = task_for(workspace, pair, graph.numbered_id(workspace.pipeline.slug(pair), board.is_taken))
    if last.task and board.task(last.task).stage in DELIVERED:
        task = _of_later_changes(task, last, goal.tip)
    begun = replace(last, changes=goal.changes, task=task.id, commit=goal.tip)
    board.set(replace(goal, scans=goal.scans | {pair: begun}))
    tasks.insert(board, [task], LIZA)


def _of_later_changes(task: Task, last: Scans, tip: str) -> Task:
    return replace(
        task,
        description=(
            f"Check what has changed since {last.task}: `git diff {last.commit:.12} {tip:.12}`."
            " That scan covered the rest, so look only at this change and what it can affect."
        ),
        done_when="Each change does what it was made for and breaks nothing, or the fault is an output entry.",
    )


def task_for(workspace: Workspace, name: str, task_id: str) -> Task:
    """For a pair whose tasks code makes."""
    pair = workspace.pipeline.pair(name)
    return Task(
        id=task_id,
        role_pair=name,
        description=pair.task_description or workspace.pipeline.role(pair.doer).description or name,
        done_when=pair.task_done_when or "Each real finding is an output entry.",
        spec_ref=workspace.board.goal.spec_ref,
        created=time.time(),
    )
