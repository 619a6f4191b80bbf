from collections.abc import Iterable

import click

from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.model.tally import Tally
from liza.reports import usage_text
from liza.reports.usage import GROUPS, GoalRecords
from liza.util.text import one_line
from liza.util.times import span

_SHOWN = 10


@verb("usage", Section.WATCH, operation=None)
@click.option("--detailed", is_flag=True, help=f"List every task and defect, not only {_SHOWN} of each.")
def command(call: Call, detailed: bool) -> Reply:
    """Show what the goal has cost, in tokens, money and your time."""
    ledger = GoalRecords(call.workspace).usage()
    if not ledger.total.turns:
        return Reply(ledger, f"No agent has taken a turn yet.\n  next: {call.liza} run")
    shown = slice(None if detailed else _SHOWN)
    parts = [formats.table([], [[label, figure, note or " "] for label, figure, note in usage_text.headlines(ledger)])]
    parts += [_table(group, ledger.by(group)[shown if group == "task" else slice(None)]) for group in GROUPS]
    if ledger.defects:
        rows = [[defect.layer, defect.task, one_line(defect.detail, 80)] for defect in ledger.defects[shown]]
        parts.append(formats.table(["CAUGHT BY", "TASK", "DEFECT"], rows))
    if "+" in ledger.total.shown_cost + ledger.total.shown_tokens:
        parts.append("A + marks a lower bound: some of those turns did not report it.")
    if not detailed and max(len(ledger.by_task), len(ledger.defects)) > _SHOWN:
        parts.append(f"Only {_SHOWN} tasks and defects are listed; `{call.liza} usage --detailed` has all.")
    return Reply(ledger, "\n\n".join(parts))


def _table(title: str, tallies: Iterable[tuple[str, Tally]]) -> str:
    rows = [
        [one_line(name, 60), f"{spent.turns:,}", span(spent.seconds), spent.shown_tokens, spent.shown_cost]
        for name, spent in tallies
    ]
    return formats.table([title.upper(), "TURNS", "TIME", "TOKENS", "COST"], rows)
