import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from liza.agents.providers import catalog
from liza.cli import setting_options
from liza.cli.measuring import say, settings_at_head
from liza.commands import formats
from liza.commands.call import INTERRUPTED, NEEDS_HUMAN, Call, Reply
from liza.commands.verb import Section, verb
from liza.evaluation.stopping import StopCause, Stopped
from liza.execution import sandbox
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.model.tally import dollars
from liza.model.wording import Wording
from liza.util import files
from liza.util.refusal import Refusal
from liza.util.text import one_line, plural

if TYPE_CHECKING:
    from liza.evaluation.history import Selection
    from liza.evaluation.replay.run import Evaluation

_WORDING = Wording(set_setting="--set {key}={value}")


@verb("eval", Section.SET_UP)
@click.option("--cli", required=True, metavar="NAME", help="For both sides: claude, codex, exec:PROGRAM…")
@click.option("--commits", type=click.IntRange(min=1), default=10, metavar="N", help="How many cases.  [default: 10]")
@click.option("--output", "-o", type=Path, metavar="FILE", help="The HTML page.  [default: .liza/eval.html]")
@click.option("--test-cmd", metavar="CMD", help="Runs the project's tests.  [default: detected]")
@setting_options.declare
@click.option("--fresh", is_flag=True, help="Discard the stored cases and results, and pay for new ones.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before starting.")
def command(call: Call, **options: Any) -> Reply:
    """Measure on your own history whether Liza beats the bare CLI.

    Past commits are made again from their messages, by the CLI alone and by `liza do`, and scored by their own tests.
    The same command, typed again, goes on where it stopped.
    """
    from liza.cli.starting import DECLINED

    evaluation = _evaluation(call, options)
    page = _page_path(call, options["output"])
    evaluation.hidden = [*evaluation.hidden, page]  # It names the tests that an answer must pass.
    store = evaluation.store
    with store.locked():
        tip = evaluation.repo.head() if options["fresh"] else store.tip()
        selection = _choose(evaluation, tip, options["commits"], fresh=options["fresh"])
        if not _confirm(call, evaluation, selection, options):
            return DECLINED
        if options["fresh"]:
            store.clear()
        store.begin(tip)
        stopped = _run(evaluation, selection)
        if not stopped:
            store.finish()
        again = "the same command without --fresh" if options["fresh"] else "the same command"
        return _report(evaluation, selection, stopped, page, again)


def _evaluation(call: Call, options: dict[str, Any]) -> "Evaluation":
    from liza.cli import progress
    from liza.evaluation import hiding, settings
    from liza.evaluation.replay import run
    from liza.evaluation.replay.store import Store

    git.require_git()
    repo = Repo(call.root)
    provider = catalog.installed(catalog.with_absolute_path(options["cli"], call.cwd))
    resolved = settings_at_head(repo, options)
    config = settings.for_past_commits(repo, resolved.config)
    route = Route(provider.name, options["model"])
    hidden = hiding.places(repo)
    if sandbox.is_active(config):
        hiding.require_usable(hidden, provider)
    elif config.sandbox != "off":
        raise Refusal(
            f"Agents could read the answers in your clone: the sandbox is {sandbox.status(config)}.",
            remedy="get a sandbox working, or go on with nothing hidden: --set sandbox=off",
            code="sandbox",
        )
    setting_options.announce(call, resolved, yes=options["yes"])
    store = Store(repo, route, config)
    return run.Evaluation(repo, store, route, config, hidden, say, lambda goal: progress.shown(goal, sys.stderr))


def _page_path(call: Call, output: Path | None) -> Path:
    given = call.cwd / output if output else call.root / ".liza" / "eval.html"
    path = given.resolve()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        remedy = "give --output a file name that ends in .html. For JSON, add --json and redirect the output."
        raise Refusal(f"{path} cannot take the page.", remedy=remedy)
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise Refusal(f"{folder} is not a folder that you can write in.", remedy="give --output another place.")
    return path


def _choose(evaluation: "Evaluation", tip: str, wanted: int, *, fresh: bool) -> "Selection":
    from liza.checkouts.manager import CheckoutManager
    from liza.evaluation import history, wording

    store = evaluation.store
    earlier = None if fresh else store.selection()

    def keep(so_far: history.Selection) -> None:
        """Where no commit works, the user will change something and want them all tried again."""
        if so_far.chosen:
            store.save_selection(history.combined(earlier, so_far))

    def before_testing(commit: str, so_far: history.Selection) -> None:
        keep(so_far)
        say(f"Found {len(so_far.chosen)} of {plural(wanted, 'case')}. Testing {commit:.8} and its parent.")

    checkouts = CheckoutManager(evaluation.repo)
    selection = history.choose(
        checkouts, evaluation.config, tip, wanted, earlier=earlier, before_testing=before_testing
    )
    keep(selection)
    if not selection.chosen:
        lines = ["No past commit makes a case. Left out:", *wording.left_out(selection.counts)]
        lines += wording.first_failure(selection)
        raise Refusal(
            "\n  ".join(lines),
            remedy="a case needs a commit that changes code and tests. If the tests do not run, give --test-cmd;"
            " in a shallow clone, run git fetch --unshallow.",
            code="not_found",
            details={"left_out": selection.counts},
        )
    return selection


