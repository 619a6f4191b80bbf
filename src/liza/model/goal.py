"""The goal, its sprints and its budget."""

import re
from collections.abc import Sequence
from enum import StrEnum

from liza.model.config import Config
from liza.model.turn import Usage
from liza.util.record import Record
from liza.util.text import one_line


class Progress(StrEnum):
    IN_PROGRESS = "IN_PROGRESS"
    CHECKPOINT = "CHECKPOINT"
    COMPLETED = "COMPLETED"


class Trigger(StrEnum):
    """Why a sprint stands at a checkpoint."""

    PLANNING_COMPLETE = "PLANNING_COMPLETE"
    INTEGRATION_FINDINGS = "INTEGRATION_FINDINGS"
    MANUAL = "MANUAL"
    DROPPED_WORK = "DROPPED_WORK"
    KNOWN_ISSUES = "KNOWN_ISSUES"
    UNPROVEN_REQUIREMENTS = "UNPROVEN_REQUIREMENTS"
    FOREIGN_MOVE = "FOREIGN_MOVE"
    CIRCUIT_BREAKER = "CIRCUIT_BREAKER"


AUTO_RESUMABLE = (Trigger.PLANNING_COMPLETE, Trigger.INTEGRATION_FINDINGS, Trigger.MANUAL)


class Sprint(Record, frozen=True):
    number: int
    started: float
    status: Progress = Progress.IN_PROGRESS
    trigger: Trigger | None = None
    reason: str = ""
    checkpoint_at: float | None = None
    ended: float | None = None

    @property
    def id(self) -> str:
        return f"sprint-{self.number}"


class Scans(Record, frozen=True):
    """How far a pair that examines the whole result has got."""

    changes: int = 0  # The goal's count of changes when its last scan began.
    with_findings: int = 0
    task: str = ""  # Its last scan.
    commit: str = ""  # What that looked at.


class Goal(Record, frozen=True, kw_only=True):
    id: str
    description: str
    spec_ref: str  # Empty when the description is the spec.
    entry_point: str | None
    base_commit: str
    created: float
    status: Progress = Progress.IN_PROGRESS
    completed: float | None = None
    tip: str  # Where we last left the integration branch, or a human accepted it.
    changes: int = 0  # Counts what reached the branch, so that a scan knows when it is out of date.
    scans: dict[str, Scans] = {}
    dropped: tuple[str, ...] = ()  # Tasks that agents gave up and no human has signed off.
    single_change: bool = False  # Begun by `liza do`: its description is a ticket, and its result is not scanned.
    issue: str = ""  # The address of the issue that the ticket came from.
    base_branch: str = ""  # The person's branch that it started from, if it did.

    @property
    def title(self) -> str:
        return title_of(self.description)


def title_of(text: str) -> str:
    """The first line, without the marks of a Markdown heading."""
    first_line = text.strip().partition("\n")[0]
    return one_line(re.sub(r"^#+\s+", "", first_line), 200)


class Acceptance(Record, frozen=True):
    """What the owner's hidden tests showed on one commit."""

    commit: str
    passed: int = 0  # None are counted where the runner gives no per-test results.
    failures: tuple[str, ...] = ()  # Each with its name and message, and none of its source.
    not_run: tuple[str, ...] = ()
    problem: str = ""  # Why they show nothing.

    @property
    def ok(self) -> bool:
        return not (self.failures or self.problem)


class Landing(Record, frozen=True):
    """A move of the integration branch that we are about to make; a restart checks whether it happened."""

    old: str
    new: str
    merges: dict[str, str]  # Task to merge commit.
    tests_ran: bool
    human: str = ""  # Who made it, where it is a person's own commit.


class Spent(Record, frozen=True):
    turns: int = 0
    usage: Usage = Usage()
    seconds: float = 0  # During which at least one turn ran.
    busy_since: float | None = None
    unpriced_tokens: int = 0  # Of turns that reported no cost.
    dearest: dict[str, Usage] = {}  # Of each role's finished turns.

    def hours(self, now: float) -> float:
        return (self.seconds + (now - self.busy_since if self.busy_since else 0)) / 3600


class Need(Record, frozen=True):
    """Something that only a human can settle."""

    kind: str
    message: str
    remedy: str
    task: str | None = None


def budget_used(spent: Spent, now: float) -> dict[str, float]:
    """By the setting that caps it."""
    return {
        "max_turns": spent.turns,
        "max_tokens": spent.usage.tokens,
        "max_cost_usd": spent.usage.cost_usd or 0,
        "max_hours": spent.hours(now),
    }


def over_budget(spent: Spent, config: Config, now: float, liza: str = "liza") -> Need | None:
    for key, amount in budget_used(spent, now).items():
        cap = getattr(config, key)
        if cap is not None and amount >= cap:
            return Need(
                "budget",
                f"The budget is used up: {round(amount, 4):,} of {key} = {cap:,}.",
                f"{liza} config set {key} HIGHER_VALUE, then {liza} run",
            )
    return None


def cap_at_risk(spent: Spent, config: Config, running: Sequence[str]) -> str | None:
    """The cap that the running turns, given by their roles, may yet use up. What they use is known only at their end.

    Each is taken to use as much as the dearest of its role so far, and the first of a role all that is left.
    """
    if not running:
        return None
    expected = sum((spent.dearest.get(role, Usage()) for role in running), spent.usage)
    unmeasured = any(role not in spent.dearest for role in running)
    for key, amount in (("max_tokens", expected.tokens), ("max_cost_usd", expected.cost_usd or 0)):
        cap = getattr(config, key)
        if cap and (unmeasured or amount >= cap):
            return key
    return None
