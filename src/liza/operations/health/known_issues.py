"""The one list of what is known to be wrong: discoveries, caveats, reservations and a scan's lesser findings."""

import time
from collections.abc import Iterable, Sequence
from typing import get_args

from msgspec.structs import replace

from liza.board import events, health, records
from liza.board.board import Board
from liza.model import graph
from liza.model.anomaly import DEFERRED, DISMISSED, SERIOUS, Discovery, Severity, Source, Urgency
from liza.model.task import DELIVERED, LIVE, Subtask, Task
from liza.util.refusal import unknown


def add(
    board: Board,
    by: str,
    task_id: str | None,
    description: str,
    *,
    source: Source = "discovery",
    severity: Severity = "medium",
    urgency: Urgency = "deferred",
    recommendation: str = "",
    commands: Sequence[str] = (),
) -> Discovery:
    """What is reported again in the same words stays one entry, unless it is now said to be worse."""
    known = health.discoveries(board)
    same = next((old for old in listed(board) if old.description == description), None)
    if same and _rank(same.severity) <= _rank(severity) and urgency in (same.urgency, "deferred"):
        return same
    if same:  # It may only have become more urgent.
        severity = min(same.severity, severity, key=_rank)
    found = Discovery(
        id=same.id if same else f"disc-{len(known) + 1}",
        by=by,
        during=task_id,
        description=description,
        severity=severity,
        urgency=urgency,
        recommendation=recommendation,
        created=time.time(),
        source=source,
        commands=tuple(commands),
    )
    records.DISCOVERIES.put(board, found.id, found)
    board.log(events.DiscoveryLogged(description=description, discovery=found.id), by, task_id)
    return found


def add_from_landed(board: Board, task: Task, lesser_findings: Iterable[Subtask]) -> None:
    """Only now, so that nothing is listed that a later round of review put right."""
    doer = board.turn(task.submission.turn).agent if task.submission else ""
    for caveat in task.submission.caveats if task.submission else ():
        add(board, doer, task.id, caveat, source="caveat")
    for approval in task.approvals:
        for reservation in approval.reservations:
            add(board, approval.agent, task.id, reservation, source="reservation")
    for finding in lesser_findings:
        if finding.known_issue:
            continue  # It is listed already.
        add(
            board,
            doer,
            task.id,
            finding.desc,
            source="scan",
            severity=finding.severity or "medium",
            recommendation=finding.done_when,
            commands=finding.validation,
        )


def require_listed(board: Board, entries: Iterable[Subtask]) -> None:
    named = [entry.known_issue for entry in entries if entry.known_issue]
    ids = [found.id for found in listed(board)] if named else []
    for name in named:
        if name not in ids:
            raise unknown(
                "known issue",
                name,
                ids,
                remedy=lambda liza: f"give an id from `{liza} status`, or leave `known_issue` out.",
            )


def hand_to(board: Board, issue_id: str, task_id: str) -> None:
    """It leaves the list when that task lands."""
    found = health.discoveries(board)[issue_id]
    records.DISCOVERIES.put(board, issue_id, replace(found, converted_to_task=task_id, settled_by_human=False))


def listed(board: Board) -> list[Discovery]:
    """Those that are neither fixed nor dismissed, the worst first."""
    unresolved = [found for found in health.discoveries(board).values() if not _is_resolved(board, found)]
    return sorted(unresolved, key=lambda found: (_rank(found.severity), found.created))


def needing_human(board: Board) -> list[Discovery]:
    """An agent may put a serious one off, but only a person may let the goal end with it."""
    serious = (found for found in listed(board) if found.severity in SERIOUS)
    return [found for found in serious if not found.settled_by_human]


def accept_serious(board: Board) -> None:
    """They stay listed. One that a task is about to fix is asked about again if that task is given up."""
    for found in needing_human(board):
        if any(task.stage in LIVE for task in _fixes(board, found)):
            continue
        records.DISCOVERIES.put(board, found.id, replace(found, converted_to_task=DEFERRED, settled_by_human=True))


def concerning(board: Board, task: Task) -> list[Discovery]:
    """Those that came up in a task which this one builds on, or that name a file which it names."""
    related = {task.id, *task.depends_on, *task.parent_tasks, *task.supersedes}
    announced = task.checkpoint.files_to_modify if task.checkpoint else ()
    paths = _paths_in(" ".join([task.description, task.scope, *announced, *task.evidence.changed]))
    others = (found for found in listed(board) if found.converted_to_task != task.id)
    return [found for found in others if found.during in related or paths & _paths_in(found.description)]


def _paths_in(text: str) -> set[str]:
    """The names of files, without their folders or line numbers."""
    words = (word.strip("`'\"(),;.").partition(":")[0].rpartition("/")[2] for word in text.split())
    return {word for word in words if "." in word and len(word) > len("e.g")}


def _is_resolved(board: Board, found: Discovery) -> bool:
    fixes = _fixes(board, found)
    is_fixed = bool(fixes) and all(task.stage in DELIVERED for task in fixes)
    return is_fixed or found.converted_to_task == DISMISSED


def _fixes(board: Board, found: Discovery) -> list[Task]:
    if not found.converted_to_task or found.converted_to_task in (DEFERRED, DISMISSED):
        return []
    return graph.current_tasks([found.converted_to_task], board.task)


def _rank(severity: Severity) -> int:
    return get_args(Severity).index(severity)
