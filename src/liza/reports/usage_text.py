"""The ledger in words, for the terminal, the report and a pull request."""

from liza.model.tally import Tally, percent
from liza.reports.usage import LAYERS, Share, UsageReport
from liza.util.text import plural
from liza.util.times import span

MEASURES = {"cost_usd": "cost", "tokens": "tokens", "seconds": "agents' time"}


def headlines(ledger: UsageReport) -> list[tuple[str, str, str]]:
    """Label, figure and explanation."""
    total, first, human = ledger.total, ledger.first_pass, ledger.human
    caught = ", ".join(f"{count} by {LAYERS[layer]}" for layer, count in ledger.caught_by.items() if count)
    return [
        ("Cost", total.shown_cost, _gap(total.turns_without_cost, total) or "as the providers reported it"),
        ("Tokens", total.shown_tokens, _gap(total.turns_without_tokens, total) or _kinds(total)),
        ("Wall time", span(ledger.wall_seconds), f"{plural(total.turns, 'turn')} took {span(total.seconds)}"),
        (
            "Human",
            plural(human.interventions, "intervention"),
            f"work waited {span(human.waiting_seconds)}",
        ),
        ("First pass", percent(first.rate), f"{first.approved} of {first.judged} approved at their first review"),
        ("Rework", *_portion(ledger.rework)),
        ("Abandoned", *_portion(ledger.abandoned)),
        ("Defects caught", f"{len(ledger.defects):,}", caught),
    ]


def _gap(missing: int, total: Tally) -> str:
    return f"not reported for {missing:,} of {plural(total.turns, 'turn')}" if missing else ""


def _kinds(total: Tally) -> str:
    cached = (total.cache_read_tokens or 0) + (total.cache_write_tokens or 0)
    return f"{total.input_tokens:,} in, {total.output_tokens:,} out, {cached:,} cached"


def _portion(portion: Share) -> tuple[str, str]:
    return percent(portion.share), f"of {MEASURES[portion.measured_in]}, in {plural(portion.spent.turns, 'turn')}"
