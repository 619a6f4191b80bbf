"""Changing the task graph."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from liza.board import events
from liza.board.board import Board
from liza.model import graph, lifecycle
from liza.model.config import Complexity
from liza.model.goal import Progress, Sprint
from liza.model.task import DELIVERED, DROPPED, FOR_DOER, LIVE, Stage, Task, Text
from liza.operations.agent import orchestration
from liza.operations.goal import branch, requirements
from liza.operations.workspace import Caller, Workspace
from liza.util.record import Record
from liza.util.refusal import Refusal


class NewTask(Record, frozen=True):
    id: str
    desc: Text
    done: Text
    scope: str = ""
    spec: str = ""
    role_pair: str = ""
    depends: tuple[str, ...] = ()
    priority: Annotated[int, Meta(ge=0, le=1_000_000)] = 1
    plan_ref: str = ""
    validation: tuple[Text, ...] = ()
    complexity: Complexity | None = None
    title: str = ""
    criteria: tuple[Text, ...] = ()
    covers: tuple[str, ...] = ()


def add(workspace: Workspace, caller: Caller, wanted: Sequence[NewTask]) -> list[Task]:
    """All or nothing."""
    board, pipeline = workspace.board, workspace.pipeline
    if not wanted:
        raise Refusal("The list of tasks is empty.", remedy="give at least one {id, desc, done}.")
    _require_documents(workspace, {ref for new in wanted for ref in (new.spec, new.plan_ref) if ref})
    with board.transaction():
        goal = board.goal
        lineage = orchestration.lineage(board, caller.turn) if caller.turn else ()
        batch = [
            Task(
                id=new.id,
                role_pair=new.role_pair or pipeline.default_pair,
                description=new.desc,
                done_when=new.done,
                title=new.title,
                criteria=new.criteria,
                covers=requirements.covered(board, new.covers),
                scope=new.scope,
                spec_ref=new.spec or goal.spec_ref,
                plan_ref=new.plan_ref,
                depends_on=new.depends,
                priority=new.priority,
                validation=new.validation,
                complexity=new.complexity,
                lineage=lineage,
                created=time.time(),
            )
            for new in wanted
        ]
        for task in batch:
            pipeline.pair(task.role_pair)
        if not goal.entry_point and not board.any_task():
            board.set(replace(goal, entry_point=pipeline.entry_point_of(batch[0].role_pair)))
        return insert(board, batch, caller.name)


def insert(board: Board, batch: Sequence[Task], by: str) -> list[Task]:
    """Put new tasks on the board. Nothing depends on them yet, so a cycle can only lie among them."""
    ids = {task.id for task in batch}
    lowered = Counter(task.id.lower() for task in batch)
    for task in batch:
        graph.require_valid_id(task.id)
        if lowered[task.id.lower()] > 1 or board.is_taken(task.id):
            remedy = "give the new one another id; a change of letter case is not enough."
            raise Refusal(f"There is already a task '{task.id}'.", remedy=remedy)
    for task in batch:
        for dependency in set(task.depends_on) - ids:
            require_dependable(board, dependency)
    graph.require_acyclic({task.id: task.depends_on for task in batch})
    if board.goal.status is Progress.COMPLETED:
        reopen_goal(board)
    sprint = board.sprint.number
    if board.sprint.status is Progress.COMPLETED:
        sprint += 1
    return [
        board.save(
            replace(task, sprint=sprint, depends_on=tuple(dict.fromkeys(task.depends_on))),
            events.Created(description=task.description[:200]),
            by,
        )
        for task in batch
    ]


def reopen_goal(board: Board) -> None:
    board.set(replace(board.goal, status=Progress.IN_PROGRESS, completed=None))
    board.set(Sprint(board.sprint.number + 1, time.time()))


def require_dependable(board: Board, task_id: str) -> None:
    task = board.task(task_id)
    if task.stage in DROPPED or task.superseded_by:
        successors = ", ".join(heir.id for heir in graph.current_tasks([task_id], board.task))
        problem = f"is {task.stage} and will never merge" if task.stage in DROPPED else "was planned again"
        raise Refusal(
            f"{task_id} {problem}.",
            remedy=f"use {successors} instead." if successors else "leave it out.",
        )


def cancel(workspace: Workspace, caller: Caller, task_id: str, reason: str) -> Task:
    board = workspace.board
    with branch.locked(workspace), board.transaction():  # It may have landed just before a crash.
        task = board.save(lifecycle.cancel(board.task(task_id), reason), events.Abandoned(reason=reason), caller.name)
        for turn in board.live_turns():
            if turn.task == task_id and not turn.owner:  # No supervisor ends a claim made by hand.
                board.save_turn(replace(turn, ended=time.time()))
        _rewire_dependents(board, caller, task, ())
    return task


def supersede(
    workspace: Workspace, caller: Caller, task_id: str, successors: Sequence[str], reason: str, **notes: str | None
) -> Task:
    board = workspace.board
    with board.transaction():
        task = lifecycle.supersede(board.task(task_id), successors, reason)
        for name in successors:
            require_dependable(board, name)
            board.save(lifecycle.take_over_from(board.task(name), task))
        board.save(task, events.Superseded(reason=reason, superseded_by=successors, **notes), caller.name)
        _rewire_dependents(board, caller, task, successors)
    return task


def unblock(workspace: Workspace, caller: Caller, task_id: str, answer: str) -> Task:
    board = workspace.board
    with board.transaction():
        task = lifecycle.unblock(board.task(task_id), f"{caller.name}: {answer}", by_human=caller.human)
        return board.save(task, events.Unblocked(reason=answer), caller.name)


def retarget(workspace: Workspace, caller: Caller, task_id: str, old: str, new: Sequence[str], reason: str) -> Task:
    board = workspace.board
    with board.transaction():
        task = board.task(task_id)
        lifecycle.require(task, (*FOR_DOER, Stage.BLOCKED), "given other dependencies")
        if old not in task.depends_on:
            raise Refusal(
                f"{task_id} does not depend on {old}.",
                remedy=f"its dependencies are: {', '.join(task.depends_on) or 'none'}.",
            )
        for name in new:
            require_dependable(board, name)
        task = replace_dependency(board, caller.name, task, old, new, reason)
        graph.require_acyclic(board.edges())
    return task


def _rewire_dependents(board: Board, caller: Caller, dropped: Task, successors: Sequence[str]) -> None:
    for dependent in board.dependents(dropped.id):
        if dependent.stage in LIVE:
            replace_dependency(
                board, caller.name, dependent, dropped.id, successors, f"{dropped.id} is {dropped.stage}"
            )
    graph.require_acyclic(board.edges())
    # A successor that has already landed will do nothing more, so naming it gives the work up too.
    if not caller.human and all(board.task(name).stage in DELIVERED for name in successors):
        board.set(replace(board.goal, dropped=(*board.goal.dropped, dropped.id)))


def replace_dependency(board: Board, by: str, task: Task, old: str, new: Sequence[str], reason: str) -> Task:
    names: list[str] = []
    for name in task.depends_on:
        names += new if name == old else [name]
    needs = tuple(dict.fromkeys(names))
    rewired = replace(task, depends_on=needs, catch_up=task.has_worktree)
    return board.save(rewired, events.DependenciesRewritten(reason=reason, depends_on=needs), by)


def _require_documents(workspace: Workspace, references: set[str]) -> None:
    board = workspace.board
    for path in {reference.partition("#")[0] for reference in references} - {board.goal.spec_ref}:
        if workspace.repo.read(f"refs/heads/{board.config.integration_branch}", path) is None:
            raise Refusal(
                f"{path} is not a file on {board.config.integration_branch}, so agents would not see it.",
                remedy="give a path from the repository's root to a file on that branch, or leave it out.",
                code="not_found",
            )
