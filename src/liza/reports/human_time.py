"""The human's part of the cost: how often they stepped in, and how long work waited for them."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from liza.board import events
from liza.board.board import LIZA
from liza.board.events import Event
from liza.model.config import Mode
from liza.model.pipeline import Pipeline
from liza.model.tally import merge_spans
from liza.model.turn import Turn
from liza.util.times import stamp

_LONGEST_PAUSE = 300  # Seconds. A person's commands are one intervention if they are this close, and no turn begins.


class Intervention(Struct, frozen=True):
    time: str
    actions: list[str]


class HumanTime(Struct, frozen=True):
    interventions: int
    waiting_seconds: float  # During which anything waited; waits that overlap count once.
    log: list[Intervention]


class Wait(Struct, frozen=True):
    cause: str
    start: float
    end: float


def measure(history: Sequence[Event], turns: Sequence[Turn], pipeline: Pipeline, now: float) -> HumanTime:
    waited = merge_spans((wait.start, wait.end) for wait in waits(history, pipeline, now))
    log = _interventions(history, turns, pipeline)
    return HumanTime(len(log), round(sum(end - start for start, end in waited), 3), log)


def _by_a_person(event: Event, pipeline: Pipeline) -> bool:
    # Not `== HUMAN`, since people can record a name of their own.
    return event.agent != LIZA and event.agent.rpartition("-")[0] not in pipeline.roles


def _interventions(history: Sequence[Event], turns: Sequence[Turn], pipeline: Pipeline) -> list[Intervention]:
    # Shipping takes the result, and does nothing for the work.
    steps = [event for event in history if _by_a_person(event, pipeline) and not event.is_a(events.Shipped)]
    # An action of None is the start of an agent's turn.
    moments: list[tuple[float, str | None]] = [(event.time, event.name) for event in steps]
    moments += [(turn.started, None if turn.owner else "claimed_by_hand") for turn in turns]
    log: list[Intervention] = []
    has_work_begun = False  # What comes before the first turn is setting up.
    last_action = None  # When the person last acted, if no turn has begun since.
    for moment, action in sorted(moments, key=lambda item: item[0]):
        if action is None:
            has_work_begun = True
            last_action = None
        elif has_work_begun:
            if last_action is None or moment - last_action > _LONGEST_PAUSE:
                log.append(Intervention(stamp(moment), []))
            if action not in log[-1].actions:
                log[-1].actions.append(action)
            last_action = moment
    return log


def waits(history: Sequence[Event], pipeline: Pipeline, now: float) -> Iterator[Wait]:
    """Each checkpoint, blocked task and halt that a person ended, or that has not ended."""
    current: dict[str, float] = {}
    for event in history:
        if event.is_a(events.GoalCompleted):
            current.clear()
        change = _change(event)
        if change is None:
            continue
        cause, begins = change
        if begins:
            current.setdefault(cause, event.time)
            continue
        start = current.pop(cause, None)
        if start and _by_a_person(event, pipeline):
            yield Wait(cause, start, event.time)
    yield from (Wait(cause, start, now) for cause, start in current.items())


def _change(event: Event) -> tuple[str, bool] | None:
    """The cause of waiting that an event is about, and whether it begins there."""
    if event.is_a(events.SprintCheckpoint, events.SprintStarted, events.SprintResumed):
        return "a checkpoint", event.is_a(events.SprintCheckpoint)
    if event.is_a(events.Blocked, events.Unblocked, events.Abandoned, events.Superseded):
        return f"{event.task}, which was blocked", event.is_a(events.Blocked)
    if event.is_a(events.ModeChanged):
        return "a pause or stop", event.read(events.ModeChanged).mode is not Mode.RUNNING
    return None
