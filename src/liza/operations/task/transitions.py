"""Making the next pair's tasks from merged ones."""

import time
from collections.abc import Iterator
from graphlib import TopologicalSorter

from msgspec.structs import replace

from liza.board import events
from liza.board.board import Board
from liza.model import commit_message, graph
from liza.model.pipeline import Transition
from liza.model.task import DELIVERED, Task
from liza.operations.health import known_issues
from liza.operations.task import tasks
from liza.operations.workspace import Workspace

Due = tuple[Transition, list[Task]]


def ready(workspace: Workspace, trigger: str | None = None) -> Iterator[Due]:
    """Each transition that could fire now, with its source or its whole cohort, after those that it builds on."""
    known = {step.name: step for step in workspace.pipeline.transitions if trigger in (None, step.trigger)}
    seen: set[tuple[str, str]] = set()
    due = {task.id: task for task in workspace.board.with_transitions_due()}
    # A plan that was made again has merged later than those that depend on it.
    order = TopologicalSorter({task.id: [name for name in task.depends_on if name in due] for task in due.values()})
    for task in map(due.__getitem__, order.static_order()):
        for name in task.transitions_due:
            if name in known and (name, task.id) not in seen:
                sources = _cohort(workspace, task, name) if known[name].cardinality == "many-to-one" else [task]
                seen |= {(name, source.id) for source in sources}
                if all(source.stage in DELIVERED for source in sources):
                    yield known[name], sources


def _cohort(workspace: Workspace, task: Task, transition: str) -> list[Task]:
    board = workspace.board
    if task.parent_tasks:
        siblings = board.children(task.parent_tasks[0])
    else:
        siblings = [other for other in board.tasks() if not other.parent_tasks]
    members = graph.current_tasks((other.id for other in siblings if other.role_pair == task.role_pair), board.task)
    return [member for member in members if transition not in member.transitions_executed]


def fire(workspace: Workspace, due: Due, by: str) -> list[Task]:
    board = workspace.board
    transition, sources = due
    with board.transaction():
        inherited = _inherited_dependencies(board, transition, sources)
        made = graph.children(sources, transition, inherited, board.is_taken, time.time())
        new_ids = {task.id for task in made}
        made = [_with_current_dependencies(board, task, new_ids) for task in made]
        if workspace.pipeline.is_scan(transition.source):
            made = [replace(fix, title=fix.title or commit_message.title_of_fix(fix.description)) for fix in made]
        executed = events.TransitionExecuted(transition=transition.name, children=sorted(new_ids))
        for source in sources:
            stored = board.task(source.id)
            done = replace(
                stored,
                transitions_due=tuple(name for name in stored.transitions_due if name != transition.name),
                transitions_executed=(*stored.transitions_executed, transition.name),
            )
            board.save(done, executed, by)
        if transition.cardinality == "per-subtask":
            for entry, task in zip(sources[0].output, made, strict=True):
                if entry.known_issue:
                    known_issues.hand_to(board, entry.known_issue, task.id)
        return tasks.insert(board, made, by)


def _inherited_dependencies(board: Board, transition: Transition, sources: list[Task]) -> list[str]:
    """The order among plans holds for the tasks that are made from them."""
    needed = {name for source in sources for name in source.depends_on}
    earlier_plans = sorted(needed - {source.id for source in sources})
    children = [child for name in earlier_plans for child in board.children(name)]
    return [child.id for child in children if child.role_pair == transition.target]


def _with_current_dependencies(board: Board, task: Task, new_ids: set[str]) -> Task:
    """A task that it names may have been replaced or cancelled since the plan was written."""
    current = []
    for name in task.depends_on:
        if name in new_ids:
            current.append(name)
        else:
            current += [successor.id for successor in graph.current_tasks([name], board.task)]
    return replace(task, depends_on=tuple(current))


def fire_all(workspace: Workspace, by: str, trigger: str | None = None) -> list[Task]:
    return [task for due in list(ready(workspace, trigger)) for task in fire(workspace, due, by)]
