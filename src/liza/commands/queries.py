"""What `liza get` can be asked. Each part of the board is read only when a query names it."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from liza.board import events
from liza.commands.call import Call
from liza.model.task import Task
from liza.operations.goal import human_notes
from liza.reports import requirements
from liza.util.refusal import unknown
from liza.util.times import span, stamp
from liza.views import health_shapes, shapes
from liza.views.shapes import Shape

Lazy = dict[str, Callable[[], Any]]


class Queries:
    def __init__(self, call: Call) -> None:
        self._workspace = call.workspace
        self._board = call.workspace.board
        self._turn = call.caller.turn
        self._now = time.time()

    def answer(self, query: str) -> Any:
        """A reserved name wins, then the longest id that the query begins with."""
        board = self._board
        steps = query.split(".")
        head, *rest = steps
        if head in ("tasks", "task") and rest:
            return self._about_tasks(rest)
        if head in ("agents", "agent") and rest:
            return self._about_agents(rest)
        roots: Lazy = {
            "goal": lambda: shapes.goal(board),
            "config": lambda: shapes.to_builtins(board.config),
            "sprint": lambda: self._about_sprint(rest[:1]),
            "metrics": self.metrics,
            "requirements": lambda: self._requirements(rest),
            "human_notes": self._notes,
            "quarantined_verdicts": list,  # A verdict from a turn that lost its claim is refused, never held.
            "anomalies": lambda: health_shapes.sections(board)["anomalies"],
            "discovered": lambda: health_shapes.sections(board)["discovered"],
            "circuit_breaker": lambda: health_shapes.sections(board)["circuit_breaker"],
        }
        if head in roots:
            return _descend(roots[head](), rest)
        if self._task_prefix(steps):
            return self._about_tasks(steps)
        if head in shapes.agents(board):
            return self._about_agents(steps)
        raise unknown(
            "query, task or agent",
            head,
            ["tasks", "agents", *roots],
            remedy=f"use an id, or: tasks, agents, {', '.join(roots)}.",
        )

    def task(self, task: Task, *, history: bool = True) -> Shape:
        shape = shapes.task(self._board, self._workspace.pipeline, task, history=history)
        if self._turn and self._turn.type == "reviewer" and self._turn.task == task.id:
            # Reviewers of a quorum do not see each other's verdict.
            shape |= {"approvals": [], "approved_by": None}
            shape["findings"] = [finding | {"accepted_by": []} for finding in shape["findings"]]
            if history:
                shape["history"] = [entry for entry in shape["history"] if entry["event"] != "approved"]
        return shape

    def ages(self, task: Task) -> Shape:
        return {"age": span(self._now - task.created), "time_in_status": span(self._now - task.since)}

    def _task_prefix(self, steps: Sequence[str]) -> int:
        """How many of the steps make up a task's id, which may hold dots itself. 0 if none does."""
        for length in range(len(steps), 0, -1):
            if self._board.has(".".join(steps[:length])):
                return length
        return 0

    def _about_tasks(self, steps: Sequence[str]) -> Any:
        board = self._board
        if list(steps) == ["completion_rate"]:
            return self._progress()
        if list(steps) == ["avg_iteration_count"]:
            counts = [task.iteration for task in board.tasks() if task.iteration]
            return round(sum(counts) / len(counts), 2) if counts else 0
        length = self._task_prefix(steps) or 1
        task = board.task(".".join(steps[:length]))
        shape = self.task(task)
        if steps[length:]:
            shape |= self.ages(task) | {"transition_id": str(board.history(task.id)[-1].seq)}
        return _descend(shape, steps[length:])

    def agents(self) -> dict[str, Shape]:
        """Each agent, with what is computed about it."""
        from liza.operations.agent import seats  # It loads psutil.

        board = self._board
        registered = board.seats()
        turns = {turn.agent: turn for turn in board.live_turns()}
        dead = seats.dead_agents(board)
        described = shapes.agents(board)
        for name, shape in described.items():
            seat = registered.get(name)
            turn = turns.get(name)
            owner = None
            beat = None
            if seat:
                owner = seat.owner
                beat = seat.heartbeat
            elif turn:
                owner = turn.owner
                beat = turn.lease_expires and turn.lease_expires - board.config.lease_duration
            shape |= {
                "id": name,
                "health": "DEAD" if name in dead else "OK",
                "pid": owner.pid if owner else None,
                "time_since_heartbeat": span(self._now - beat) if beat else None,
                "time_on_task": span(self._now - turn.started) if turn else None,
            }
        return described

    def _about_agents(self, steps: Sequence[str]) -> Any:
        agents = self.agents()
        active = sum("turn" in agent for agent in agents.values())
        computed = {"active_count": active, "utilization": _percent(active, len(agents))}
        if steps[0] not in agents | computed:
            raise unknown(
                "agent",
                steps[0],
                agents | computed,
                remedy=lambda liza: f"`{liza} get agents` lists those present now.",
            )
        return _descend(agents | computed, steps)

    def _about_sprint(self, field: Sequence[str]) -> Shape:
        board = self._board
        shape = shapes.sprint(board)
        cap = board.config.max_hours
        if list(field) in ([], ["metrics"]):
            shape["metrics"] = self.metrics()
        return shape | {
            "elapsed": span((board.sprint.ended or self._now) - board.sprint.started),
            "remaining": cap and span((cap - board.spent.hours(self._now)) * 3600),
            "progress_percent": self._progress(),
        }

    def _progress(self) -> int:
        counted = shapes.metrics(self._board)
        return _percent(counted["tasks_done"], counted["tasks_total"])

    def metrics(self) -> Shape:
        board = self._board
        tasks = board.tasks()
        review_events = board.events(events.Approved, events.Rejected, events.SubmittedForReview)
        counts = Counter(event.name for event in review_events)
        approvals = counts[events.Approved.NAME]
        rejections = counts[events.Rejected.NAME]
        verdicts = approvals + rejections
        reviewed = [task for task in tasks if task.review_commit]
        merged = [task for task in reviewed if task.merge_commit]
        return shapes.metrics(board) | {
            "iterations_total": sum(task.iteration for task in tasks),
            "review_cycles_total": sum(task.review_cycles_total for task in tasks),
            "review_verdict_approvals": approvals,
            "review_verdict_rejections": rejections,
            "review_verdict_count": verdicts,
            "review_verdict_approval_rate_percent": _percent(approvals, verdicts),
            "task_submitted_for_review_count": counts[events.SubmittedForReview.NAME],
            "task_outcome_approval_rate_percent": _percent(len(merged), len(reviewed)),
        }

    def _requirements(self, steps: Sequence[str]) -> list[Shape] | Shape:
        """By id where the query goes on to name one."""
        rows: list[Shape] = shapes.to_builtins(requirements.table(self._board))
        return {row["id"]: row for row in rows} if steps else rows

    def _notes(self) -> list[Shape]:
        return [
            {
                "timestamp": stamp(note.time),
                "message": note.read(events.HumanNote).message,
                "for": note.task or human_notes.ALL,
                "orchestrator_seen_at": shapes.optional_timestamp(seen),
            }
            for note, seen in human_notes.with_when_seen(self._board)
        ]


def _descend(value: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        if not isinstance(value, dict):
            raise unknown("key", step, [], remedy="leave it out: what comes before it has no keys.")
        if step not in value:
            raise unknown("key", step, value)
        value = value[step]
    return value


def _percent(part: int, whole: int) -> int:
    return round(100 * part / whole) if whole else 0
