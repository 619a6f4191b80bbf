"""The tasks by phase, each under the plan that made it, with what is stuck or moving first."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from rich.text import Text

from liza.model.pipeline import Pipeline
from liza.model.task import DELIVERED, DROPPED, LIVE, TERMINAL, Stage, Task
from liza.tui.widgets import BAD, BUSY, GOOD, QUIET, WARN, Row, fixed, id_in_width, plain
from liza.util.times import span

# In the order in which they are listed.
_LOOKS = {
    Stage.BLOCKED: ("!", "blocked", BAD),
    Stage.INTEGRATION_FAILED: ("↺", "to repair", WARN),
    Stage.REJECTED: ("↺", "sent back", WARN),
    Stage.EXECUTING: ("●", "working", BUSY),
    Stage.CHECKING: ("●", "checks", BUSY),
    Stage.REVIEWING: ("●", "in review", BUSY),
    Stage.REVIEWING_2: ("●", "in review", BUSY),
    Stage.APPROVED: ("●", "merging", BUSY),
    Stage.SUBMITTED: ("○", "to review", ""),
    Stage.PARTIALLY_APPROVED: ("○", "to review", ""),
    Stage.INITIAL: ("○", "queued", QUIET),
    Stage.MERGED: ("✓", "merged", GOOD),
    Stage.CLEAN: ("✓", "clean", GOOD),
    Stage.SUPERSEDED: ("-", "superseded", QUIET),
    Stage.ABANDONED: ("-", "cancelled", QUIET),
}
_RANKS = {stage: rank for rank, stage in enumerate(_LOOKS)}
_STATE_WIDTH = 15

Branch = list[tuple[Task, int]]  # Each with its depth.


def rows(pipeline: Pipeline, tasks: Mapping[str, Task], toggled: set[str], wanted: str) -> list[Row]:
    """A finished phase is folded while others have work; `toggled` names those that the person turned the other way."""
    phase_of = {pair: pipeline.phase(pair) or "Other" for pair in pipeline.role_pairs}
    phases: dict[str, list[Task]] = {phase: [] for phase in phase_of.values()}
    for task in tasks.values():
        if not wanted or _matches(pipeline, task, wanted):
            phases[phase_of[task.role_pair]].append(task)
    under_way = any(task.stage in LIVE for task in tasks.values())
    longest = max(map(len, tasks), default=0) + 2
    listed = []
    for phase, members in phases.items():
        if not members:
            continue
        is_folded = under_way and not wanted and all(task.stage in TERMINAL for task in members)
        if phase in toggled:
            is_folded = not is_folded
        arrow = "▸ " if is_folded else "▾ "
        listed.append(fixed("phase", phase, (arrow, QUIET), *_heading(phase, members)))
        if not is_folded:
            listed += [Row("task", task.id, partial(_draw, task, depth, longest)) for task, depth in _nested(members)]
    return listed


def _matches(pipeline: Pipeline, task: Task, wanted: str) -> bool:
    _, state, _ = _LOOKS[task.stage]
    words = f"{task.id} {state} {pipeline.status(task)} {task.title} {task.description}"
    return wanted.casefold() in words.casefold()


def _heading(phase: str, members: list[Task]) -> Iterator[Text]:
    done = sum(task.stage in DELIVERED for task in members)
    yield plain(phase, "bold")
    yield Text(f"  {done:,} of {sum(task.stage not in DROPPED for task in members):,}", QUIET)


def _nested(members: list[Task]) -> Branch:
    here = {task.id for task in members}
    children: defaultdict[str | None, list[Task]] = defaultdict(list)
    for task in members:
        parent = next((name for name in task.parent_tasks if name in here), None)
        children[parent].append(task)

    def below(parent: str | None, depth: int) -> Branch:
        branches = [[(task, depth), *below(task.id, depth + 1)] for task in children.get(parent, ())]
        branches.sort(key=lambda branch: min(_RANKS[task.stage] for task, _ in branch))
        return [entry for branch in branches for entry in branch]

    return below(None, 0)


def _draw(task: Task, depth: int, longest: int, width: int) -> Text:
    mark, state, colour = _LOOKS[task.stage]
    if task.stage in LIVE and task.stage is not Stage.INITIAL:
        state += f" {span(time.time() - task.since).split()[0]}"
    room = max(4, min(longest, width // 3) - 2 * depth)
    return Text.assemble(
        (f"{'  ' * (depth + 1)}{mark} ", colour),
        f"{id_in_width(task.id, room)}  ",
        (f"{state:{_STATE_WIDTH}}", colour),
        (f"try {task.iteration} · " if task.iteration > 1 and task.stage in LIVE else "", WARN),
        plain(task.headline, QUIET if task.stage in TERMINAL else ""),
    )
