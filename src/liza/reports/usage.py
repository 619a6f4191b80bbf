"""What the goal has cost, and where its defects were caught. All of it is derived from turns and events."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from liza.board import events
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
    human: human_time.HumanTime
    caught_by: dict[str, int]
    defects: list[Defect]

    def by(self, group: str) -> list[tuple[str, Tally]]:
        """The costliest first."""
        tallies: dict[str, Tally] = getattr(self, f"by_{group}")
        return sorted(tallies.items(), key=lambda item: -(getattr(item[1], self.total.measure) or 0))


class GoalRecords:
    """The board's records at one moment."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.pipeline = workspace.pipeline
        board = workspace.board
        with board.transaction(write=False):
            self.goal = board.goal
            self.config = board.config
            self.events = board.events()
            self.tasks = {task.id: task for task in board.tasks()}
            self.turns = board.turns()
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
        setbacks: list[type[events.Details]] = [events.Rejected, events.IntegrationFailed]
        if turn.type == "doer":
            setbacks.append(events.SubmissionRefused)
        was_sent_back = any(event.is_a(*setbacks) and event.time < turn.started for event in self.history[task.id])
        is_fix = any(self.pipeline.pair(self.tasks[name].role_pair).starts_when for name in task.parent_tasks)
        return "rework" if was_sent_back or is_fix else "first_pass"

    def usage(self) -> UsageReport:
        total = tally(self.entries)
        defects = caught_defects(self.pipeline, self.tasks, self.history)
        caught = Counter(defect.layer for defect in defects)
        return UsageReport(
            total=total,
            wall_seconds=round((self.goal.completed or self.now) - self.goal.created, 3),
            **{f"by_{name}": _grouped(self.entries, key) for name, key in GROUPS.items()},
            rework=self._share_of("rework", total),
            abandoned=self._share_of("abandoned", total),
            first_pass=_first_pass(self.pipeline, self.tasks, self.history),
            human=human_time.measure(self.events, self.turns, self.pipeline, self.now),
            caught_by={layer: caught[layer] for layer in LAYERS},
            defects=defects,
        )

    def _share_of(self, purpose: Purpose, total: Tally) -> Share:
        spent = tally(entry for entry in self.entries if entry.purpose == purpose)
        measure = total.measure
        return Share(spent, share(getattr(spent, measure), getattr(total, measure)), measure)


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], str | None]) -> dict[str, Tally]:
    groups = defaultdict(list)
    for entry in entries:
        name = key(entry)
        if name:
            groups[name].append(entry)
    return {name: tally(members) for name, members in groups.items()}


def _first_pass(pipeline: Pipeline, tasks: Mapping[str, Task], history: Mapping[str | None, list[Event]]) -> FirstPass:
    approved = judged = 0
    for task in tasks.values():
        quorum = pipeline.pair(task.role_pair).review_policy.quorum
        verdicts = [event for event in history[task.id] if event.is_a(events.Approved, events.Rejected)]
        if any(verdict.is_a(events.Rejected) for verdict in verdicts[:quorum]):
            judged += 1
        elif len(verdicts) >= quorum:
            judged += 1
            approved += 1
    return FirstPass(approved, judged, share(approved, judged))
