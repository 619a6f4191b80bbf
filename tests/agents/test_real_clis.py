"""The real Claude Code and Codex take a goal to a merge. Only the model is scripted."""

import pytest

from liza import assets
from support import sandboxes, vendors

pytestmark = pytest.mark.vendor
ROUTES = {"claude": "/messages", "codex": "/responses"}


@pytest.mark.parametrize("sandbox", sandboxes.settings("required"))
@pytest.mark.parametrize(("doer", "reviewer"), [("claude", "codex"), ("codex", "claude")])
def test_one_writes_and_the_other_reviews(project, endpoint, doer, reviewer, sandbox):
    vendors.acts_as_scripted_agents(project, endpoint)
    clis = ("--default-doer-cli", doer, "--default-reviewer-cli", reviewer)
    project.liza("init", "Add the heliotrope file", "--entry-point", "task", "--sandbox", sandbox, *clis)
    project.configure(sandbox_writable=project.signals)

    project.run()

    task = project.task("code-1")
    assert (task["status"], task["approvals"][0]["provider"]) == ("MERGED", reviewer)
    assert "code-1.txt" in project.landed_files()
    contract = assets.path("contracts", "MULTI_AGENT_MODE.md").read_text().strip()
    for cli, role in ((doer, "You are the Coder"), (reviewer, "You are the Code Reviewer")):
        shown = next(asked.text for asked in endpoint.asked if asked.route == ROUTES[cli])
        assert shown.count(contract) == 1
        assert role in shown and "Add the heliotrope file" in shown
