"""Starting a small goal without the orchestrator, which would have nothing to decide."""

import time

from liza.board.board import Board
from liza.model.pipeline import Pipeline
from liza.model.task import Task
from liza.operations.goal import requirements


def of_small_goal(board: Board, pipeline: Pipeline) -> Task | None:
    """The person chose the entry point, and the spec is too small to share among several planners."""
    goal = board.goal
    if board.any_task() or goal.entry_point not in pipeline.entry_points:
        return None
    listed = requirements.known(board)
    if not pipeline.is_small(len(listed)):
        return None
    pair = pipeline.entry_pair(goal.entry_point or "")
    return Task(
        id=f"{pipeline.slug(pair)}-1",
        role_pair=pair,
        title=f"Add a plan: {goal.title}",  # Its merge must not read as if it built the goal.
        description=goal.description,
        done_when="Each requirement is planned, in parts that can be built and checked one by one.",
        spec_ref=goal.spec_ref,
        covers=tuple(requirement.id for requirement in listed),
        created=time.time(),
    )
