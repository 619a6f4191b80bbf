"""The real CLIs that get the contract only by a link. Only the model is scripted."""

import subprocess

import pytest

from liza import assets

pytestmark = pytest.mark.vendor
HELLO = {
    "copilot": ["copilot", "--no-auto-update", "--allow-all-tools", "--prompt", "hello"],
    "kimi": ["kimi", "--prompt", "hello"],
    "pi": ["pi", "--print", "hello"],
}


@pytest.mark.parametrize(("cli", "has_own_file"), [("kimi", False), ("kimi", True), ("pi", False), ("copilot", False)])
def test_init_delivers_the_core_once_and_the_skills(project, endpoint, cli, has_own_file):
    if has_own_file:  # So the link is the global one.
        project.write({"AGENTS.md": "This project spells it marzipan."})
    project.liza("init", "--yes", f"--{cli}")

    subprocess.run(HELLO[cli], cwd=project.root, env=project.env, input="", check=True, timeout=200)

    shown = endpoint.asked[-1].text
    assert shown.count(assets.path("contracts", "CORE.md").read_text().strip()) == 1
    assert ("marzipan" in shown) == has_own_file
    assert assets.path("skills", "debugging", "SKILL.md").read_text().split("description: ")[1][:40] in shown