def _confirm(call: Call, evaluation: "Evaluation", selection: "Selection", options: dict[str, Any]) -> bool:
    """Show what will be run and paid for, and at a terminal ask."""
    from liza.cli import start_summary
    from liza.evaluation import wording
    from liza.evaluation.replay.attempt import Side
    from liza.evaluation.replay.wording import NOTHING_HIDDEN

    config, route, cases = evaluation.config, evaluation.route, selection.chosen

    def attempts_left(side: Side) -> int:
        if options["fresh"]:
            return len(cases)
        return sum(not evaluation.store.attempt(past.commit, side).grade for past in cases)

    bare = attempts_left(Side.BARE)
    liza = attempts_left(Side.LIZA)
    found = f"{len(cases)} of the {options['commits']} asked for" if len(cases) < options["commits"] else len(cases)
    rows = [
        ("Cases", found),
        *(("Left out", line) for line in wording.left_out(selection.counts)),
        ("CLI", start_summary.billing(config, route.cli or "", "both sides", _WORDING)),
        ("Model", route.model or "the CLI's own"),
        ("Sandbox", sandbox.status(config) if sandbox.is_active(config) else NOTHING_HIDDEN),
        ("Budget", _budget(config, route)),
        ("Turns", _turns_needed(bare, liza, config)),
    ]
    say(f"{formats.table([], rows)}\n")
    must_ask = call.interactive and not options["yes"] and bool(bare or liza)
    return not must_ask or click.confirm("Start?", default=True)


def _turns_needed(bare: int, liza: int, config: Config) -> str:
    """`bare` and `liza` are the cases that each side has yet to do."""
    if not (bare or liza):
        return "none: all results are stored. --fresh measures again"
    return (
        f"at least {bare + 2 * liza}: {bare} for the bare CLI, and 2 to {config.max_turns}"
        f" for each of Liza's {plural(liza, 'case')}"
    )


def _budget(config: Config, route: Route) -> str:
    if config.max_cost_usd is None:
        return "none; --budget sets one"
    if not catalog.provider(route.cli or "").reports_cost:
        return f"{dollars(config.max_cost_usd)}, which MAY NOT HOLD: this CLI is not known to report prices"
    return f"{dollars(config.max_cost_usd)} for all cases. The turn that reaches it is finished"


def _run(evaluation: "Evaluation", selection: "Selection") -> Stopped | None:
    try:
        evaluation.run(selection.chosen)
    except Stopped as stopped:
        return stopped
    except KeyboardInterrupt:
        return Stopped(StopCause.INTERRUPTED)
    return None


def _report(evaluation: "Evaluation", selection: "Selection", stopped: Stopped | None, path: Path, again: str) -> Reply:
    """`again` is how to go on."""
    from liza.evaluation.replay import page, scores, wording

    found = scores.read(
        evaluation.store, selection, evaluation.route, answers_hidden=sandbox.is_active(evaluation.config)
    )
    found = replace(found, stopped=stopped.cause if stopped else None, page=str(path))
    files.replace(path, page.render(found, evaluation.repo.root.name))
    lines = ["", wording.text(found), f"The page is at {path.as_uri()}"]
    lines.append(f"Each request, diff and transcript is in {evaluation.store.folder}")
    if not stopped:
        return Reply(found, "\n".join(lines), int(found.scored < len(found.cases)))
    why, remedy, code = _stop_in_words(stopped, evaluation.route, again)
    return Reply(found, "\n".join([*lines, "", f"{why} All results are kept.", f"  next: {remedy}"]), code)


def _stop_in_words(stopped: Stopped, route: Route, again: str) -> tuple[str, str, int]:
    """Why it stopped, the remedy, and the exit code."""
    if stopped.cause is StopCause.INTERRUPTED:
        return "Interrupted.", f"{again} goes on from here.", INTERRUPTED
    if stopped.cause is StopCause.BUDGET:
        return "The budget is used up.", f"raise --budget, and {again} goes on from here.", NEEDS_HUMAN
    if stopped.cause is StopCause.LOGIN:
        login = catalog.provider(route.cli or "").login_command or "log in"
        why = f"The CLI is not logged in ({one_line(stopped.detail, 200)})."
        return why, f"{login}, then {again}.", NEEDS_HUMAN
    return "Several cases in a row got no score.", f"correct the cause above, then {again}.", 1
