"""What agents report beside their task: anomalies and discoveries."""

from collections.abc import Mapping

from msgspec.structs import replace

from liza.board import events, health, records
from liza.board.board import Board
from liza.model import anomaly
from liza.model.anomaly import DEFERRED, DISMISSED, SERIOUS, Discovery, Severity, Urgency
from liza.model.task import LIVE
from liza.operations.agent import orchestration
from liza.operations.health import known_issues
from liza.operations.workspace import Caller
from liza.util.refusal import unknown
from liza.util.text import one_line

SET_ASIDE = (DEFERRED, DISMISSED)


def log_anomaly(board: Board, caller: Caller, kind: str, summary: str, details: Mapping[str, str]) -> None:
    turn = caller.turn
    if turn and "provider" in anomaly.REPORTABLE.get(kind, ()):
        details = {**details, "provider": turn.provider}
    health.log(board, caller.name, turn.task if turn else None, kind, summary, anomaly.checked_details(kind, details))


def log_discovery(
    board: Board, caller: Caller, description: str, severity: Severity, urgency: Urgency, recommendation: str
) -> Discovery:
    with board.transaction():
        during = caller.turn.task if caller.turn else None
        found = known_issues.add(
            board, caller.name, during, description, severity=severity, urgency=urgency, recommendation=recommendation
        )
        if urgency == "immediate":
            board.alert(found.id, "URGENT DISCOVERY", f"{found.id}: {one_line(description, 300)}", task=found.during)
            if not _could_wake_it_for_ever(board, caller):
                orchestration.wake(board, found.id, _wake_message(found))
    return found


def _could_wake_it_for_ever(board: Board, caller: Caller) -> bool:
    """The orchestrator itself, or the last of a line of tasks that it added each for the one before."""
    if not caller.turn:
        return False
    return not caller.turn.task or len(board.task(caller.turn.task).lineage) >= anomaly.REPLACEMENTS


def _wake_message(found: Discovery) -> str:
    advice = found.recommendation and f" It recommends: {found.recommendation}"
    return (
        f"{found.by} made the {found.severity} discovery {found.id}: {found.description}{advice}\n"
        f"Add a task if the goal needs one, then: liza set-discovery-disposition {found.id} TASK_ID|deferred|dismissed"
    )


def discovery(board: Board, discovery_id: str) -> Discovery:
    known = health.discoveries(board)
    if discovery_id not in known:
        raise unknown("discovery", discovery_id, known, remedy=lambda liza: f"`{liza} get discovered` lists them.")
    return known[discovery_id]


def settle_discovery(board: Board, caller: Caller, discovery_id: str, disposition: str) -> Discovery:
    with board.transaction():
        found = discovery(board, discovery_id)
        if disposition not in SET_ASIDE and not board.has(disposition):
            remedy = "give `deferred`, `dismissed` or the id of a task that you have added."
            raise unknown("task", disposition, SET_ASIDE, remedy=remedy)
        if found.severity in SERIOUS and not caller.human and _would_close_at_once(board, disposition):
            disposition = DEFERRED  # It stays listed, for a person to decide.
        is_accepted = caller.human and disposition in SET_ASIDE
        settled = replace(found, converted_to_task=disposition, settled_by_human=is_accepted)
        records.DISCOVERIES.put(board, discovery_id, settled)
        records.WAKE_CAUSES.delete(board, discovery_id)
        board.log(events.DiscoverySettled(message=f"{discovery_id}: {disposition}"), caller.name)
    return settled


def _would_close_at_once(board: Board, disposition: str) -> bool:
    if disposition in SET_ASIDE:
        return disposition == DISMISSED
    return board.task(disposition).stage not in LIVE
