"""Seats and their turns."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal

from liza.util.record import Record

RoleType = Literal["doer", "reviewer", "orchestrator"]
HUMAN = "human"


class Owner(Record, frozen=True):
    """A supervisor process. The start time tells it from a later process with the same pid."""

    host: str
    pid: int
    started: float


class Seat(Record, frozen=True):
    """An agent started by `liza agent`. One staffed on demand exists only for its turn."""

    id: str
    role: str
    owner: Owner
    provider: str
    registered_at: float
    heartbeat: float
    lease_expires: float


class Usage(Record, frozen=True):
    input_tokens: int = 0  # Without the cached ones.
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None  # None is unknown, not free.

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            sum(costs) if costs else None,
        )


class Session(Record, frozen=True):
    """A provider's conversation, which a later turn can resume."""

    id: str
    total: Usage = Usage()  # Over all its turns, because some providers report only running totals.
    where: str = ""  # The worker on whose disk it is, if not this machine.


class Outcome(StrEnum):
    FINISHED = "finished"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    LIMITED = "usage-limit"
    UNAVAILABLE = "unavailable"  # The provider's servers fail, or cannot be reached.
    LOGIN_FAILED = "login-failed"
    CONTEXT_FULL = "context-full"
    UNPREPARED = "unprepared"  # Its checkout or a `before` hook failed, so nothing was launched.
    CANCELLED = "cancelled"
    LOST = "lost"  # Its supervisor died or fell silent.


PAUSING = (Outcome.LIMITED, Outcome.UNAVAILABLE)  # Waiting mends these.
PROVIDER_FAILURES = (*PAUSING, Outcome.LOGIN_FAILED)
# Seconds between tries of a provider that is paused.
_FIRST_WAIT = {Outcome.LIMITED: 60, Outcome.UNAVAILABLE: 2}
_LONGEST_WAIT = 1800


class TurnResult(Record, frozen=True):
    outcome: Outcome
    detail: str = ""
    session: Session | None = None
    usage: Usage | None = None
    model: str | None = None  # As the provider reported it.
    resets_at: float | None = None
    peers: tuple[str, ...] = ()  # After a provider's failure on a worker: the other workers that have that CLI.
    setup_seconds: float = 0  # Spent on its checkout before the launch. They are not the agent's.
    launched: bool = True  # False if the CLI failed before it began on the prompt.
    remedy: str = ""  # Where more is known than the outcome says.


class Turn(Record, frozen=True, kw_only=True):
    """One launch of a provider, or a person's claim. Its id is the fencing token of the claim."""

    id: str
    agent: str
    role: str
    type: RoleType
    task: str | None
    provider: str
    model: str | None = None
    owner: Owner | None = None  # None for a claim made by hand.
    where: str = ""  # The worker that runs it, if not this machine.
    started: float
    lease_expires: float | None = None
    commit: str | None = None  # What a reviewer was given; for the others, the integration tip at the start.
    iteration: int = 0
    causes: tuple[str, ...] = ()  # What woke the orchestrator.
    session: Session | None = None  # The conversation it resumes.
    reminder: bool = False  # It follows a turn that ended without settling.
    follows_interruption: bool = False
    interrupted: bool = False  # A person wants it ended. However it then ends, its task pays nothing.
    taken: bool = False  # A claim by `liza take`. A run that is alive waits for its end.
    tree_at_start: str | None = None  # For a claim by hand: the worktree's files when the person got them.
    in_setup: bool = False  # Its checkout is being prepared, and no agent runs yet.
    settled: bool = False  # It submitted, judged, blocked or handed off.
    ended: float | None = None
    result: TurnResult | None = None


class Queued(Record, frozen=True):
    """A turn or a check that was sent out, and that no worker has taken."""

    owner: Owner
    cli: str | None  # None for a check.
    served: bool  # Some worker could take it, once it has a free slot.

    @property
    def wants(self) -> str:
        able = f" that has {self.cli}" if self.cli else " to run checks"
        return f"a free worker{able}" if self.served else f"a worker{able}, and none is connected"


class Outage(Record, frozen=True):
    """A provider that must not be launched for now, on this machine or on one worker: each has its own login."""

    provider: str
    detail: str
    until: float | None  # None while a person has to log in, or to repair the CLI.
    probes: int = 0
    cause: Outcome = Outcome.LIMITED
    where: str = ""
    peers: tuple[str, ...] = ()
    remedy: str = ""

    @classmethod
    def after(cls, provider: str, result: TurnResult, earlier: "Outage | None", now: float) -> "Outage":
        """What follows a turn that ended in one of `PROVIDER_FAILURES`, or a CLI that cannot be launched."""
        cause = result.outcome
        if cause not in PAUSING:
            return cls(provider, result.detail, None, cause=cause, remedy=result.remedy)
        probes = earlier.probes + 1 if earlier and earlier.cause is cause else 0
        stated = result.resets_at or 0
        if probes and stated <= now:  # That time has passed, and the provider is still down.
            stated = 0
        # Even a stated time is trusted less each time that it proves wrong, or "retry in 1s" would never slow down.
        first_wait = 1 if stated else _FIRST_WAIT[cause]
        wait = min(first_wait * 2**probes, _LONGEST_WAIT)
        until = max(stated + 1, now + wait)
        return cls(provider, result.detail, until, probes, cause)

    @property
    def name(self) -> str:
        return on_worker(self.provider, self.where)

    @property
    def state(self) -> str:
        return "at its usage limit" if self.cause is Outcome.LIMITED else "unavailable"


def on_worker(what: str, worker: str) -> str:
    return f"{what} on {worker}" if worker else what


def down_everywhere(outages: Mapping[str, Outage]) -> set[str]:
    """The providers that no machine is left to run. `outages` are by name."""
    return {
        outage.provider
        for outage in outages.values()
        if all(on_worker(outage.provider, peer) in outages for peer in outage.peers)
    }
