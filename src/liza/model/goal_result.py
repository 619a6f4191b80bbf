"""Whether a goal that has ended built anything."""

from collections.abc import Collection

from liza.model.goal import Goal, Progress
from liza.model.pipeline import Pipeline
from liza.model.task import DELIVERED, Stage


def ended_with_nothing(goal: Goal, pipeline: Pipeline, tasks: Collection[tuple[str, Stage]]) -> bool:
    """Work was given up, and at most plans have landed. `tasks` has the role pair and the stage of each."""
    has_given_up_work = any(stage is Stage.ABANDONED for _, stage in tasks)
    if goal.status is not Progress.COMPLETED or not has_given_up_work:
        return False
    landed = {pair for pair, stage in tasks if stage in DELIVERED}
    leading_to_others = {step.source for step in pipeline.transitions}
    has_built = any(pipeline.pair(pair).writes_code or pair not in leading_to_others for pair in landed)
    return goal.tip == goal.base_commit or not has_built
