"""One line of what `liza doctor` reports."""

from enum import StrEnum

from liza.util.record import Record


class State(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


class Check(Record, frozen=True):
    state: State
    subject: str
    detail: str
    remedy: str = ""
