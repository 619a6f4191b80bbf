"""One line of what `liza doctor` reports."""

from liza.util.record import Record

OK, WARN, FAIL = "ok", "warn", "fail"


class Check(Record, frozen=True):
    state: str
    subject: str
    detail: str
    remedy: str = ""
