"""Whether a goal that has ended built anything."""

import pytest
from msgspec.structs import replace

from liza import assets
from liza.model import pipeline_file
from liza.model.goal import Goal, Progress
from liza.model.goal_result import ended_with_nothing
from liza.model.task import Stage

PIPELINE = pipeline_file.load(assets.path("pipeline.yaml").read_bytes(), "pipeline.yaml")
BEGUN = Goal(id="g", description="", spec_ref="", entry_point=None, base_commit="base", created=0, tip="base")
UNMOVED = replace(BEGUN, status=Progress.COMPLETED)
MOVED = replace(UNMOVED, tip="later")
PLAN = ("code-planning-pair", Stage.MERGED)
CODE = ("coding-pair", Stage.MERGED)
GIVEN_UP = ("coding-pair", Stage.ABANDONED)


@pytest.mark.parametrize(
    ("goal", "tasks", "expected"),
    [
        pytest.param(UNMOVED, [GIVEN_UP], True, id="its only task was given up"),
        pytest.param(MOVED, [PLAN, GIVEN_UP], True, id="only a plan landed"),
        pytest.param(MOVED, [PLAN, CODE, GIVEN_UP], False, id="some code landed"),
        pytest.param(UNMOVED, [CODE], False, id="no change was needed"),
        pytest.param(BEGUN, [GIVEN_UP], False, id="it has not ended"),
    ],
)
def test_nothing_was_built_if_work_was_given_up_and_at_most_plans_landed(goal, tasks, expected):
    assert ended_with_nothing(goal, PIPELINE, tasks) is expected
