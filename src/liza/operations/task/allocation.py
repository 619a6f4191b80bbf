"""Whether a plan may go straight to coders."""

from liza.model import graph
from liza.model.task import Task
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal


def require_possible(workspace: Workspace, plan: Task) -> None:
    pipeline = workspace.pipeline
    is_wanted = any(entry.coding_allocation for entry in plan.output)
    if not is_wanted or not pipeline.straight_to_coders(plan.role_pair):
        return
    if not pipeline.skips_planning(plan):
        raise Refusal(
            "Only some entries have `coding_allocation`, and a plan goes to coders whole or not at all.",
            remedy="give it to all or to none. Nothing was stored.",
        )
    for earlier in graph.current_tasks(plan.depends_on, workspace.board.task):
        next_pairs = [pipeline.pair(step.target) for step in pipeline.following(earlier)]
        if not all(pair.writes_code for pair in next_pairs):
            raise Refusal(
                f"Your plan builds on {earlier.id}, whose parts are planned further, so your coders would come first.",
                remedy="leave `coding_allocation` out. Nothing was stored.",
            )
