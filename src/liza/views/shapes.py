"""The board's contents as people and scripts see them, in `state.yaml` and from `liza get`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import msgspec

from liza.board.board import Board
from liza.board.events import Event
from liza.model import review
from liza.model.pipeline import Pipeline
from liza.model.task import DELIVERED, LIVE, Stage, Task
from liza.model.turn import Turn
from liza.util.text import one_line
from liza.util.times import stamp

Shape = dict[str, Any]


def to_builtins(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def with_all_fields(record: msgspec.Struct) -> Shape:
    """A record with every field, defaults included, and its time as text."""
    shape: Shape = to_builtins(dict(zip(record.__struct_encode_fields__, msgspec.structs.astuple(record), strict=True)))
    if "timestamp" in shape:
        shape["timestamp"] = stamp(shape["timestamp"])
    return shape


def without_blanks(shape: Mapping[str, Any]) -> Shape:
    return {key: value for key, value in shape.items() if value not in (None, "", [], {})}


def optional_timestamp(moment: float | None) -> str | None:
    return None if moment is None else stamp(moment)


def task(board: Board, pipeline: Pipeline, task: Task, *, history: bool = True) -> Shape:
    pair = pipeline.role_pairs[task.role_pair]
    lease = optional_timestamp(board.turn(task.turn).lease_expires) if task.turn else None
    shape = {
        "id": task.id,
        "type": pair.task_type or ("coding" if pair.writes_code else "planning"),
        "role_pair": task.role_pair,
        "title": task.headline,
        "description": task.description,
        "status": pipeline.status(task),
        "priority": task.priority,
        "assigned_to": task.assigned_to,
        "reviewing_by": task.reviewing_by,
        "worktree": board.paths.worktree(task.id) if task.has_worktree else None,
        "base_commit": task.base_commit,
        "iteration": task.iteration,
        "review_commit": task.review_commit,
        "approved_by": task.approvals[-1].agent if task.approvals else None,
        "approvals": [with_all_fields(approval) for approval in task.approvals],
        "merge_commit": task.merge_commit,
        "lease_expires": None if task.reviewing_by else lease,
        "review_lease_expires": lease if task.reviewing_by else None,
        "spec_ref": task.spec_ref,
        "epic_ref": task.epic_ref,
        "arch_ref": task.arch_ref,
        "plan_ref": task.plan_ref,
        "done_when": task.done_when,
        "criteria": list(task.criteria),
        "covers": list(task.covers),
        "proofs": [with_all_fields(proof) for proof in task.evidence.proofs],
        "scope": task.scope,
        "validation": list(task.validation),
        "complexity": task.complexity,
        "depends_on": list(task.depends_on),
        "parent_tasks": list(task.parent_tasks),
        "output": to_builtins(task.output),
        "transitions_executed": dict.fromkeys(task.transitions_executed, True),
        "supersedes": list(task.supersedes),
        "superseded_by": list(task.superseded_by),
        "rescope_reason": task.rescope_reason,
        "review_cycles_current": task.review_cycles_current,
        "review_cycles_total": task.review_cycles_total,
        "rejection_reason": "\n".join(
            f"{item.number}. {item.text}" for item in review.open_objections(task.objections)
        ),
        "objections": [with_all_fields(objection) for objection in task.objections],
        "findings": [with_all_fields(finding) for finding in task.evidence.findings],
        "checks": [with_all_fields(check) for check in task.evidence.checks],
        "blocked_reason": task.blocked_reason,
        "blocked_questions": list(task.blocked_questions),
        "integration_fix": bool(task.integration_failure),
        "integration_failure": task.integration_failure,
        "handoff_pending": task.handoff_pending,
        "handoff_events": [without_blanks(with_all_fields(handoff)) for handoff in task.handoff_events],
        "sprint": task.sprint,
        "created": stamp(task.created),
    }
    if history:
        shape["history"] = [history_entry(event) for event in board.history(task.id)]
    return shape


def history_entry(event: Event) -> Shape:
    return {"time": stamp(event.time), "event": event.name, "agent": event.agent, **event.details}


def log_entry(event: Event) -> Shape:
    task = {"task": event.task} if event.task else {}
    head = {"timestamp": stamp(event.time), "agent": event.agent, "action": event.name}
    return head | task | {"detail": summary_line(event), "seq": event.seq}


def summary_line(event: Event) -> str:
    """One line on an event."""
    keys = ("message", "reason", "intent", "summary", "description", "note")
    text = next((str(event.details[key]) for key in keys if key in event.details), None)
    return one_line(text or ", ".join(f"{key}: {value}" for key, value in event.details.items()), 300)


def goal(board: Board) -> Shape:
    goal = board.goal
    return {
        "id": goal.id,
        "description": goal.description,
        "spec_ref": goal.spec_ref,
        "entry_point": goal.entry_point,
        "base_commit": goal.base_commit,
        "created": stamp(goal.created),
        "status": goal.status.value,
    }


def sprint(board: Board) -> Shape:
    sprint = board.sprint
    moments = {"started": sprint.started, "checkpoint_at": sprint.checkpoint_at, "ended": sprint.ended}
    return {
        "id": sprint.id,
        "number": sprint.number,
        "goal_ref": board.goal.id,
        "timeline": {name: optional_timestamp(moment) for name, moment in moments.items()},
        "status": sprint.status.value,
        "checkpoint_trigger": to_builtins(sprint.trigger),
        "metrics": metrics(board),
    }


def counts_by_state(board: Board, pipeline: Pipeline) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for (pair, stage), count in board.counts().items():
        counts[pipeline.state_name(pair, stage)] += count
    return dict(counts)


def metrics(board: Board) -> Shape:
    counts = board.counts()

    def among(*stages: Stage) -> int:
        return sum(count for (_, stage), count in counts.items() if stage in stages)

    return {
        "tasks_total": sum(counts.values()),
        "tasks_done": among(*DELIVERED),
        "tasks_in_progress": among(*LIVE) - among(Stage.INITIAL, Stage.BLOCKED),
        "tasks_blocked": among(Stage.BLOCKED),
    }


def agents(board: Board) -> dict[str, Shape]:
    turns = {turn.agent: turn for turn in board.live_turns()}
    shapes = {
        seat.id: {
            "role": seat.role,
            "status": "IDLE",
            "current_task": None,
            "provider": seat.provider,
            "pid": seat.owner.pid,
            "heartbeat": stamp(seat.heartbeat),
            "lease_expires": stamp(seat.lease_expires),
            "registered_at": stamp(seat.registered_at),
        }
        for seat in board.seats().values()
    }
    return shapes | {agent: shapes.get(agent, {}) | _at_work(turn) for agent, turn in turns.items()}


def _at_work(turn: Turn) -> Shape:
    return {
        "role": turn.role,
        "status": "REVIEWING" if turn.type == "reviewer" else "WORKING",
        "current_task": turn.task,
        "provider": turn.provider,
        "turn": turn.id,
        "turn_started": stamp(turn.started),
        "worker": turn.where or None,
    }
