"""How the reviewer of a scan changes its findings, as that is typed."""

from collections.abc import Sequence
from typing import cast, get_args

import click
from msgspec.structs import replace

from liza.commands import task_lists
from liza.commands.call import Call
from liza.commands.verb import TEXT, numbered, option_group
from liza.model import evidence, scans
from liza.model.anomaly import Severity
from liza.model.scans import Amendments
from liza.model.task import Subtask, Task
from liza.operations.goal import requirements
from liza.util import documents
from liza.util.refusal import Refusal

_SEVERITIES = "|".join(get_args(Severity))


options = option_group(
    click.option(
        "--add-finding",
        multiple=True,
        type=TEXT,
        metavar="JSON",
        help="For a scan: one that it missed, as {desc, done_when, scope, severity, validation}.",
    ),
    click.option("--drop-finding", multiple=True, metavar="N=WHY", help="For a scan: a finding that is not real."),
    click.option("--regrade", multiple=True, metavar="N=SEVERITY", help="For a scan: a finding's true severity."),
)


def parse(add_finding: Sequence[str], drop_finding: Sequence[str], regrade: Sequence[str]) -> Amendments | None:
    if not (add_finding or drop_finding or regrade):
        return None
    grades = numbered(regrade, "--regrade", f"N={_SEVERITIES}")
    if not all(grade.lower() in get_args(Severity) for grade in grades.values()):
        raise click.UsageError(f"--regrade takes N={_SEVERITIES}")
    added = tuple(documents.read(text.encode(), Subtask, "--add-finding") for text in add_finding)
    if any(not finding.severity or finding.depends_on or finding.task_depends_on for finding in added):
        raise click.UsageError(f"--add-finding needs a severity ({_SEVERITIES}), and takes no dependencies")
    regraded = {index: cast(Severity, grade.lower()) for index, grade in grades.items()}
    return Amendments(added, numbered(drop_finding, "--drop-finding", "N=WHY"), regraded)


def confirmed(call: Call, task: Task, amendments: Amendments, *, approves: bool) -> Amendments:
    """An added finding is held to what the analyst's are: its command must fail."""
    from liza.gates.spec import CheckSpec  # Most verdicts need no gates.

    workspace = call.workspace
    board = workspace.board
    if not approves or not workspace.pipeline.pair(task.role_pair).starts_when:
        raise Refusal(
            "Only the approval of a scan can add, drop or regrade findings.",
            remedy="leave those options out, or give the verdict APPROVED.",
        )
    task_lists.require_unmasked(call, [command for finding in amendments.added for command in finding.validation])
    shown_by = scans.repros(amendments.added)
    if shown_by:
        assert task.submission
        tried = call.run_gates(
            CheckSpec.for_repros(task.submission.base, task.submission.commit, board.config, shown_by)
        )
        faults = evidence.blocking(evidence.with_findings(tried, scans.not_shown(tried.attempts)).findings)
        if faults:
            raise Refusal(f"Of those that you add:\n{evidence.describe(faults)}", remedy="give your verdict again.")
    added = (replace(finding, covers=requirements.covered(board, finding.covers)) for finding in amendments.added)
    return replace(amendments, added=tuple(added))
