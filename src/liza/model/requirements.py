"""A goal's requirements, and how far the tasks that landed have shown each to be met."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from liza.model.task import DELIVERED, DROPPED, Task
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line

PASSED = "passed"
NOT_RUN = "not run"


class Requirement(Record, frozen=True):
    id: str
    text: str


class Row(Record, frozen=True, omit_defaults=False):
    """One requirement, as it stands on the integration branch."""

    id: str
    text: str
    tasks: tuple[str, ...] = ()  # Those that own it now. A plan that has handed it on is left out.
    tests: tuple[str, ...] = ()
    result: str = "no test"  # Or of its tests: passed, failed, skipped, missing or not run.
    reason: str = ""  # Why it needs no passing test.
    accepted_by: tuple[str, ...] = ()

    @property
    def is_settled(self) -> bool:
        return self.result == PASSED or bool(self.accepted_by)


def comparable(requirement_id: str) -> str:
    """`FR-1`, `fr1` and `FR_1` are one id."""
    return re.sub(r"(?<=[A-Z])[-_](?=\d)", "", requirement_id.strip().upper())


def as_spelled(ids: Iterable[str], known: Sequence[Requirement]) -> tuple[str, ...]:
    """These ids in the spec's spelling. Refuses one that the goal does not have."""
    spellings = {comparable(requirement.id): requirement.id for requirement in known}
    found = []
    for name in ids:
        if comparable(name) not in spellings:
            raise Refusal(
                f"The goal has no requirement '{one_line(name, 60)}'.",
                remedy=lambda liza: (
                    f"use {one_line(', '.join(spellings.values()), 300)}; `{liza} get requirements` has their text."
                ),
                code="not_found",
            )
        found.append(spellings[comparable(name)])
    return tuple(dict.fromkeys(found))


def rows(known: Sequence[Requirement], tasks: Sequence[Task], outcomes: Mapping[str, str]) -> list[Row]:
    """`outcomes` are those of the named tests on the branch's tip."""
    table = {requirement.id: Row(requirement.id, requirement.text) for requirement in known}
    for name, owners in _owners(tasks).items():
        table[name] = replace(table[name], tasks=tuple(owners))
    landed = [task for task in tasks if task.stage in DELIVERED and not task.superseded_by]
    for task in sorted(landed, key=lambda task: task.since):
        _add_tests(table, task)
        _add_reasons(table, task)
    return [_with_result(row, outcomes) for row in table.values()]


def _owners(tasks: Sequence[Task]) -> dict[str, list[str]]:
    current = [task for task in tasks if task.stage not in DROPPED and not task.superseded_by]
    handed_on = {(parent, name) for task in tasks for parent in task.parent_tasks for name in task.covers}
    owners: dict[str, list[str]] = {}
    for task in current:
        not_yet_tasks = () if task.transitions_executed else task.output
        planned = [name for entry in not_yet_tasks for name in entry.covers]
        for name in dict.fromkeys([*task.covers, *planned]):
            if (task.id, name) not in handed_on:
                owners.setdefault(name, []).append(task.id)
    return owners


def criteria_for(task: Task, requirement_id: str) -> list[int]:
    """The numbers of the task's criteria that name the requirement; if none does, of those that name no other."""
    numbered = list(enumerate(task.criteria, 1))
    own = [number for number, text in numbered if _mentions(text, requirement_id)]
    return own or [number for number, text in numbered if not any(_mentions(text, name) for name in task.covers)]


def _mentions(text: str, requirement_id: str) -> bool:
    return requirement_id in text and bool(re.search(rf"(?<![\w-]){re.escape(requirement_id)}(?!\w|[.-]\d)", text))


def _add_tests(table: dict[str, Row], task: Task) -> None:
    """New tests void an earlier reason. Those that a scan names for a requirement replace the earlier tests too."""
    proofs = {proof.subject: proof.tests for proof in task.evidence.proofs}
    for name in task.covers:
        tests = [test for number in criteria_for(task, name) for test in proofs.get(str(number), ())]
        if tests:
            together = tuple(dict.fromkeys([*table[name].tests, *tests]))
            table[name] = replace(table[name], tests=together, reason="", accepted_by=())
    for name in proofs.keys() & table.keys():
        table[name] = replace(table[name], tests=proofs[name], reason="", accepted_by=())


def _add_reasons(table: dict[str, Row], task: Task) -> None:
    for finding in task.evidence.findings:
        if not finding.accepted_by:
            continue
        about = set(finding.subjects)
        through_criteria = [name for name in task.covers if about & set(map(str, criteria_for(task, name)))]
        for name in (about & table.keys()).union(through_criteria):
            table[name] = replace(table[name], reason=finding.explanation, accepted_by=finding.accepted_by)


def _with_result(row: Row, outcomes: Mapping[str, str]) -> Row:
    if not row.tests:
        return row
    results = [outcomes.get(test, NOT_RUN) for test in row.tests]
    worst = next((result for result in results if result != PASSED), PASSED)
    return replace(row, result=worst)
