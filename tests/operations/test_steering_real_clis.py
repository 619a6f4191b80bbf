"""The real Claude Code and Codex are interrupted, and go on in the same conversation. Only the model is scripted."""

import threading

import pytest

from support.endpoint import Say, Shell
from support.project import wait_until

pytestmark = pytest.mark.vendor


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_tell_is_in_the_very_next_request(project, endpoint, cli):
    agent = project.script("""
    def code_reviewer():
        if first_time():
            note("reviewing"), wait_for("never")
        approve()
    """).removeprefix("exec:")
    given_back = threading.Event()

    def model(asked):
        if given_back.is_set():
            return Say("Done.") if asked.follows_tool else Shell(f"{agent} </dev/null")
        if "Use heliotrope" in asked.text:
            given_back.wait(100)  # It is interrupted while it waits for the model.
            return Say("Too late.")
        return Shell(f"echo half > loose.txt; echo 1 > {project.signals}/working; sleep 100 # first-command")

    def next_request(*command):
        before = len(endpoint.asked)
        project.liza(*command)
        return wait_until(lambda: endpoint.asked[before:])[0].text

    endpoint.model = model
    project.liza("init", "Add a file", "--entry-point", "task", "--default-cli", cli)
    project.configure(sandbox_writable=project.signals)
    run = project.spawn("run")
    wait_until(lambda: project.notes("working"))

    during_command = next_request("tell", "code-1", "Use heliotrope")
    assert "Use heliotrope" in during_command and "first-command" in during_command
    during_request = next_request("tell", "code-1", "And use mauve")
    assert "And use mauve" in during_request and "first-command" in during_request

    project.write({"loose.txt": "whole\n"}, project.root / project.json("take", "code-1")["worktree"])
    given_back.set()
    resumed = next_request("give", "code-1")
    assert "-half" in resumed and "+whole" in resumed and "first-command" in resumed

    wait_until(lambda: project.notes("reviewing"))
    review = next_request("tell", "code-1", "Mind the colour")
    assert "Mind the colour" in review and review.count("# You are the Code Reviewer") == 2

    assert run.wait(60) == 0, run.output()
    task = project.task("code-1")
    assert (task["iteration"], task["review_cycles_total"], project.landed("loose.txt")) == (1, 0, "whole")
