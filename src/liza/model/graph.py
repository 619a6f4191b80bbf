"""Dependencies between tasks, and the tasks that a transition makes."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import count

from liza.model.pipeline import Transition
from liza.model.task import Stage, Subtask, Task
from liza.util.refusal import Refusal
from liza.util.text import one_line

MAX_OUTPUT = 1000
_STEM = 70  # Of a source's id, so that with any slug its children's ids are still valid.
REVIEW_FOLDER = "review"  # Shares `.worktrees/` with the tasks.


def is_safe_name(name: str, *, longest: int) -> bool:
    """Whether it can be a folder, a part of a branch's name and a word of a shell command."""
    if len(name) > longest or ".." in name or name.endswith((".", ".lock")):
        return False
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name))


def require_valid_id(task_id: str) -> None:
    if not is_safe_name(task_id, longest=120):
        raise Refusal(
            f"'{task_id:.130}' cannot be a task id.",
            remedy="use up to 120 letters, digits, '-' and '_', starting with a letter or digit.",
        )
    if task_id.lower() == REVIEW_FOLDER:
        raise Refusal(
            f".worktrees/{REVIEW_FOLDER} is where plans are read, so no task can be named so.",
            remedy="give another id.",
        )


def free_id(wanted: str, exists: Callable[[str], bool]) -> str:
    if not exists(wanted):
        return wanted
    versions = (f"{wanted}-v{number}" for number in count(2))
    return next(name for name in versions if not exists(name))


def numbered_id(stem: str, exists: Callable[[str], bool]) -> str:
    names = (f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not exists(name))


def cycle(edges: Mapping[str, Collection[str]]) -> list[str]:
    """A path that ends where it began, if there is one."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def require_acyclic(edges: Mapping[str, Collection[str]]) -> None:
    path = cycle(edges)
    if path:
        raise Refusal(
            f"These dependencies form a cycle: {' -> '.join(path)}.",
            remedy="remove one of them, or move what they share into a task that both depend on.",
            details={"cycle_path": path},
        )


def longest_chains(edges: Mapping[str, Collection[str]]) -> dict[str, int]:
    """For each task, the length of the longest chain of tasks that wait for it."""
    lengths: dict[str, int] = {}
    for task in reversed(list(TopologicalSorter(edges).static_order())):
        for dependency in edges.get(task, ()):
            lengths[dependency] = max(lengths.get(dependency, 0), lengths.get(task, 0) + 1)
    return lengths


def require_valid_output(output: Sequence[Subtask]) -> None:
    if len(output) > MAX_OUTPUT:
        raise Refusal(f"The output has more than {MAX_OUTPUT} entries.", remedy="plan fewer, larger parts.")
    for index, entry in enumerate(output):
        for sibling in entry.depends_on:
            if not 0 <= sibling < len(output) or sibling == index:
                raise Refusal(
                    f"`[{index}].depends_on` names {sibling}, which is not the index of another entry.",
                    remedy=f"use indexes from 0 to {len(output) - 1}; nothing was stored.",
                    details={"field": f"[{index}].depends_on"},
                )
    require_acyclic({f"[{i}]": [f"[{j}]" for j in entry.depends_on] for i, entry in enumerate(output)})


def current_tasks(task_ids: Iterable[str], lookup: Callable[[str], Task]) -> list[Task]:
    """The tasks that carry these now: successors for the superseded or replanned, and nothing for the abandoned."""
    found: dict[str, Task] = {}
    for task in map(lookup, task_ids):
        if task.superseded_by or task.stage is Stage.SUPERSEDED:
            found |= {successor.id: successor for successor in current_tasks(task.superseded_by, lookup)}
        elif task.stage is not Stage.ABANDONED:
            found[task.id] = task
    return list(found.values())


def children(
    sources: Sequence[Task], transition: Transition, inherited: Sequence[str], exists: Callable[[str], bool], now: float
) -> list[Task]:
    """The tasks that a transition makes from one source, or from a whole cohort."""
    first = sources[0]
    if transition.cardinality == "per-subtask":
        entries = first.output
        ids = [free_id(f"{first.id:.{_STEM}}-{transition.slug}-{index}", exists) for index in range(len(entries))]
    else:
        entries = (_carried_forward(sources),)
        named_after = first.id
        if transition.cardinality == "many-to-one" and first.parent_tasks:
            named_after = first.parent_tasks[0]
        ids = [free_id(f"{named_after:.{_STEM}}-{transition.slug}", exists)]
    return [
        Task(
            id=task_id,
            role_pair=transition.target,
            description=entry.desc,
            done_when=entry.done_when,
            title=entry.title,
            criteria=entry.criteria,
            covers=entry.covers,
            scope=entry.scope,
            spec_ref=entry.spec_ref or first.spec_ref,
            epic_ref=entry.epic_ref or _common(source.epic_ref for source in sources),
            plan_ref=entry.plan_ref or _common(source.plan_ref for source in sources),
            arch_ref=entry.arch_ref or _common(source.arch_ref for source in sources),
            validation=entry.validation,
            complexity=entry.complexity,
            priority=first.priority,
            depends_on=(*(ids[sibling] for sibling in entry.depends_on), *entry.task_depends_on, *inherited),
            parent_tasks=tuple(source.id for source in sources),
            lineage=max((source.lineage for source in sources), key=len),
            created=now,
        )
        for task_id, entry in zip(ids, entries, strict=True)
    ]


def _carried_forward(sources: Sequence[Task]) -> Subtask:
    names = ", ".join(source.id for source in sources)
    origin = f" Its task was: {one_line(sources[0].description, 400)}" if len(sources) == 1 else ""
    return Subtask(
        desc=f"Take the approved work of {names} through this stage.{origin}",
        done_when=f"Everything that {names} delivered is covered, and nothing else is added.",
        scope="; ".join(dict.fromkeys(source.scope for source in sources if source.scope)),
        covers=tuple(dict.fromkeys(name for source in sources for name in source.covers)),
        spec_ref=_common(source.spec_ref for source in sources) or sources[0].spec_ref.partition("#")[0],
    )


def _common(values: Iterable[str]) -> str:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else ""
