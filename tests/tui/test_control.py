"""What the dashboard learns from the commands that its keys run."""

import asyncio

import pytest

from liza.operations.workspace import Workspace
from liza.tui import control
from liza.util.refusal import Refusal


@pytest.mark.parametrize("run", [control.command, control.background])
def test_a_refusal_arrives_whole_whatever_it_quotes(project, monkeypatch, run):
    project.liza("init", "Tidy", "--name", "tidy", "--entry-point", "task")
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    task_id = "error: a\n  next: b"

    with pytest.raises(Refusal) as raised:
        asyncio.run(run(Workspace(project.root, "tidy"), "cancel-task", task_id, "Why"))

    assert raised.value.message == f"There is no task '{task_id}'."
    assert raised.value.remedy == "`liza -g tidy get tasks` lists them."
