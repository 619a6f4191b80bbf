"""Anomalies, discoveries and trips of the circuit breaker, as the board keeps them."""

from liza.board.board import Board, Event
from liza.model.anomaly import Anomaly, Discovery
from liza.model.goal import Progress, Trigger

ANOMALY, TRIPPED, DISCOVERY = "anomaly", "circuit_breaker_tripped", "discovery"
REPORT = "circuit_breaker_report.md"


def log(board: Board, reporter: str, task: str | None, kind: str, summary: str, details: dict[str, str]) -> None:
    board.log(ANOMALY, reporter, None, type=kind, about=task, summary=summary, details=details)


def anomalies(board: Board, after: int = 0) -> list[Anomaly]:
    return [
        Anomaly(e.seq, e.time, e.details.get("about"), e.agent, *_content(e))
        for e in board.events(ANOMALY, after=after)
    ]


def _content(event: Event) -> tuple[str, str, dict[str, str]]:
    return event.details["type"], event.details["summary"], event.details.get("details", {})


def discoveries(board: Board) -> dict[str, Discovery]:
    return board.all(DISCOVERY, Discovery)


def open_trip(board: Board) -> Event | None:
    """The trip that no human has answered yet."""
    sprint = board.sprint
    held = sprint.status is Progress.CHECKPOINT and sprint.trigger is Trigger.CIRCUIT_BREAKER
    return board.latest(TRIPPED) if held else None


def acknowledged(board: Board) -> int:
    """The last event that a human's `resume` has put behind us."""
    trip = board.latest(TRIPPED)
    return (resolution_of(board, trip) or trip).seq if trip else 0


def resolution_of(board: Board, trip: Event) -> Event | None:
    return next(iter(board.events("sprint_resumed", after=trip.seq)), None)
