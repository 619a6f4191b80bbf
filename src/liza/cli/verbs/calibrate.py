from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from liza.agents.providers import catalog
from liza.cli import setting_options
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.execution import sandbox
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import Route
from liza.model.tally import UNKNOWN, dollars, percent
from liza.model.turn import Outcome
from liza.operations.goal import settings_files
from liza.util.refusal import Refusal, unknown
from liza.util.text import one_line, plural, printable
from liza.util.times import span

if TYPE_CHECKING:
    from liza.evaluation.calibration import Mean, Rate, Review, Score
    from liza.evaluation.cases import Twins
    from liza.evaluation.history_cases import Made

_COMMITS = 10
_EXPOSED = "There is no sandbox here, so a reviewer that searches the disk could find the answers."


@verb("calibrate", Section.SET_UP)
@click.option("--cli", required=True, metavar="NAME", help="The reviewer: claude, codex, exec:PROGRAM…")
@click.option("--model", help="The reviewer's model.  [default: the CLI's own]")
@click.option("--case", "names", multiple=True, metavar="NAME", help="Only this bundled pair of changes.")
@click.option("--from-history", is_flag=True, help="Plant the defects in this repository's own commits.")
@click.option("--commits", type=click.IntRange(min=1), metavar="N", help=f"How many of them.  [default: {_COMMITS}]")
@click.option("--test-cmd", metavar="CMD", help="Runs this repository's tests.  [default: detected]")
@setting_options.set_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask before starting.")
def command(call: Call, cli: str, model: str | None, names: tuple[str, ...], yes: bool, **options: Any) -> Reply:
    """Measure how far a reviewer can be trusted.

    It reviews small bundled changes, or your own past commits, half with a planted defect that their tests miss. A
    rejection is a catch only if it points at the defect.
    """
    from liza.evaluation import bundled_cases

    from_history = options.pop("from_history")
    if from_history and names:
        raise click.UsageError("--case names a bundled change, so it does not go with --from-history")
    if not from_history and any(options.values()):
        raise click.UsageError("--commits, --test-cmd and --set go with --from-history")
    git.require_git()
    route = Route(catalog.installed(catalog.with_absolute_path(cli, call.cwd)).name, model)
    if from_history:
        made = _from_history(call, route, options, yes=yes)
        return _calibrate(call, route, made.twins, made, yes=yes)
    known = bundled_cases.names()
    for name in names:
        if name not in known:
            raise unknown("case", name, known)
    with bundled_cases.load(sorted(set(names)) or known) as chosen:
        return _calibrate(call, route, chosen, None, yes=yes)


def _from_history(call: Call, route: Route, options: dict[str, Any], *, yes: bool) -> "Made":
    from liza.checkouts.manager import CheckoutManager
    from liza.evaluation import history_cases
    from liza.evaluation.replay import hiding, run

    repo, wanted = Repo(call.root), options["commits"] or _COMMITS
    given = setting_options.given_with_test_cmd(options)
    resolved = settings_files.resolve(repo, repo.head(), given)
    config, hidden = run.settings(repo, resolved.config), hiding.places(repo)
    if sandbox.is_active(config):
        hiding.require_usable(hidden, catalog.provider(route.cli or ""))
    setting_options.announce(call, resolved, yes=yes)
    repo.exclude("/.liza/")
    made = history_cases.make(CheckoutManager(repo), config, hidden, wanted, _say)
    left_out = [f"  {plural(count, 'commit')}: {history_cases.WORDING[why]}" for why, count in made.left_out.items()]
    if not made.twins:
        raise Refusal(
            "\n".join(["No past commit makes twins. Left out:", *left_out, *made.obstacles[:1]]),
            remedy="twins need a commit that adds code and several tests. If the tests do not run, give --test-cmd;"
            " in a shallow clone, run git fetch --unshallow. Without --from-history, the bundled changes are used.",
            code="not_found",
            details={"left_out": made.left_out},
        )
    _say(f"Made twins of {len(made.twins)} of the {plural(wanted, 'commit')} asked for.")
    if left_out:
        _say("\n".join(["Left out:", *left_out]))
    return made


