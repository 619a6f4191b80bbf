"""One consistent reading of everything on the first screen."""

import time
from collections import deque

from liza.agents import transcript
from liza.agents.providers import catalog
from liza.board import events, health, records
from liza.board.events import Event
from liza.commands import clock_alerts, narration, view_sync
from liza.git.goal_paths import GoalPaths
from liza.model.config import Config
from liza.model.goal import Goal, Need, Progress, Spent, Sprint
from liza.model.task import FOR_DOER, FOR_REVIEWER, Task
from liza.model.turn import Outage, Seat, Turn
from liza.operations.agent import orchestration, seats
from liza.operations.workspace import Workspace
from liza.reports import goal_status
from liza.util.record import Record

_EVENTS = 500
_TAIL = 32 << 10  # Enough of a transcript to hold its last step.


class Snapshot(Record, frozen=True, kw_only=True):
    now: float
    paths: GoalPaths
    goal: Goal
    sprint: Sprint
    config: Config
    spent: Spent
    supervised: bool
    tasks: dict[str, Task]  # The same object for as long as the board is unchanged.
    doing: list[tuple[Turn, str]]
    idle: list[Seat]
    unstaffed: list[str]  # Roles whose work keeps single agents waiting.
    outages: list[Outage]
    needs: list[Need]
    alerts: list[Event]
    events: list[Event]
    discoveries: int  # That nobody has settled.

    @property
    def complete(self) -> bool:
        return self.goal.status is Progress.COMPLETED


class Watcher:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._version = -1
        self._seen = max(0, workspace.board.last_event() - _EVENTS)
        self._tasks: dict[str, Task] = {}
        self._alerts: list[Event] = []
        self._events: deque[Event] = deque(maxlen=_EVENTS)

    def look(self) -> Snapshot:
        self._check_on_the_run()
        workspace = self._workspace
        board = workspace.board
        now = time.time()
        version = board.version()
        with board.transaction(write=False):
            if version != self._version:
                self._version, self._tasks = version, {task.id: task for task in board.tasks()}
            self._alerts += board.events(events.Alert, after=self._alerts[-1].seq if self._alerts else 0)
            self._events += [event for event in board.events(after=self._seen) if narration.sentence(event)]
            self._seen = board.last_event()
            turns = board.live_turns()
            busy = {turn.agent for turn in turns}
            return Snapshot(
                now=now,
                paths=self._workspace.paths,
                goal=board.goal,
                sprint=board.sprint,
                config=board.config,
                spent=board.spent,
                supervised=workspace.is_supervised(),
                tasks=self._tasks,
                doing=[(turn, self._last_step(turn)) for turn in turns],
                idle=[seat for seat in board.seats().values() if seat.id not in busy and not seats.is_dead(seat.owner)],
                unstaffed=[] if turns else self._unstaffed(),
                outages=[outage for outage in board.outages(now).values() if outage.until],
                needs=goal_status.needs(workspace),
                alerts=list(self._alerts),
                events=list(self._events),
                discoveries=sum(not found.converted_to_task for found in health.discoveries(board).values()),
            )

    def _check_on_the_run(self) -> None:
        """With no supervisor, nobody else would notice a stall."""
        workspace = self._workspace
        workspace.board.require_file()
        before = workspace.board.latest(events.Alert)
        clock_alerts.raise_due(workspace)
        if workspace.board.latest(events.Alert) != before:
            view_sync.refresh(workspace)

    def _unstaffed(self) -> list[str]:
        board, pipeline = self._workspace.board, self._workspace.pipeline
        seated = {seat.role for seat in board.seats().values()}
        if not seated:
            return []
        wanted = {pipeline.pair(row[1]).doer for row in board.ready(FOR_DOER)}
        wanted |= {pipeline.pair(row[1]).reviewer for row in board.ready(FOR_REVIEWER)}
        if orchestration.causes(self._workspace):
            wanted.add(pipeline.orchestrator)
        return sorted(wanted - seated)

    def _last_step(self, turn: Turn) -> str:
        if not turn.owner:
            return "by hand"
        if seats.is_dead(turn.owner):
            return "its supervisor died; the next run takes over"
        queued = records.QUEUED.get(self._workspace.board, turn.id)
        if queued:
            return f"waiting for {queued.wants}"
        file = transcript.path(self._workspace.state, turn.id)
        steps = transcript.readable(file, catalog.provider(turn.provider), last_bytes=_TAIL)
        said = [step for step in steps if step.strip()]
        if said:
            return said[-1]
        return "reviewing" if turn.type == "reviewer" else "working"
