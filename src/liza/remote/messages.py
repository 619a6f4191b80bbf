"""What a coordinator and its workers tell each other, through the exchange."""

from msgspec import field

from liza.agents.spec import Request, TurnSpec
from liza.gates.spec import CheckSpec
from liza.model.evidence import Evidence
from liza.model.turn import TurnResult
from liza.remote.git_setup import GitSetup
from liza.util.record import Record


class TaskWork(Record, frozen=True):
    """What a task's worktree holds."""

    commit: str
    snapshot: str | None = None  # All else that its worktree held; see `Snapshots.save_to_restore`.

    @property
    def newest(self) -> str:
        return self.snapshot or self.commit


class ProjectSetup(Record, frozen=True):
    """What checkouts take from the project besides its commits."""

    git: GitSetup
    env_version: str  # See `sealed_env.version`.


class EnvOrder(Record, frozen=True):
    """A worker asks for the env files."""

    public_key: bytes


class TurnOrder(Record, frozen=True):
    spec: TurnSpec
    project: ProjectSetup
    work: TaskWork | None = field(default=None, name="held")
    not_for: tuple[str, ...] = ()  # Workers whose login cannot take it now.


class TurnReport(Record, frozen=True):
    worker: str
    result: TurnResult
    transcript: str
    work: TaskWork | None = field(default=None, name="held")
    salvage: str | None = None  # Where the work stays if this report is never taken.


class CallOrder(Record, frozen=True):
    """A worker passes on an agent's `liza` command."""

    worker: str
    turn: str
    request: Request


class CheckOrder(Record, frozen=True):
    spec: CheckSpec
    project: ProjectSetup


class CheckReport(Record, frozen=True):
    evidence: Evidence
    logs: dict[str, str] = {}  # By their path under `.liza/`.