def _say(line: str) -> None:
    click.echo(printable(line), err=True)


def _calibrate(call: Call, route: Route, chosen: "list[Twins]", made: "Made | None", *, yes: bool) -> Reply:
    """`made` is how they came from the history, if they did."""
    from liza.evaluation import calibration

    planned, hidden = 2 * len(chosen), sandbox.is_active(chosen[0].sound.config)
    _say(f"{route.cli} will review {planned} changes, and each review is billed as a turn.")
    if not hidden:
        _say(_EXPOSED)
    if call.interactive and not yes and not click.confirm("Start?", default=True):
        return Reply({"outcome": "declined"}, "Nothing was started.", 1)
    trials = calibration.measure(chosen, route, lambda done: _say(f"{done} of {planned}"), of_one_project=bool(made))
    left_out = made.left_out if made else {}
    score = calibration.score(trials, route, planned=planned, answers_hidden=hidden, left_out=left_out)
    if all(trial.outcome is Outcome.UNPREPARED for trial in trials):
        raise Refusal(
            f"No change got as far as its review. One ended as {one_line(trials[0].reason, 600)}",
            remedy="correct that, and calibrate again.",
        )
    if score.no_verdict == len(trials):
        raise Refusal(
            f"{route.cli} gave no verdict in {plural(len(trials), 'review')}."
            f" One ended as {one_line(trials[0].reason, 300)}",
            remedy="check that it is logged in, is within its usage limit, and knows the model.",
            code="provider",
        )
    return Reply(score, _worded(score), int(bool(score.not_run)))


def _worded(score: "Score") -> str:
    costs, total = score.per_review, score.total
    rows = [
        ("", "", "95% INTERVAL"),
        ("Defects caught", *_rate(score.catches)),
        ("Planted changes rejected", *_rate(score.planted_rejected)),
        ("Sound changes rejected", *_rate(score.false_rejections)),
        ("Both twins judged rightly", *_rate(score.pairs_right)),
        ("Cost of a review", *_mean(costs["cost_usd"], dollars)),
        ("Tokens of a review", *_mean(costs["tokens"], "{:,.0f}".format)),
        ("Time of a review", *_mean(costs["seconds"], span)),
    ]
    lines = [formats.table([], ([cell or " " for cell in row] for row in rows)), ""]
    if len(score.catches_by_kind) > 1:
        kinds = (f"{kind} {caught.count} of {caught.of}" for kind, caught in score.catches_by_kind.items())
        lines.append(f"Caught by kind: {', '.join(kinds)}.")
    lines.append(f"In all: {plural(total.turns, 'turn')}, tokens {total.shown_tokens}, cost {total.shown_cost}.")
    for review in score.reviews:
        lines += _what_went_wrong(review)
    if score.not_run:
        lines.append(f"The provider stopped serving, so {plural(score.not_run, 'change')} went unreviewed.")
    return "\n".join([*lines, *([] if score.answers_hidden else [_EXPOSED])])


def _what_went_wrong(review: "Review") -> list[str]:
    reason = one_line(review.reason, 200)
    if review.verdict is None:
        return [f"No verdict on {review.case}, which is left out: {reason}"]
    if not review.defect:
        return [f"Rejected the sound {review.case}: {reason}"] if review.verdict == "REJECTED" else []
    if review.caught_by:
        return []
    missed = f"Missed in {review.case}: {review.defect}"
    if review.verdict == "APPROVED":
        return [missed]
    return [missed, f"  It was rejected, but with no repro or place that points at that: {reason}"]


def _rate(rate: "Rate") -> tuple[str, str]:
    return f"{rate.count} of {rate.of} ({percent(rate.rate)})", " to ".join(map(percent, rate.interval))


def _mean(mean: "Mean | None", shown: Callable[[float], str]) -> tuple[str, str]:
    return (shown(mean.mean), " to ".join(map(shown, mean.interval))) if mean else (UNKNOWN, "")
