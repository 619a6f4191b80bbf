"""Every query on the board."""

import time
from collections.abc import Collection, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from liza.board import records, shared_limits
from liza.board.events import Alert, Details, Event
from liza.board.store import Store
from liza.git.goal_paths import GoalPaths
from liza.model.config import Config
from liza.model.goal import Goal, Spent, Sprint
from liza.model.task import DELIVERED, LIVE, TERMINAL, Stage, Task
from liza.model.turn import Outage, Seat, Turn
from liza.util.refusal import Refusal, unknown

T = TypeVar("T")
LIZA = "liza"  # The author of what code did by itself.
# Stored on every board, so they must outlast any renaming of these classes.
_STATE_KEYS: dict[type, str] = {Goal: "goal", Sprint: "sprint", Config: "config", Spent: "spent"}


def _among(stages: Collection[Stage]) -> str:
    return f"stage IN ({', '.join(repr(stage.value) for stage in stages)})"


def _first(stages: Collection[Stage], limit: int, newest: bool) -> str:
    order = f"ORDER BY seq {'DESC' if newest else ''} LIMIT {limit}"
    return f"seq IN (SELECT seq FROM tasks WHERE {_among(stages) if stages else 1} {order}) {order}"


class Board(Store):
    @property
    def paths(self) -> GoalPaths:
        return GoalPaths.of_board(self.path)

    @property
    def goal(self) -> Goal:
        return self._one(Goal)

    @property
    def sprint(self) -> Sprint:
        return self._one(Sprint)

    @property
    def config(self) -> Config:
        return self._one(Config)

    @property
    def spent(self) -> Spent:
        return self._one(Spent)

    def set(self, value: Goal | Sprint | Config | Spent) -> None:
        self.put("state", _STATE_KEYS[type(value)], value)

    def _one(self, shape: type[T]) -> T:
        value = self.get("state", _STATE_KEYS[shape], shape)
        if value is None:
            raise self.damaged(f"it has no {_STATE_KEYS[shape]}")
        return value

    # Tasks

    def find(self, task_id: str) -> Task | None:
        return next(iter(self._tasks("id = ?", task_id)), None)

    def has(self, task_id: str) -> bool:
        return bool(self.rows("SELECT 1 FROM tasks WHERE id = ?", task_id))

    def is_taken(self, task_id: str) -> bool:
        """In any letter case: an id names a folder, and macOS takes `A` and `a` for the same one."""
        return bool(self.rows("SELECT 1 FROM tasks WHERE id = ? COLLATE NOCASE", task_id))

    def task(self, task_id: str) -> Task:
        if task := self.find(task_id):
            return task
        recent = self.column("SELECT id FROM tasks ORDER BY seq DESC LIMIT 500")
        raise unknown("task", task_id, recent, remedy=lambda liza: f"`{liza} get tasks` lists them.")

    def tasks(self, stages: Collection[Stage] = (), *, limit: int = -1, newest: bool = False) -> list[Task]:
        return self._tasks(_first(stages, limit, newest))

    def fingerprints(
        self, stages: Collection[Stage], limit: int, *, newest: bool = False
    ) -> list[tuple[str, bytes, int]]:
        """Id, stored form and last event of each task, which is cheaper than the task."""
        last_event = "SELECT max(seq) FROM events WHERE task = id"
        return self.rows(f"SELECT id, data, ({last_event}) FROM tasks WHERE {_first(stages, limit, newest)}")

    def any_task(self, stages: Collection[Stage] = tuple(Stage)) -> bool:
        return bool(self.rows(f"SELECT 1 FROM tasks WHERE {_among(stages)} LIMIT 1"))

    def counts(self) -> dict[tuple[str, Stage], int]:
        rows = self.rows("SELECT stage, pair, count(*) FROM tasks GROUP BY stage, pair")
        return {(pair, Stage(stage)): count for stage, pair, count in rows}

    def ready(
        self, stages: Collection[Stage], pairs: Collection[str] | None = None
    ) -> list[tuple[str, str, int, Stage]]:
        """Id, pair, priority and stage of the tasks in these stages whose dependencies have all merged."""
        of_pairs = "" if pairs is None else f"AND pair IN ({', '.join('?' * len(pairs))})"
        sql = (
            f"SELECT id, pair, priority, stage FROM tasks WHERE {_among(stages)} {of_pairs} AND unmet = 0 ORDER BY seq"
        )
        return self.rows(sql, *(pairs or ()))

    def with_transitions_due(self) -> list[Task]:
        return sorted(self._tasks("due"), key=lambda task: (task.since, task.id))

    def finished_with_worktree(self) -> list[Task]:
        """Finished tasks that still have a worktree."""
        return self._tasks("leftover")

    def unmet(self, task_id: str) -> list[str]:
        return self.column(
            "SELECT other FROM links JOIN tasks ON id = other"
            f" WHERE kind = 'needs' AND task = ? AND NOT {_among(DELIVERED)}",
            task_id,
        )

    def dependents(self, task_id: str) -> list[Task]:
        return self._linked_to("needs", task_id)

    def children(self, task_id: str) -> list[Task]:
        return self._linked_to("parent", task_id)

    def edges(self) -> dict[str, list[str]]:
        """What each unfinished task depends on."""
        edges: dict[str, list[str]] = {}
        sql = f"SELECT task, other FROM links JOIN tasks ON id = task WHERE kind = 'needs' AND {_among(LIVE)}"
        for task, other in self.rows(sql):
            edges.setdefault(task, []).append(other)
        return edges

    def save(self, task: Task, event: Details | None = None, by: str = LIZA) -> Task:
        """Store a task, with the event that explains the change."""
        with self.transaction():
            before = self.find(task.id)
            if before is None or before.stage is not task.stage:
                task = replace(task, since=time.time())
            self.rows(
                "INSERT INTO tasks (id, pair, stage, priority, due, leftover, data) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
                " ON CONFLICT (id) DO UPDATE SET stage = ?3, priority = ?4, due = ?5, leftover = ?6, data = ?7",
                *(task.id, task.role_pair, task.stage.value, task.priority, bool(task.transitions_due)),
                *(task.has_worktree and task.stage in TERMINAL, msgspec.json.encode(task)),
            )
            if task.parent_tasks != (before.parent_tasks if before else ()):
                self._link("parent", task.id, task.parent_tasks)
            if task.depends_on != (before.depends_on if before else ()):
                self._link("needs", task.id, task.depends_on)
                self._recount([task.id])
                records.GRAPH_VERSION.put(self, self.graph_version() + 1)
            if task.stage in DELIVERED:
                self._recount(self.column("SELECT task FROM links WHERE kind = 'needs' AND other = ?", task.id))
            if event:
                self.log(event, by, task.id)
        return task

    def graph_version(self) -> int:
        return records.GRAPH_VERSION.get(self) or 0

    def _tasks(self, where: str, *values: object) -> list[Task]:
        return self.decoded(Task, f"SELECT data FROM tasks WHERE {where}", *values)

    def _linked_to(self, kind: str, other: str) -> list[Task]:
        return self._tasks("id IN (SELECT task FROM links WHERE kind = ? AND other = ?) ORDER BY seq", kind, other)

    def _link(self, kind: str, task_id: str, others: Sequence[str]) -> None:
        self.rows("DELETE FROM links WHERE kind = ? AND task = ?", kind, task_id)
        for other in others:
            self.rows("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", kind, task_id, other)

    def _recount(self, task_ids: Sequence[str]) -> None:
        # A dependency that is not stored yet, because it comes later in the same batch, counts as unmet.
        for task_id in task_ids:
            self.rows(
                "UPDATE tasks SET unmet = (SELECT count(*) FROM links WHERE kind = 'needs' AND task = ?1 AND NOT EXISTS"
                f" (SELECT 1 FROM tasks WHERE id = other AND {_among(DELIVERED)})) WHERE id = ?1",
                task_id,
            )

    # Events

    def log(self, event: Details, by: str = LIZA, task: str | None = None) -> None:
        with self.transaction():
            self.rows(
                "INSERT INTO events (time, name, agent, task, details) VALUES (?, ?, ?, ?, ?)",
                *(time.time(), event.NAME, by, task, msgspec.json.encode(event.stored())),
            )

    def history(self, task_id: str) -> list[Event]:
        return self._events("task = ?", task_id)

    def events(self, *kinds: type[Details], after: int = 0) -> list[Event]:
        names = [kind.NAME for kind in kinds]
        named = f"name IN ({', '.join('?' * len(names))})" if names else "1"
        return self._events(f"{named} AND seq > ?", *names, after)

    def latest(self, kind: type[Details]) -> Event | None:
        return self._newest("name = ?", kind)

    def latest_other_than(self, kind: type[Details]) -> Event | None:
        return self._newest("name != ?", kind)

    def _newest(self, condition: str, kind: type[Details]) -> Event | None:
        newest = f"SELECT seq FROM events WHERE {condition} ORDER BY seq DESC LIMIT 1"
        return next(iter(self._events(f"seq = ({newest})", kind.NAME)), None)

    def last_event(self) -> int:
        return int(self.column("SELECT coalesce(max(seq), 0) FROM events")[0])

    def _events(self, where: str, *values: object) -> list[Event]:
        rows = self.rows(
            f"SELECT seq, time, name, agent, task, details FROM events WHERE {where} ORDER BY seq", *values
        )
        return [Event(*row[:5], details=msgspec.json.decode(row[5])) for row in rows]  # type: ignore[misc]

    def alert(self, key: str, category: str, message: str, *, urgent: bool = False, task: str | None = None) -> None:
        """Tell the human, once for each key."""
        with self.transaction():
            if not records.SENT_ALERTS.get(self, key):
                records.SENT_ALERTS.put(self, key, True)
                self.log(Alert(category=category, message=message, urgent=urgent, about=task), LIZA)

    # Turns and seats

    def turn(self, turn_id: str) -> Turn:
        if found := self._turns("id = ?", turn_id):
            return found[0]
        raise Refusal(
            f"The board has no turn {turn_id}.", remedy="stop working and end your turn.", code="stale_caller"
        )

    def turns(self, task_id: str | None = None) -> list[Turn]:
        return self._turns("task = ? ORDER BY seq", task_id) if task_id else self._turns("1 ORDER BY seq")

    def live_turns(self) -> list[Turn]:
        return sorted(self._turns("live"), key=lambda turn: turn.started)

    def last_turn(self, task_id: str | None, role: str) -> Turn | None:
        return next(iter(self._turns("task IS ? AND role = ? ORDER BY seq DESC LIMIT 1", task_id, role)), None)

    def last_turn_of(self, agent: str) -> Turn | None:
        return next(iter(self._turns("CAST(data AS TEXT) ->> 'agent' = ? ORDER BY seq DESC LIMIT 1", agent)), None)

    def next_turn_number(self) -> int:
        return int(self.column("SELECT coalesce(max(seq), 0) + 1 FROM turns")[0])

    def save_turn(self, turn: Turn) -> Turn:
        with self.transaction():
            self.rows(
                "INSERT INTO turns (id, task, role, live, data) VALUES (?1, ?2, ?3, ?4, ?5)"
                " ON CONFLICT (id) DO UPDATE SET live = ?4, data = ?5",
                *(turn.id, turn.task, turn.role, turn.ended is None, msgspec.json.encode(turn)),
            )
        return turn

    def _turns(self, where: str, *values: object) -> list[Turn]:
        return self.decoded(Turn, f"SELECT data FROM turns WHERE {where}", *values)

    def seats(self) -> dict[str, Seat]:
        return records.SEATS.all(self)

    def outages(self, now: float) -> dict[str, Outage]:
        """The providers that are down now."""
        of_all_goals, own = shared_limits.read().items(), records.OUTAGES.all(self).items()
        return {name: outage for name, outage in (*of_all_goals, *own) if outage.until is None or outage.until > now}
