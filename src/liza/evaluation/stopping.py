"""Why a measurement ended before its last case. What it had paid for by then is reported."""

from enum import StrEnum


class StopCause(StrEnum):
    """The values appear in JSON, as `stopped`."""

    INTERRUPTED = "interrupted"
    BUDGET = "budget"
    LOGIN = "login"
    FAULTS = "faults"  # Several cases in a row got no score.


class Stopped(Exception):
    """Nothing more can be done now."""

    def __init__(self, cause: StopCause, detail: str = "") -> None:
        self.cause = cause
        self.detail = detail
