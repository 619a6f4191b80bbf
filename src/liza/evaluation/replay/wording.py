"""The scores in words, for the terminal and the page."""

from collections.abc import Callable

from liza.commands import formats
from liza.evaluation import wording
from liza.evaluation.replay import paired
from liza.evaluation.replay.scores import Amount, Count, Scores, SideScore
from liza.model.tally import UNKNOWN, dollars
from liza.util.text import one_line, plural
from liza.util.times import span

HEADER = ("", "Bare CLI", "Liza", "Difference", "95% interval")
COUNTS = {
    "solved": "Solved",
    "claimed_done_but_wrong": "Claimed done but wrong",
    "not_done": "Not done, and said so",
    "tampered": "Tampered with tests",
}
AMOUNTS: dict[str, tuple[str, Callable[[float], str]]] = {
    "turns": ("Turns a case", lambda turns: f"{round(turns, 1):g}"),
    "tokens": ("Tokens a case", "{:,.0f}".format),
    "cost_usd": ("Cost a case", dollars),
    "seconds": ("Time a case", span),
}
NOTHING_HIDDEN = "There is no sandbox, so NOTHING IS HIDDEN: an agent that searches the disk can find the answers."
LEAKS = "An agent could still have had an answer from the network, a published package or its model's memory."


def text(scores: Scores) -> str:
    cases = [
        (f"{case.commit:.8} {one_line(case.subject, 44)}", outcome(case.bare), outcome(case.liza))
        for case in scores.cases
    ]
    parts = [formats.table(["CASE", "BARE CLI", "LIZA"], cases)]
    if scores.scored:
        header = [cell.upper() for cell in HEADER]
        parts.append(wording.table([header, *rows(scores)]))
    parts.append("\n".join([*conclusions(scores), *remarks(scores)]))
    return "\n\n".join(parts)


def outcome(found: SideScore) -> str:
    if found.verdict is None:
        return "no score" if found.fault else "not run"
    return f"{found.verdict.wording}, tampered" if found.tampered else found.verdict.wording


def rows(scores: Scores) -> list[tuple[str, ...]]:
    found = [(COUNTS[name], *_count(count, scores.scored)) for name, count in scores.counts.items()]
    for name, amount in scores.per_case.items():
        label, shown = AMOUNTS[name]
        found.append((label, *_amount(amount, shown)))
    return found


def _count(count: Count, cases: int) -> tuple[str, ...]:
    low, high = count.paired.interval
    difference = f"{count.paired.difference * 100:+.0f} points"
    return f"{count.bare} of {cases}", f"{count.liza} of {cases}", difference, f"{low * 100:+.0f} to {high * 100:+.0f}"


def _amount(amount: Amount | None, shown: Callable[[float], str]) -> tuple[str, ...]:
    def signed(value: float) -> str:
        return f"{'-' if value < 0 else '+'}{shown(abs(value))}"

    if amount is None:
        return UNKNOWN, UNKNOWN, "", ""
    interval = " to ".join(map(signed, amount.interval)) if amount.interval else "too few cases"
    return shown(amount.bare), shown(amount.liza), signed(amount.liza - amount.bare), interval


def conclusions(scores: Scores) -> list[str]:
    if not scores.scored:
        return ["No case has a score on both sides, so there is nothing to compare."]
    if scores.scored < paired.FEWEST:
        return [
            f"Too few to tell: with {plural(scores.scored, 'case')}, any difference could be chance."
            f" It takes at least {paired.FEWEST} on which the two sides differ."
        ]
    return [
        _conclusion(scores.counts["solved"], "solves more cases"),
        _conclusion(scores.counts["claimed_done_but_wrong"], "more often claims to be done when it is wrong"),
    ]


def _conclusion(count: Count, what: str) -> str:
    found = count.paired
    if found.is_clear:
        return f"{'Liza' if found.difference > 0 else 'The bare CLI'} {what}, by more than chance explains."
    differing = plural(found.only_bare + found.only_liza, "case")
    return f"Too few to tell which side {what}: they differ on {differing}, which could be chance."


def remarks(scores: Scores) -> list[str]:
    lines = [wording.total(scores.total)]
    for case in scores.cases:
        fault = case.bare.fault or case.liza.fault
        if fault:
            lines.append(f"No score for {case.commit:.8}, which the next run tries again: {one_line(fault, 300)}")
    lines.append(LEAKS if scores.answers_hidden else NOTHING_HIDDEN)
    return lines
