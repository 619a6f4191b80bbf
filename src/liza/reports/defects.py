"""The defects that each layer caught. A false alarm is none, and one that was reported again is still one."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from msgspec import Struct

from liza.board import events
from liza.board.events import Event
from liza.model.evidence import Cause, Finding, Strength
from liza.model.pipeline import Pipeline
from liza.model.review import Answer
from liza.model.task import DELIVERED, Stage, Task
from liza.util.text import one_line

_PROCEDURE_MISTAKES = ("no-checkpoint", "dirty-worktree", "empty-change", "no-output")
_REPEATS_AN_OBJECTION = "objection-stands"


class Defect(Struct, frozen=True):
    layer: str
    task: str
    detail: str


Report = tuple[Hashable, Defect]  # The first part is equal for all reports of the same defect.


def caught_defects(
    pipeline: Pipeline, tasks: Mapping[str, Task], history: Mapping[str | None, Sequence[Event]]
) -> list[Defect]:
    first_reports: dict[Hashable, Defect] = {}
    for task in tasks.values():
        reports = [*_by_checks(task, history[task.id]), *_by_reviewers(task, history[task.id])]
        if task.stage in DELIVERED and pipeline.pair(task.role_pair).starts_when:
            reports += _by_scan(task, [other for other in tasks.values() if task.id in other.parent_tasks])
        for identity, defect in reports:
            first_reports.setdefault(identity, defect)
    return list(first_reports.values())


def _by_checks(task: Task, history: Sequence[Event]) -> Iterator[Report]:
    for event in history:
        if event.is_a(events.SubmissionRefused):
            refusal = event.read(events.SubmissionRefused)
            for finding in refusal.findings:
                if _shows_a_defect(task, finding) and not _landed_unchanged(task, refusal.commit):
                    # The detail has timings and paths, which differ from run to run.
                    identity: Hashable = (task.id, finding.tests or (finding.kind, finding.cause))
                    yield identity, Defect("gate", task.id, one_line(f"[{finding.kind}] {finding.detail}", 300))
        elif event.is_a(events.IntegrationFailed):
            failure = event.read(events.IntegrationFailed)
            if not _landed_unchanged(task, failure.commit):
                identity = (task.id, tuple(failure.tests) or failure.reason)
                yield identity, Defect("merge", task.id, one_line(failure.reason, 300))


def _shows_a_defect(task: Task, finding: Finding) -> bool:
    if finding.kind in (*_PROCEDURE_MISTAKES, _REPEATS_AN_OBJECTION) or finding.cause is Cause.LIZA:
        return False
    if finding.strength is Strength.REFUSE:
        return True
    # A question shows a defect only if the doer answered it by changing the work.
    return task.stage in DELIVERED and all(finding.kind != other.kind for other in task.evidence.findings)


def _by_reviewers(task: Task, history: Sequence[Event]) -> Iterator[Report]:
    rejections = [event.read(events.Rejected) for event in history if event.is_a(events.Rejected)]
    false_alarms = [verdict for verdict in rejections if _landed_unchanged(task, verdict.commit)]
    needless = {number for verdict in false_alarms for number in verdict.objections}
    for objection in task.objections:
        is_withdrawn = objection.ruling is not None and objection.ruling.answer is Answer.ACCEPT
        if not is_withdrawn and objection.number not in needless:
            yield (task.id, _normalised(objection.text)), Defect("reviewer", task.id, one_line(objection.text, 300))


def _by_scan(scan: Task, fixes: Sequence[Task]) -> Iterator[Report]:
    dismissed = {_normalised(fix.description) for fix in fixes if fix.stage is Stage.ABANDONED}
    for entry in scan.output:
        if _normalised(entry.desc) not in dismissed:
            yield _normalised(entry.desc), Defect("integration", scan.id, one_line(entry.desc, 300))


def _landed_unchanged(task: Task, commit: str | None) -> bool:
    """Whether this very commit landed. Always False for a plan, which can change with no new commit."""
    return task.stage in DELIVERED and commit == task.review_commit and not task.output


def _normalised(text: str) -> str:
    return " ".join(text.lower().split())
