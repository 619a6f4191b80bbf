"""A goal's usage in words, for the terminal, the report and a pull request."""

from liza.model.tally import Tally, percent
from liza.reports.usage import LAYERS, Share, UsageReport
from liza.util.text import plural
from liza.util.times import span

MEASURES = {"cost_usd": "cost", "tokens": "tokens", "seconds": "agents' time"}


def headlines(usage: UsageReport) -> list[tuple[str, str, str]]:
    """Label, figure and explanation."""
    total, first, human = usage.total, usage.first_pass, usage.human
    caught = ", ".join(f"{count} by {LAYERS[layer]}" for layer, count in usage.caught_by.items() if count)
    return [
        ("Cost", total.shown_cost, _not_reported(total.turns_without_cost, total) or "as the providers reported it"),
        ("Tokens", total.shown_tokens, _not_reported(total.turns_without_tokens, total) or _tokens_by_kind(total)),
        ("Wall time", span(usage.wall_seconds), f"{plural(total.turns, 'turn')} took {span(total.seconds)}"),
        (
            "Human",
            plural(human.interventions, "intervention"),
            f"work waited {span(human.waiting_seconds)}",
        ),
        ("First pass", percent(first.rate), f"{first.approved} of {first.judged} approved at their first review"),
        ("Rework", *_share_in_words(usage.rework)),
        ("Abandoned", *_share_in_words(usage.abandoned)),
        ("Defects caught", f"{len(usage.defects):,}", caught),
    ]


def _not_reported(missing: int, total: Tally) -> str:
    return f"not reported for {missing:,} of {plural(total.turns, 'turn')}" if missing else ""


def _tokens_by_kind(total: Tally) -> str:
    cached = (total.cache_read_tokens or 0) + (total.cache_write_tokens or 0)
    return f"{total.input_tokens:,} in, {total.output_tokens:,} out, {cached:,} cached"


def _share_in_words(part: Share) -> tuple[str, str]:
    return percent(part.share), f"of {MEASURES[part.measured_in]}, in {plural(part.spent.turns, 'turn')}"
