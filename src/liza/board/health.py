"""Anomalies, discoveries and trips of the circuit breaker, as the board keeps them."""

from liza.board import events, records
from liza.board.board import Board
from liza.board.events import Event
from liza.model.anomaly import Anomaly, Discovery
from liza.model.goal import Progress, Trigger

REPORT = "circuit_breaker_report.md"


def log(board: Board, reporter: str, task: str | None, kind: str, summary: str, details: dict[str, str]) -> None:
    board.log(events.AnomalyLogged(type=kind, about=task, summary=summary, details=details), reporter)


def anomalies(board: Board, after: int = 0) -> list[Anomaly]:
    return [_anomaly(event) for event in board.events(events.AnomalyLogged, after=after)]


def _anomaly(event: Event) -> Anomaly:
    logged = event.read(events.AnomalyLogged)
    return Anomaly(event.seq, event.time, logged.about, event.agent, logged.type, logged.summary, logged.details)


def discoveries(board: Board) -> dict[str, Discovery]:
    return records.DISCOVERIES.all(board)


def open_trip(board: Board) -> Event | None:
    """The trip that no human has answered yet."""
    sprint = board.sprint
    held = sprint.status is Progress.CHECKPOINT and sprint.trigger is Trigger.CIRCUIT_BREAKER
    return board.latest(events.CircuitBreakerTripped) if held else None


def acknowledged(board: Board) -> int:
    """The last event that a human's `resume` has put behind us."""
    trip = board.latest(events.CircuitBreakerTripped)
    return (resolution_of(board, trip) or trip).seq if trip else 0


def resolution_of(board: Board, trip: Event) -> Event | None:
    return next(iter(board.events(events.SprintResumed, after=trip.seq)), None)
