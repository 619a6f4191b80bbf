"""What a coordinator and its workers tell each other, through the exchange."""

from liza.agents.spec import Request, TurnSpec
from liza.gates.spec import CheckSpec
from liza.model.evidence import Evidence
from liza.model.turn import TurnResult
from liza.util.record import Record


class TaskWork(Record, frozen=True):
    """A task's work."""

    commit: str
    snapshot: str | None = None  # All else that its worktree held; see `PrivateRepo.salvage`.

    @property
    def newest(self) -> str:
        return self.snapshot or self.commit


class TurnOrder(Record, frozen=True):
    spec: TurnSpec
    identity: dict[str, str]  # Whose name the commits bear.
    held: TaskWork | None = None
    not_for: tuple[str, ...] = ()  # Workers whose login cannot take it now.


class TurnReport(Record, frozen=True):
    worker: str
    result: TurnResult
    transcript: str
    held: TaskWork | None = None
    salvage: str | None = None  # Where the work stays if this report is never taken.


class CallOrder(Record, frozen=True):
    worker: str
    turn: str
    request: Request


class CheckOrder(Record, frozen=True):
    spec: CheckSpec
    identity: dict[str, str]


class CheckReport(Record, frozen=True):
    evidence: Evidence
    logs: dict[str, str] = {}  # By their path under `.liza/`.
