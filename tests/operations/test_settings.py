"""Changing settings by command."""

import pytest

from liza.model.config import Config, updated


def test_settings_by_command(project):
    project.init()

    project.liza("config", "preset", "long")
    project.liza("config", "set", "config.roles.coder.timeout", "90m")

    assert project.json("config", "get", "max_coder_iterations") == 15
    assert project.liza("config", "get", "roles.coder.timeout").stdout == "5400\n"
    assert "Did you mean 'coder'" in project.refused("config", "set", "roles.codr.cli", "codex")["message"]
    assert "Did you mean 'codex'" in project.refused("config", "set", "default_cli", "codx")["message"]
    assert "from 300 to 7200" in project.refused("config", "set", "lease_duration", "5")["message"]


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("auto_resume", "Yes", True),
        ("Lease-Duration", "1h 30m", 5400),
        ("sandbox", "OFF", "off"),
        ("fallback_clis", "codex, claude", ("codex", "claude")),
        ("test_cmd", "true", "true"),
        ("max_cost_usd", "12.5", 12.5),
        ("max_turns", "null", Config().max_turns),
    ],
)
def test_a_value_as_it_is_typed(key, typed, value):
    assert getattr(updated(Config(max_turns=1), key, typed), key.lower().replace("-", "_")) == value


def test_a_folder_that_the_go_original_made_is_never_overwritten(project):
    theirs = "version: 1\npipeline_version: 3\ntasks: []\n"
    project.write({".liza/state.yaml": theirs})

    for command in (["status"], ["init", "Build it"], ["run", "Build it", "--cli", project.cli]):
        assert "Go original" in project.refused(*command)["message"]
    assert {path.name: path.read_text() for path in project.root.glob(".liza/*")} == {"state.yaml": theirs}


@pytest.mark.slow
def test_what_config_get_prints_can_be_set_again(project):
    project.init(agent_env_deny="ONE,TWO", **{"roles.coder.model": "large"})
    before = project.json("get", "config")

    for key in ("agent_env_deny", "roles", "mode", "integration_branch"):
        project.liza("config", "set", key, project.liza("config", "get", key).stdout.strip())

    assert project.json("get", "config") == before
    assert "liza pause" in project.refused("config", "set", "mode", "PAUSED")["remedy"]
