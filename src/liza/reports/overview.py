"""What a reader of the work wants first. The pull request and the report both open with it.

Each item is a line of plain text, with code between backticks. They hold agents' words, so show them as text.
"""

from collections.abc import Iterator, Sequence

from liza.board import events, health
from liza.model.evidence import Evidence, Strength
from liza.model.goal import Progress
from liza.model.requirements import Row
from liza.model.task import DELIVERED, DROPPED, LIVE, Task
from liza.operations.workspace import Workspace
from liza.reports import changed_files, known_issues, requirements, unchecked
from liza.reports.changed_files import ChangedFile
from liza.util.record import Record
from liza.util.text import one_line, plural

NO_REASON = "gave no reason"
_LARGEST_FILES = 3
_NOTHING_TO_LOOK_AT = ("commands-detected", "outside-checkpoint")  # Notes on how the work went, not on the result.


class Overview(Record, frozen=True):
    files: list[ChangedFile]
    changes: list[str]
    proof: list[str]
    requirements: list[Row]
    problems: list[str]  # What is known to be wrong or unchecked.
    where_to_look: list[str]
    accepted: list[str]  # Findings whose explanation a reviewer accepted.
    has_commits: bool = True  # Git prunes those of an old goal, once it was squashed and its branch deleted.

    @property
    def size(self) -> str:
        if not self.has_commits:
            return "The goal's commits are no longer in this repository"
        added, removed = sum(file.added for file in self.files), sum(file.removed for file in self.files)
        return f"{plural(len(self.files), 'file')} changed, +{added:,} -{removed:,}"


def read(workspace: Workspace, base: str, commit: str, checked: Evidence | None = None) -> Overview:
    """`checked` is a check of `commit` itself. Without one, the last task's is shown."""
    board = workspace.board
    landed = sorted(board.tasks(DELIVERED), key=lambda task: task.since)
    coded = [task for task in landed if workspace.pipeline.pair(task.role_pair).writes_code]
    built = [task for task in coded if not task.why_no_change]
    has_commits = all(map(workspace.repo.resolve, (base, commit)))
    files = changed_files.between(workspace.repo, base, commit) if has_commits else []
    rows = requirements.table(board)
    checks = []
    if checked is not None:
        checks = _checks(checked, f"commit {commit:.8}")
    elif built:
        checks = _checks(built[-1].evidence, f"the last task (`{built[-1].id}`)")
    return Overview(
        files=files,
        changes=[_change(task) for task in built],
        proof=[*checks, *_reviews(workspace, built), *_scans(workspace, landed)],
        requirements=rows,
        problems=list(_problems(workspace, landed, checked, rows, has_checks=bool(checks))),
        where_to_look=[*_where_to_look(workspace, built), *_largest(files)],
        accepted=list(_accepted([task for task in landed if not task.why_no_change])),
        has_commits=has_commits,
    )


def approval_reasons(history: Sequence[events.Event], task: Task) -> list[tuple[str, str]]:
    """Each reviewer who approved what landed, with the reason. That may be empty."""
    reasons = {event.agent: event.read(events.Approved).reason for event in history if event.is_a(events.Approved)}
    return [(approval.agent, reasons.get(approval.agent, "")) for approval in task.approvals]


def _change(task: Task) -> str:
    return f"{task.headline} ({task.merge_commit:.8})"


def _checks(evidence: Evidence, subject: str) -> list[str]:
    lines = []
    for check in evidence.checks:
        outcome = "passed" if check.exit_code == 0 else f"exited with {check.exit_code}"
        summary = f": {one_line(check.summary, 200)}" if check.summary else "."
        lines.append(f"`{one_line(check.command, 200)}` {outcome} on {subject}{summary}")
    return lines


