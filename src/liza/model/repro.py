"""A command that shows a defect by failing, with the files that it needs."""

import base64
from enum import StrEnum

from liza.util.record import Record
from liza.util.refusal import Refusal


class SavedFile(Record, frozen=True):
    path: str  # From the root of the checkout.
    content: str
    executable: bool = False
    is_base64: bool = False  # It was not text.

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.content) if self.is_base64 else self.content.encode()


class Ending(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    CANNOT_RUN = "cannot-run"  # Which says nothing about the code.


class Attempt(Record, frozen=True):
    """One run of a repro."""

    commit: str
    ending: Ending
    detail: str  # Such as "exited with 1".
    output: str = ""  # Its end.


class Repro(Record, frozen=True):
    command: str
    files: tuple[SavedFile, ...] = ()
    latest: Attempt | None = None

    @property
    def has_passed(self) -> bool:
        return self.latest is not None and self.latest.ending is Ending.PASSED


def has_a_secret() -> Refusal:
    """It would be stored masked, and then do something else."""
    return Refusal(
        "The repro has a secret in it, so it cannot be stored.",
        remedy="have the command read the secret from its variable or from the .env file.",
    )


def too_slow(seconds: float) -> Refusal:
    return Refusal(
        f"The repro did not end within the {seconds:g} s that your shell waits, so your verdict is not recorded.",
        remedy="give a quicker command, such as one test alone, or leave out --repro.",
        code="timeout",
    )
