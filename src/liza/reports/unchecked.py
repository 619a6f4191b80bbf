"""What the gates did not check on work that landed."""

from collections.abc import Iterable

from liza.model.task import Task
from liza.util.record import Record
from liza.util.text import one_line

_OF_THE_SUITE = ("tests-skipped", "tests-not-run", "already-failing", "pre-commit-missing")
_OF_ONE_TASK = ("red-test-presumed", "proof-unmeasured")
KINDS = (*_OF_THE_SUITE, *_OF_ONE_TASK)


class Unchecked(Record, frozen=True):
    kind: str
    detail: str
    task: str

    @property
    def line(self) -> str:
        subject = f"{self.task} " if self.kind in _OF_ONE_TASK else ""
        return f"{subject}[{self.kind}] {one_line(self.detail, 400)}"


def in_tasks(landed: Iterable[Task]) -> list[Unchecked]:
    """Of a kind that is about the whole suite, only the findings of the latest task that has any."""
    items: dict[tuple[str, str], list[Unchecked]] = {}
    for task in sorted(landed, key=lambda task: task.since):
        for kind in KINDS:
            found = [Unchecked(kind, item.detail, task.id) for item in task.evidence.findings if item.kind == kind]
            if found:
                subject = task.id if kind in _OF_ONE_TASK else ""
                items[kind, subject] = found
    return [item for group in items.values() for item in group]
