import os
from typing import TYPE_CHECKING, Any

import click

from liza.cli import setting_options
from liza.commands.call import Call, Reply
from liza.commands.verb import TEXT, Section, assignments, verb
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.operations.goal import settings_files
from liza.util import documents
from liza.util.refusal import Refusal

if TYPE_CHECKING:
    from liza.checkouts.manager import CheckoutManager
    from liza.delivery.check.report import Report

_FORMATS = click.Choice(["text", "markdown", "github", "sarif"])


@verb("check", Section.RUN)
@click.argument("ref", required=False)
@click.option("--base", metavar="REF", help="Compare with where the change left this.  [default: the default branch]")
@click.option("--since", metavar="COMMIT", help="Compare the working tree with exactly this, as the Stop hook does.")
@click.option("--explain", multiple=True, metavar="KIND=WHY", help="Why a finding that needs an answer is intended.")
@click.option("--test-cmd", metavar="CMD", help="Runs the project's tests.  [default: detected]")
@click.option("--fresh", is_flag=True, help="Try the base again, after you have installed what its tests lacked.")
@click.option("--format", type=_FORMATS, default="text", help="How to print the verdict.  [default: text]")
@click.option("--review", is_flag=True, help="Once the gates pass, have a model judge the change too.")
@click.option("--cli", metavar="NAME", help="The reviewer: claude, codex, exec:PROGRAM…")
@click.option("--task", type=TEXT, help="What the change is meant to do, for the reviewer.")
@click.option("--spec", metavar="FILE", help="The same, from a file.")
@click.option("--stop-hook", is_flag=True, hidden=True, help="Add to the JSON what that hook shows.")
@setting_options.declare
def command(call: Call, **options: Any) -> Reply:
    """Judge any branch, or the working tree, by the gates. It needs no goal and no model.

    With no REF, uncommitted and untracked files count too. Your files, index and branches stay as they are.
    """
    from liza.checkouts.manager import CheckoutManager
    from liza.delivery.check import formats, judging, places, progress, target

    if options["since"] and (options["ref"] or options["base"]):
        raise click.UsageError("--since judges the working tree, so it takes neither REF nor --base.")
    explanations = assignments(options["explain"], "--explain", "KIND=WHY")
    task = _task(call, options)
    git.require_git()
    _require_own_checkout(call)
    repo = Repo(call.root)
    judging.prepare_state(repo)
    if options["since"]:
        chosen = target.since(repo, options["since"])
    else:
        chosen = target.choose(repo, options["ref"], options["base"])
    config = _settings(call, repo, chosen.base, options)
    reviewer = _reviewer(call, config, options) if options["review"] else None
    checkouts = CheckoutManager(repo)
    with progress.showing_time():
        report = judging.judge(checkouts, chosen, config, explanations, progress.say, fresh=options["fresh"])
        if reviewer and report.changed:
            report = _reviewed(checkouts, report, config, reviewer, task)
        elif (task or options["cli"]) and report.changed:
            report = report.with_gap("Whether the change does what was asked: only --review judges that.")

    where = places.of_findings(checkouts, report)
    result = report.as_json()
    if options["stop_hook"]:
        result |= formats.for_stop_hook(report, where)
    if call.json and not report.passed:
        remedy = "deal with each finding, and check again."
        raise Refusal(report.headline, remedy=remedy, code="gate_refused", details=result)
    job_summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if options["format"] == "github" and job_summary:
        with open(job_summary, "a", encoding="utf-8") as file:
            file.write(f"{formats.markdown(report, where)}\n")
    shown = formats.BY_NAME[options["format"]](report, where)
    return Reply(result, shown, int(not report.passed))


def _require_own_checkout(call: Call) -> None:
    """From a task's worktree the project's files would be judged, and the verdict be taken for that of the task."""
    if not call.cwd.is_relative_to(call.root):
        raise Refusal(
            f"This folder is one of Liza's worktrees, and a check judges the files and branches of {call.root}.",
            remedy="change to that folder. A task's work meets the same gates when it is submitted.",
        )


def _settings(call: Call, repo: Repo, base: str, options: dict[str, Any]) -> Config:
    given = setting_options.given_with_test_cmd(options)
    resolved = settings_files.resolve(repo, base, given)
    setting_options.announce(call, resolved)
    return resolved.config


def _task(call: Call, options: dict[str, Any]) -> str:
    if not options["spec"]:
        return options["task"] or ""
    if options["task"]:
        raise click.UsageError("Give --task or --spec, not both.")
    content = call.read(options["spec"])
    text = content.decode("utf-8-sig", errors="replace").strip()
    if not text or len(content) > documents.MAX_BYTES:
        problem = "too large" if text else "empty"
        raise Refusal(f"{options['spec']} is {problem}.", remedy="name the document that says what the change is for.")
    return text


def _reviewer(call: Call, config: Config, options: dict[str, Any]) -> Route:
    from liza.agents.providers import catalog
    from liza.delivery.check import reviewing

    cli = options["cli"] and catalog.with_absolute_path(options["cli"], call.cwd)
    return reviewing.choose_reviewer(config, cli, options["model"])


def _reviewed(checkouts: "CheckoutManager", report: "Report", config: Config, reviewer: Route, task: str) -> "Report":
    from liza.cli import start_summary
    from liza.delivery.check import progress, reviewing, wording

    if not report.passed:
        return report.with_gap("No reviewer was called: that waits until the findings above are fixed or explained.")
    progress.say(f"Calling {start_summary.billing(config, reviewer.cli or '', 'the review', wording.IN_A_CHECK)}")
    return reviewing.review(checkouts, report, config, reviewer, task)
