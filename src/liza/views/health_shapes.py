"""Anomalies, discoveries and the circuit breaker, as `state.yaml` and `liza get` show them."""

from liza.board import events, health
from liza.board.board import Board
from liza.board.events import Event
from liza.model.anomaly import Anomaly, Discovery
from liza.util.times import stamp
from liza.views import shapes


def sections(board: Board, limit: int = 0) -> shapes.Shape:
    """For `state.yaml` and `liza get`. With a limit, only the newest of each list."""
    trip = health.open_trip(board)
    return {
        "anomalies": [anomaly_shape(found) for found in health.anomalies(board)[-limit:]],
        "discovered": [discovery_shape(found) for found in list(health.discoveries(board).values())[-limit:]],
        "circuit_breaker": {
            "status": "TRIGGERED" if trip else "OK",
            "current_trigger": trip
            and _trip_shape(board, trip) | {"report_file": board.paths.state_file(health.REPORT)},
            "history": [_trip_shape(board, past) for past in board.events(events.CircuitBreakerTripped)[-limit:]],
        },
    }


def anomaly_shape(found: Anomaly) -> shapes.Shape:
    return {key: value for key, value in shapes.with_all_fields(found).items() if key != "seq"}


def discovery_shape(found: Discovery) -> shapes.Shape:
    return shapes.with_all_fields(found) | {"created": stamp(found.created)}


def _trip_shape(board: Board, trip: Event) -> shapes.Shape:
    resolution = health.resolution_of(board, trip)
    return {
        "timestamp": stamp(trip.time),
        **{key: trip.details[key] for key in ("pattern", "severity", "response")},
        "resolved_at": resolution and stamp(resolution.time),
    }
