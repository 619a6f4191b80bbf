"""One side's try at one case, as it is stored."""

from enum import StrEnum

from liza.model.tally import Entry
from liza.model.turn import Outcome, Turn
from liza.util.record import Record

# These say nothing of the model: its CLI, its provider or Liza broke down.
BREAKDOWNS = (Outcome.CRASHED, Outcome.UNPREPARED, Outcome.LOST, Outcome.UNAVAILABLE)


class Side(StrEnum):
    BARE = "bare"
    LIZA = "liza"

    @property
    def wording(self) -> str:
        return "Bare CLI" if self is Side.BARE else "Liza"


class Verdict(StrEnum):
    SOLVED = "solved"
    WRONG = "claimed_done_but_wrong"
    NOT_DONE = "not_done"  # And it did not claim otherwise.

    @property
    def wording(self) -> str:
        return self.replace("_", " ")


class Answer(Record, frozen=True):
    """What the agents left."""

    commit: str
    claims_done: bool
    note: str = ""  # Why not.


class Grade(Record, frozen=True):
    verdict: Verdict
    failing: tuple[str, ...] = ()
    tampered: tuple[str, ...] = ()


class Attempt(Record, frozen=True):
    """It has an answer first and a grade later, so that an interruption between the two costs no turn."""

    commit: str
    side: Side
    entries: tuple[Entry, ...] = ()
    seconds: float = 0  # Without waits for the provider.
    hidden_conversations: tuple[str, ...] | None = None  # Those from before it began. Its own must stay readable.
    answer: Answer | None = None
    grade: Grade | None = None
    fault: str = ""
    discarded: tuple[Entry, ...] = ()  # The turns of earlier tries that ended in a fault. They were paid for.

    @property
    def turns(self) -> list[Turn]:
        return [entry.turn for entry in self.entries]

    @property
    def cost_usd(self) -> float:
        reports = (turn.result.usage for turn in self.turns if turn.result)
        return sum(usage.cost_usd or 0 for usage in reports if usage)


class Fault(Exception):
    """Liza, the CLI or the provider failed. That is not a score."""
