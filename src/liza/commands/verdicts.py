"""A reviewer's verdict, as it is typed."""

import re
from collections.abc import Iterable, Sequence

import click
from msgspec.structs import replace

from liza.commands.verb import numbered, option_group, split_commas
from liza.execution.masking import MASKED
from liza.model.repro import Repro, SavedFile, has_a_secret
from liza.model.review import Answer, Ruling, Verdict
from liza.util.refusal import Refusal

_RULE = "N=accept|counter|refute|escalate:WHY"


options = option_group(
    click.option("--accept", multiple=True, metavar="KIND", help="A finding whose explanation holds."),
    click.option("--objection", multiple=True, metavar="'TEXT::WHAT CLOSES IT'", help="One point to fix."),
    click.option("--rule", multiple=True, metavar=_RULE, help="Your ruling on a contested objection."),
)


repro_option = click.option(
    "--repro",
    multiple=True,
    metavar="N=COMMAND",
    help="A command that fails until this verdict's Nth objection is fixed. Files that you added are kept with it.",
)


def with_repros(verdict: Verdict, typed: Sequence[str], files: tuple[SavedFile, ...]) -> Verdict:
    commands = numbered(typed, "--repro", "N=COMMAND")
    if len(commands) < len(typed):
        raise click.UsageError("An objection has one --repro. Join its commands with &&.")
    if commands and verdict.approves:
        raise Refusal("An approval has no objection for --repro to show.", remedy="reject, or drop --repro.")
    for number, command in commands.items():
        if not 1 <= number <= len(verdict.points):
            raise Refusal(
                f"--repro names objection {number}, and this verdict raises {len(verdict.points)}.",
                remedy="count this verdict's own objections from 1, whatever earlier rounds raised.",
            )
        if MASKED in command:
            raise has_a_secret()
    return replace(verdict, repros={number: Repro(command, files) for number, command in commands.items()})


def parse(approves: bool, reason: str, accept: Iterable[str], objection: Iterable[str], rule: Iterable[str]) -> Verdict:
    points = map(_halves, objection)
    return Verdict(
        approves,
        reason.strip(),
        tuple((text.strip(), closes.strip()) for text, closes in points if text.strip()),
        {number: _ruling(text) for number, text in numbered(rule, "--rule", _RULE).items()},
        split_commas(accept),
    )


def _halves(point: str) -> tuple[str, str]:
    """Either half may quote a test such as `test_a.py::test_b`, so the last `::` outside such a name divides them."""
    marks = [*re.finditer(r"::(?![Tt]est(?:_|[A-Z]))", point)]
    return (point[: marks[-1].start()], point[marks[-1].end() :]) if marks else (point, "")


def _ruling(text: str) -> Ruling:
    word, _, why = (part.strip() for part in text.partition(":"))
    if word.lower() not in list(Answer) or (not why and word.lower() != Answer.ACCEPT):
        raise click.UsageError(f"--rule takes {_RULE}, not '{text:.80}'")
    return Ruling(Answer(word.lower()), why)
