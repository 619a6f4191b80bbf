"""The run in words, for the terminal of `liza run` and for the dashboard."""

from liza.board.board import LIZA, Event
from liza.model.goal import Spent
from liza.util.text import one_line, plural
from liza.util.times import span
from liza.views import shapes

_UNSAID = {"created", "submission_received", "pre_execution_checkpoint", "task_output_set", "config_changed"}
_ALERTED = {"blocked", "circuit_breaker_tripped"}
_WORDS = {
    "reclaimed_after_rejection": "reworking",
    "claimed_for_integration_fix": "repairing",
    "base_tested": "the base is tested",
    "review_claimed": "reviewing",
    "submitted_for_review": "passed the gates",
}


def sentence(event: Event) -> str | None:
    """None for an event that is not worth a person's attention."""
    if event.name in _UNSAID or event.name in _ALERTED or (event.name, event.agent) == ("anomaly", LIZA):
        return None
    what = _WORDS.get(event.name, event.name.replace("_", " "))
    details = event.details
    if event.name == "alert":
        return f"{details['category']}: {one_line(details['message'], 900)}"
    if event.name == "transition_executed":
        what, detail = "leads to", ", ".join(details.get("children", ()))
    elif event.name == "mode_changed":
        what, detail = f"the system is {details['mode']}", details.get("reason", "")
    elif event.name == "approved" and "accepted" in details:
        detail = f"it accepts {', '.join(details['accepted'])}"
    elif event.name == "merged":
        detail = f"{details['commit']:.8}{'' if details.get('tests_ran') else ', no tests run'}"
    else:
        detail = "" if set(details) <= {"commit", "tests_ran", "sprint"} else shapes.summary_line(event)
    subject = " ".join(filter(None, [event.task or details.get("about"), what]))
    by = "" if event.agent == LIZA else f" ({event.agent})"
    return f"{subject}{by}{detail and f': {one_line(detail, 160)}'}"


def describe_spending(spent: Spent, now: float) -> list[str]:
    parts = [span(spent.hours(now) * 3600), plural(spent.turns, "turn")]
    if spent.usage.tokens:
        cost = spent.usage.cost_usd
        parts += [plural(spent.usage.tokens, "token"), "cost unknown" if cost is None else f"${cost:.2f} reported"]
        if cost is not None and spent.unpriced_tokens:
            parts.append(f"cost unknown for {plural(spent.unpriced_tokens, 'token')}")
    return parts
