from typing import Any

import click

from liza.cli import setting_options
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, assignments, verb
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import Config
from liza.operations.goal import settings_files
from liza.util.refusal import Refusal

_FORMATS = click.Choice(["text", "markdown", "github", "sarif"])


@verb("check", Section.RUN)
@click.argument("ref", required=False)
@click.option("--base", metavar="REF", help="Compare with where the change left this.  [default: the default branch]")
@click.option("--explain", multiple=True, metavar="KIND=WHY", help="Why a finding that needs an answer is intended.")
@click.option("--test-cmd", metavar="CMD", help="Runs the project's tests.  [default: detected]")
@click.option("--fresh", is_flag=True, help="Try the base again, after you have installed what its tests lacked.")
@click.option("--format", type=_FORMATS, default="text", help="How to print the verdict.  [default: text]")
@setting_options.set_option
def command(call: Call, **options: Any) -> Reply:
    """Judge any branch, or the working tree, by the gates. It needs no goal and no model.

    With no REF, uncommitted and untracked files count too. Your files, index and branches stay as they are.
    """
    from liza.checkouts.manager import CheckoutManager
    from liza.delivery.check import formats, judging, places, progress, target

    explanations = assignments(options["explain"], "--explain", "KIND=WHY")
    git.require_git()
    repo = Repo(call.root)
    judging.prepare_state(repo)
    chosen = target.choose(repo, options["ref"], options["base"])
    config = _settings(call, repo, chosen.base, options)
    checkouts = CheckoutManager(repo)
    with progress.showing_time():
        report, config = judging.judge(checkouts, chosen, config, explanations, progress.say, fresh=options["fresh"])

    if call.json and not report.passed:
        remedy = "deal with each finding, and check again."
        raise Refusal(report.headline, remedy=remedy, code="gate_refused", details=report.as_json())
    shown = formats.BY_NAME[options["format"]](report, places.of_findings(checkouts, report))
    return Reply(report.as_json(), shown, int(not report.passed))


def _settings(call: Call, repo: Repo, base: str, options: dict[str, Any]) -> Config:
    given = setting_options.given(options)
    if options["test_cmd"]:
        given["test_cmd"] = options["test_cmd"]
    resolved = settings_files.resolve(repo, base, given)
    setting_options.announce(call, resolved)
    return resolved.config
