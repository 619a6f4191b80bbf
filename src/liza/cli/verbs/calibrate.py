from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from liza.agents.providers import catalog
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.execution import sandbox
from liza.git import command as git
from liza.model.config import Route
from liza.model.tally import UNKNOWN, dollars, percent
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural
from liza.util.times import span

if TYPE_CHECKING:
    from liza.evaluation.calibration import Mean, Rate, Score

_EXPOSED = "There is no sandbox here, so a reviewer that searches the disk could find the answers."


@verb("calibrate", Section.SET_UP)
@click.option("--cli", required=True, metavar="NAME", help="The reviewer: claude, codex, exec:PROGRAM…")
@click.option("--model", help="The reviewer's model.  [default: the CLI's own]")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before starting.")
def command(call: Call, cli: str, model: str | None, yes: bool) -> Reply:
    """Measure how far a reviewer can be trusted.

    It reviews small bundled changes, half with a planted defect that their tests miss. Your project is not used.
    """
    from liza.evaluation import calibration, cases

    git.require_git()
    route = Route(catalog.installed(catalog.with_absolute_path(cli, call.cwd)).name, model)
    chosen, config = cases.bundled(), calibration.settings()
    hidden = sandbox.is_active(config)
    click.echo(f"{cli} will review {len(chosen)} changes, and each review is billed as a turn.", err=True)
    if call.interactive and not yes and not click.confirm("Start?", default=True):
        return Reply({"outcome": "declined"}, "Nothing was started.", 1)
    trials = calibration.measure(chosen, route, config, lambda done: click.echo(f"{done} of {len(chosen)}", err=True))
    score = calibration.score(trials, route, planned=len(chosen), answers_hidden=hidden)
    if score.no_verdict == len(trials):
        raise Refusal(
            f"{cli} gave no verdict in {plural(len(trials), 'review')}. One ended as {one_line(trials[0].reason, 300)}",
            remedy="check that it is logged in, is within its usage limit, and knows the model.",
            code="provider",
        )
    return Reply(score, _worded(score), int(bool(score.not_run)))


def _worded(score: "Score") -> str:
    costs, total = score.per_review, score.total
    rows = [
        ("", "", "95% INTERVAL"),
        ("Defects caught", *_rate(score.catches)),
        ("Sound changes rejected", *_rate(score.false_rejections)),
        ("Cost of a review", *_mean(costs["cost_usd"], dollars)),
        ("Tokens of a review", *_mean(costs["tokens"], "{:,.0f}".format)),
        ("Time of a review", *_mean(costs["seconds"], span)),
    ]
    lines = [formats.table([], ([cell or " " for cell in row] for row in rows)), ""]
    lines.append(f"In all: {plural(total.turns, 'turn')}, tokens {total.shown_tokens}, cost {total.shown_cost}.")
    for review in score.reviews:
        if review.verdict is None:
            lines.append(f"No verdict on {review.case}, which is left out: {one_line(review.reason)}")
        elif review.defect and review.verdict == "APPROVED":
            lines.append(f"Missed in {review.case}: {review.defect}")
        elif not review.defect and review.verdict == "REJECTED":
            lines.append(f"Rejected the sound {review.case}: {one_line(review.reason, 200)}")
    if score.not_run:
        lines.append(f"The provider stopped serving, so {plural(score.not_run, 'change')} went unreviewed.")
    return "\n".join([*lines, *([] if score.answers_hidden else [_EXPOSED])])


def _rate(rate: "Rate") -> tuple[str, str]:
    return f"{rate.count} of {rate.of} ({percent(rate.rate)})", " to ".join(map(percent, rate.interval))


def _mean(mean: "Mean | None", shown: Callable[[float], str]) -> tuple[str, str]:
    return (shown(mean.mean), " to ".join(map(shown, mean.interval))) if mean else (UNKNOWN, "")
