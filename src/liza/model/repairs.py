"""Tasks with the same files take turns once a merge has sent one back. Otherwise repairs outdate each other."""

from collections.abc import Iterable

from liza.model.task import IN_REVIEW, Stage, Task

_ABOUT_TO_LAND = (*IN_REVIEW, Stage.PARTIALLY_APPROVED, Stage.APPROVED)
_BEING_REPAIRED = (Stage.EXECUTING, Stage.CHECKING, Stage.SUBMITTED, *_ABOUT_TO_LAND)
CONCERNED = (Stage.INTEGRATION_FAILED, *_BEING_REPAIRED)


def may_have_to_wait(task: Task) -> bool:
    """Before a repair, and before a first review, which could let the task overtake a repair."""
    is_first_review = task.stage is Stage.SUBMITTED and not task.integration_failure
    return is_first_review or task.stage is Stage.INTEGRATION_FAILED


def ahead_of(task: Task, others: Iterable[Task]) -> list[str]:
    changed = set(task.evidence.changed)
    rivals = (other for other in others if other.id != task.id and not changed.isdisjoint(other.evidence.changed))
    return [rival.id for rival in rivals if _goes_first(rival, task)]


def _goes_first(rival: Task, task: Task) -> bool:
    if rival.integration_failure and rival.stage in _BEING_REPAIRED:
        return True
    if task.stage is not Stage.INTEGRATION_FAILED:
        return False
    has_waited_longer = (rival.priority, rival.since, rival.id) < (task.priority, task.since, task.id)
    return rival.stage in _ABOUT_TO_LAND or (rival.stage is Stage.INTEGRATION_FAILED and has_waited_longer)
