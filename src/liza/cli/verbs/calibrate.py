from typing import TYPE_CHECKING, Any

import click

from liza.agents.providers import catalog
from liza.cli import setting_options
from liza.cli.measuring import say, settings_at_head
from liza.commands.call import INTERRUPTED, Call, Reply
from liza.commands.verb import Section, verb
from liza.execution import sandbox
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import Route
from liza.model.turn import Outcome
from liza.util.refusal import Refusal, unknown
from liza.util.text import one_line, plural

if TYPE_CHECKING:
    from liza.evaluation.calibration.case_review import CaseReview
    from liza.evaluation.calibration.cases import Twins
    from liza.evaluation.calibration.history_cases import HistoryTwins

_COMMITS = 10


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
    from liza.evaluation.calibration import bundled_cases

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


def _from_history(call: Call, route: Route, options: dict[str, Any], *, yes: bool) -> "HistoryTwins":
    from liza.checkouts.manager import CheckoutManager
    from liza.evaluation import hiding, settings, wording
    from liza.evaluation.calibration import history_cases

    repo = Repo(call.root)
    wanted = options["commits"] or _COMMITS
    resolved = settings_at_head(repo, options)
    config = settings.for_past_commits(repo, resolved.config)
    hidden = hiding.places(repo)
    if sandbox.is_active(config):
        hiding.require_usable(hidden, catalog.provider(route.cli or ""))
    setting_options.announce(call, resolved, yes=yes)
    repo.exclude("/.liza/")
    made = history_cases.make(CheckoutManager(repo), config, hidden, wanted, say)
    left_out = [f"  {line}" for line in wording.left_out(made.left_out)]
    if not made.twins:
        raise Refusal(
            "\n".join(["No past commit makes twins. Left out:", *left_out, *wording.first_failure(made.selection)]),
            remedy="twins need a commit that adds code and several tests. If the tests do not run, give --test-cmd;"
            " in a shallow clone, run git fetch --unshallow. Without --from-history, the bundled changes are used.",
            code="not_found",
            details={"left_out": made.left_out},
        )
    say(f"Made twins of {len(made.twins)} of the {plural(wanted, 'commit')} asked for.")
    if left_out:
        say("\n".join(["Left out:", *left_out]))
    return made


def _calibrate(
    call: Call, route: Route, chosen: "list[Twins]", from_history: "HistoryTwins | None", *, yes: bool
) -> Reply:
    from liza.cli.starting import DECLINED
    from liza.evaluation.calibration import scores, wording
    from liza.evaluation.calibration.run import Calibration

    calibration = Calibration(chosen, route, of_one_project=from_history is not None)
    answers_hidden = sandbox.is_active(chosen[0].sound.config)
    say(f"{route.cli} will review {calibration.planned} changes, and each review is billed as a turn.")
    if not answers_hidden:
        say(wording.NOTHING_HIDDEN)
    must_ask = call.interactive and not yes
    if must_ask and not click.confirm("Start?", default=True):
        return DECLINED
    calibration.run(lambda done: say(f"{done} of {calibration.planned}"))
    left_out = from_history.left_out if from_history else {}
    score = scores.of(calibration, answers_hidden=answers_hidden, left_out=left_out)
    if score.stopped:
        return Reply(score, wording.text(score), INTERRUPTED)
    _require_a_verdict(calibration.reviews, route)
    return Reply(score, wording.text(score), 1 if score.not_run else 0)


def _require_a_verdict(reviews: "list[CaseReview]", route: Route) -> None:
    if all(review.outcome is Outcome.UNPREPARED for review in reviews):
        raise Refusal(
            f"No change got as far as its review. One ended as {one_line(reviews[0].reason, 600)}",
            remedy="correct that, and calibrate again.",
        )
    if all(review.approved is None for review in reviews):
        raise Refusal(
            f"{route.cli} gave no verdict in {plural(len(reviews), 'review')}."
            f" One ended as {one_line(reviews[0].reason, 300)}",
            remedy="check that it is logged in, is within its usage limit, and knows the model.",
            code="provider",
        )
