"""The run in words, for the terminal of `liza run` and for the dashboard."""

from liza.board import events
from liza.board.board import LIZA
from liza.board.events import Event
from liza.model.goal import Spent
from liza.util.text import one_line, plural
from liza.util.times import span
from liza.views import shapes

_UNSAID = (
    events.Created,
    events.SubmissionReceived,
    events.PreExecutionCheckpoint,
    events.TaskOutputSet,
    events.ConfigChanged,
)
_SAID_BY_AN_ALERT = (events.Blocked, events.CircuitBreakerTripped)
_WORDS = {
    events.ReclaimedAfterRejection.NAME: "reworking",
    events.ClaimedForIntegrationFix.NAME: "repairing",
    events.GoalCompleted.NAME: "the goal has ended",
    events.BaseTested.NAME: "the base is tested",
    events.ReviewClaimed.NAME: "reviewing",
    events.SubmittedForReview.NAME: "passed the gates",
    events.TransitionExecuted.NAME: "leads to",
    events.DiscoveryLogged.NAME: "known issue",
}


def sentence(event: Event) -> str | None:
    """None for an event that is not worth a person's attention."""
    is_our_own_anomaly = event.is_a(events.AnomalyLogged) and event.agent == LIZA
    if event.is_a(*_UNSAID, *_SAID_BY_AN_ALERT) or is_our_own_anomaly:
        return None
    if event.is_a(events.Alert):
        alert = event.read(events.Alert)
        return f"{alert.category}: {one_line(alert.message, 900)}"
    words = [event.task or event.details.get("about"), _what_happened(event)]
    if event.agent != LIZA:
        words.append(f"({event.agent})")
    subject = " ".join(filter(None, words))
    detail = _detail(event)
    return f"{subject}: {one_line(detail, 160)}" if detail else subject


def _what_happened(event: Event) -> str:
    if event.is_a(events.ModeChanged):
        return f"the system is {event.read(events.ModeChanged).mode}"
    return _WORDS.get(event.name, event.name.replace("_", " "))


def _detail(event: Event) -> str:
    if event.is_a(events.TransitionExecuted):
        return ", ".join(event.read(events.TransitionExecuted).children)
    if event.is_a(events.ModeChanged):
        return event.read(events.ModeChanged).reason
    if event.is_a(events.SubmittedForReview):
        numbers = event.read(events.SubmittedForReview).repros_passed
        return "; ".join(f"the repro of objection {number} now passes" for number in numbers)
    if event.is_a(events.SubmissionRefused):
        return _refusal(event.read(events.SubmissionRefused))
    if event.is_a(events.Rejected):
        return _rejection(event.read(events.Rejected))
    if event.is_a(events.Merged):
        merged = event.read(events.Merged)
        return merged.commit[:8] if merged.tests_ran else f"{merged.commit:.8}, no tests run"
    accepted = event.read(events.Approved).accepted if event.is_a(events.Approved) else ()
    if accepted:
        return f"it accepts {', '.join(accepted)}"
    has_only_ids = set(event.details) <= {"commit", "tests_ran", "sprint"}
    return "" if has_only_ids else shapes.summary_line(event)


def _refusal(refused: events.SubmissionRefused) -> str:
    if len(refused.findings) != 1:
        return refused.reason
    return f"{refused.reason}: {refused.findings[0].detail}"


def _rejection(rejected: events.Rejected) -> str:
    if not rejected.repros:
        return rejected.reason
    return f"{one_line(rejected.reason, 90)} (confirmed: `{rejected.repros[0]}` fails)"


def describe_spending(spent: Spent, now: float) -> list[str]:
    parts = [span(spent.hours(now) * 3600), plural(spent.turns, "turn")]
    if spent.usage.tokens:
        cost = spent.usage.cost_usd
        parts += [plural(spent.usage.tokens, "token"), "cost unknown" if cost is None else f"${cost:.2f} reported"]
        if cost is not None and spent.unpriced_tokens:
            parts.append(f"cost unknown for {plural(spent.unpriced_tokens, 'token')}")
    return parts
