"""What the gates did not check on work that landed. A verdict is only as good as this list is short."""

from collections.abc import Iterable

from liza.model.task import Task
from liza.util.record import Record
from liza.util.text import one_line

_OF_THE_SUITE = ("tests-skipped", "tests-not-run", "already-failing", "pre-commit-missing")  # The latest says it all.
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
    items: dict[tuple[str, str], list[Unchecked]] = {}
    for task in sorted(landed, key=lambda task: task.since):
        for kind in KINDS:
            found = [Unchecked(kind, item.detail, task.id) for item in task.evidence.findings if item.kind == kind]
            if found:
                items[kind, task.id if kind in _OF_ONE_TASK else ""] = found
    return [item for group in items.values() for item in group]
