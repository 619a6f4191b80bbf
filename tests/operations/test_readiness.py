"""Why a turn does not start."""

from collections import Counter

import pytest
from msgspec.structs import replace

from liza.model import pipeline_file
from liza.model.config import Route
from liza.model.task import Stage
from liza.operations.agent import seats
from liza.operations.agent.readiness import Readiness, Reason, Wait
from liza.operations.workspace import Workspace

ROLE = "code-reviewer"


@pytest.fixture
def workspace(project):
    """Its coding pair prefers a reviewer on another provider than the coder's."""
    head, pair, tail = pipeline_file.built_in().partition(b"reviewer: code-reviewer\n")
    path = project.folder / "diverse.yaml"
    path.write_bytes(head + pair + tail.replace(b"{quorum: 1}", b"{provider-diversity: preferred}", 1))
    project.init("--config", path, tasks="a")
    workspace = Workspace(project.root)
    yield workspace
    workspace.board.close()


def test_a_seat_leaves_its_own_providers_work_to_the_seat_of_another(workspace):
    task = replace(workspace.board.task("a"), stage=Stage.SUBMITTED, doer_provider="claude")

    def answer(cli):
        return Readiness(workspace, Counter([ROLE]), Route(cli)).check(ROLE, task)

    assert answer("claude") == Route("claude")
    seats.register(workspace, ROLE, None, "codex", seats.this_process())
    assert answer("claude") == Wait(Reason.OTHER_PROVIDER)
    assert answer("codex") == Route("codex")
