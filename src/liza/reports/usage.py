"""What the goal has cost, and where its defects were caught. All of it is derived from turns and events."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from liza.board.events import Event
from liza.model.pipeline import Pipeline
from liza.model.tally import Entry, Purpose, Tally, share, tally
from liza.model.task import DROPPED, Task
from liza.model.turn import Outcome, Turn
from liza.operations.workspace import Workspace
from liza.reports import human_time
from liza.reports.defects import Defect, caught_defects

LAYERS = {"gate": "gates", "reviewer": "reviewers", "merge": "the merge check", "integration": "integration"}
GROUPS: dict[str, Callable[[Entry], str | None]] = {
    "phase": lambda entry: entry.phase,
    "role": lambda entry: entry.turn.role,
    "provider": lambda entry: entry.turn.provider,
    "model": lambda entry: entry.model,
    "task": lambda entry: entry.turn.task,
}
_ORCHESTRATION = "Orchestration"


class Share(Struct, frozen=True):
    spent: Tally
    share: float | None
    measured_in: str


class FirstPass(Struct, frozen=True):
    approved: int
    judged: int
    rate: float | None


class UsageReport(Struct, frozen=True):
    total: Tally
    wall_seconds: float
    by_phase: dict[str, Tally]
    by_role: dict[str, Tally]
    by_provider: dict[str, Tally]
    by_model: dict[str, Tally]
    by_task: dict[str, Tally]
    rework: Share
    abandoned: Share
    first_pass: FirstPass
    human: human_time.Attention
    caught_by: dict[str, int]
    defects: list[Defect]

    def by(self, group: str) -> list[tuple[str, Tally]]:
        """The costliest first."""
        tallies: dict[str, Tally] = getattr(self, f"by_{group}")
        return sorted(tallies.items(), key=lambda item: -(getattr(item[1], self.total.measure) or 0))


class GoalRecords:
    """The board's records at one moment."""

    def __init__(self, workspace: Workspace) -> None:
        board, self.workspace, self.pipeline = workspace.board, workspace, workspace.pipeline
        with board.transaction(write=False):
            self.goal, self.config, self.events = board.goal, board.config, board.events()
            self.tasks, self.turns = {task.id: task for task in board.tasks()}, board.turns()
        self.now = time.time()
        self.history: dict[str | None, list[Event]] = defaultdict(list)
        for event in self.events:
            self.history[event.task].append(event)
        self.entries = [self._entry(turn) for turn in self.turns if turn.owner]

    def _entry(self, turn: Turn) -> Entry:
        ended = turn.ended or self.now
        if turn.result and turn.result.outcome is Outcome.LOST and turn.lease_expires:
            # It may have been found dead days later; its last heartbeat says when it ran.
            ended = max(turn.started, min(ended, turn.lease_expires - self.config.lease_duration))
        if turn.task is None:
            return Entry(turn, ended, _ORCHESTRATION)
        task = self.tasks[turn.task]
        return Entry(turn, ended, self.pipeline.phase(task.role_pair) or task.role_pair, self._purpose(turn, task))

    def _purpose(self, turn: Turn, task: Task) -> Purpose:
        if task.stage in DROPPED:
            return "abandoned"
        returns = ("rejected", "integration_failed", *(["submission_refused"] if turn.type == "doer" else []))
        returned = any(event.name in returns and event.time < turn.started for event in self.history[task.id])
        fixes = any(self.pipeline.pair(self.tasks[name].role_pair).starts_when for name in task.parent_tasks)
        return "rework" if returned or fixes else "first_pass"

    def usage(self) -> UsageReport:
        total = tally(self.entries)
        defects = caught_defects(self.pipeline, self.tasks, self.history)
        caught = Counter(defect.layer for defect in defects)
        return UsageReport(
            total=total,
            wall_seconds=round((self.goal.completed or self.now) - self.goal.created, 3),
            **{f"by_{name}": _grouped(self.entries, key) for name, key in GROUPS.items()},
            rework=self._portion("rework", total),
            abandoned=self._portion("abandoned", total),
            first_pass=_first_pass(self.pipeline, self.tasks, self.history),
            human=human_time.measure(self.events, self.turns, self.pipeline, self.now),
            caught_by={layer: caught[layer] for layer in LAYERS},
            defects=defects,
        )

    def _portion(self, purpose: Purpose, total: Tally) -> Share:
        spent = tally(entry for entry in self.entries if entry.purpose == purpose)
        return Share(spent, share(getattr(spent, total.measure), getattr(total, total.measure)), total.measure)


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], str | None]) -> dict[str, Tally]:
    groups = defaultdict(list)
    for entry in entries:
        if name := key(entry):
            groups[name].append(entry)
    return {name: tally(members) for name, members in groups.items()}


def _first_pass(pipeline: Pipeline, tasks: Mapping[str, Task], history: Mapping[str | None, list[Event]]) -> FirstPass:
    outcomes = []
    for task in tasks.values():
        quorum = pipeline.pair(task.role_pair).review_policy.quorum
        first = [event.name for event in history[task.id] if event.name in ("approved", "rejected")][:quorum]
        if "rejected" in first or len(first) == quorum:
            outcomes.append("rejected" not in first)
    return FirstPass(sum(outcomes), len(outcomes), share(sum(outcomes), len(outcomes)))
