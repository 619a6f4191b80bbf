"""The `liza` commands of a reviewer's turn. They are typed as in a goal, so one reviewer program serves both."""

import json
from pathlib import Path

import click

from liza.commands import verdicts
from liza.commands.call import Call, Reply
from liza.commands.verb import json_option
from liza.delivery.check.report import Report
from liza.model import review
from liza.model.evidence import Evidence
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.views import shapes

TASK, REVIEWER = "check", "code-reviewer-1"


class Judgment(Record, frozen=True):
    verdict: review.Verdict
    objections: review.Objections
    evidence: Evidence  # With what the reviewer accepted.


class ReviewersCall(Call):
    def __init__(self, root: Path, report: Report, task: str) -> None:
        super().__init__(root)
        self.report, self.task = report, task
        self.judgment: Judgment | None = None


@click.group()
@json_option
def commands() -> None:
    """In this turn, only these commands exist."""


@commands.command("get")
@click.argument("subject", type=click.Choice(["tasks"]))
@click.argument("task_id", required=False)
@click.option("--format", type=click.Choice(["json"]), expose_value=False, help="It is always JSON.")
@json_option
@click.pass_obj
def get(call: ReviewersCall, subject: str, task_id: str | None) -> Reply:
    """The change under review, as a task."""
    target = call.report.target
    task = {
        "id": TASK,
        "description": call.task,
        "done_when": call.task,
        "base_commit": target.base,
        "review_commit": target.commit,
        "findings": [shapes.with_all_fields(finding) for finding in call.report.findings],
        "history": [],
    }
    result = task if task_id else [task]
    return Reply(result, json.dumps(result, indent=2))


@commands.command("submit-verdict")
@click.argument("task_id", expose_value=False)
@click.argument("word", type=click.Choice(["APPROVED", "REJECTED"], case_sensitive=False), metavar="APPROVED|REJECTED")
@click.argument("remark", default="", metavar="[REASON]")
@click.option("--reason", default="", help="Your grounds.")
@verdicts.options
@json_option
@click.pass_obj
def submit_verdict(call: ReviewersCall, /, word: str, remark: str, reason: str, **points: tuple[str, ...]) -> Reply:
    """Give your verdict on the change."""
    if call.judgment:
        raise Refusal("Your verdict is recorded already.", remedy="end your turn.")
    verdict = verdicts.parse(word == "APPROVED", reason or remark, **points)
    found = Evidence(call.report.findings)
    if verdict.approves:
        objections, found = review.approve((), found, verdict, REVIEWER)
    else:
        objections = review.reject((), verdict, REVIEWER)
    call.judgment = Judgment(verdict, objections, found)
    return Reply({"task_id": TASK, "commit": call.report.target.commit}, "Your verdict is recorded. End your turn.")