def _reviews(workspace: Workspace, built: Sequence[Task]) -> Iterator[str]:
    for task in built:
        rounds = f" after {plural(task.review_cycles_total, 'rejection')}" if task.review_cycles_total else ""
        for reviewer, reason in approval_reasons(workspace.board.history(task.id), task):
            grounds = f": {one_line(reason, 300)}" if reason else f", and {NO_REASON}."
            yield f"{reviewer} approved `{task.id}`{rounds}{grounds}"


def _scans(workspace: Workspace, landed: Sequence[Task]) -> Iterator[str]:
    """Each of them, since a later one looks only at what changed."""
    scans = [task for task in landed if workspace.pipeline.pair(task.role_pair).starts_when == "work-merged"]
    lesser = [found.during for found in health.discoveries(workspace.board).values() if found.source == "scan"]
    for scan in scans:
        to_fix, listed = len(scan.output), lesser.count(scan.id)
        line = f"The scan `{scan.id}` of the merged result, at {scan.merge_commit:.8}, had "
        line += plural(to_fix + listed, "finding")
        if to_fix or listed:
            line += f": {to_fix} for fix tasks, and {listed} for the known issues"
        yield f"{line}."


def _problems(
    workspace: Workspace, landed: Sequence[Task], checked: Evidence | None, rows: Sequence[Row], *, has_checks: bool
) -> Iterator[str]:
    board = workspace.board
    if board.goal.status is not Progress.COMPLETED:
        yield "The goal is not complete yet."
    if not has_checks:
        yield "No tests ran."
    yield from known_issues.lines(board)
    for row in rows:
        if not row.is_settled:
            yield f"Requirement {row.id} is not shown to be met: {row.result}."
    not_checked = [item.line for item in unchecked.in_tasks(landed)]
    if checked:
        not_checked += [f"[{finding.kind}] {one_line(finding.detail, 400)}" for finding in checked.findings]
    yield from dict.fromkeys(not_checked)
    for task in board.tasks(DROPPED):
        if not task.superseded_by:
            yield f"Given up: {task.headline} (`{task.id}`), because: {one_line(task.rescope_reason, 200)}"
    for task in board.tasks(LIVE):
        yield f"Still open: {task.headline} (`{task.id}`)"


def _where_to_look(workspace: Workspace, built: Sequence[Task]) -> Iterator[str]:
    by_hand = [event.read(events.HumanCommit).commit[:8] for event in workspace.board.events(events.HumanCommit)]
    if by_hand:
        yield f"A human's own changes, which no agent reviewed: {', '.join(by_hand)}."
    for task in built:
        for finding in task.evidence.findings:
            is_listed_elsewhere = finding.kind in unchecked.KINDS or finding.strength is not Strength.NOTE
            if not is_listed_elsewhere and finding.kind not in _NOTHING_TO_LOOK_AT:
                yield f"`{task.id}` [{finding.kind}] {one_line(finding.detail, 400)}"
        for objection in task.objections:
            if objection.harm:
                disputed, harm = one_line(objection.text, 200), one_line(objection.harm, 200)
                yield f"`{task.id}`: the reviewer objected ({disputed}), and the coder disagreed ({harm})."
        if task.checkpoint and task.checkpoint.risks:
            yield f"`{task.id}`: the coder saw this risk: {one_line(task.checkpoint.risks, 300)}"


def _largest(files: Sequence[ChangedFile]) -> list[str]:
    largest = sorted(files, key=lambda file: -(file.added + file.removed))[:_LARGEST_FILES]
    listed = ", ".join(f"`{one_line(file.path, 200)}` (+{file.added:,} -{file.removed:,})" for file in largest)
    return [f"Most changed: {listed}."] if largest else []


def _accepted(landed: Sequence[Task]) -> Iterator[str]:
    for task in landed:
        for finding in task.evidence.findings:
            if finding.accepted_by:
                found = f"`{task.id}` [{finding.kind}] {one_line(finding.detail, 600).rstrip('.')}."
                reviewers = ", ".join(finding.accepted_by)
                yield f"{found} The reason, which {reviewers} accepted: {one_line(finding.explanation, 600)}"
