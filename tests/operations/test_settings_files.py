"""liza.toml and ~/.liza/config.toml."""

import pytest

from liza.model import config as configuration
from liza.model import project_trust
from liza.model.config import Config, RoleSettings
from liza.operations.goal import settings_edits, settings_files
from liza.util.refusal import Refusal

SAMPLE = """# Ours
max_instances = 2  # Two is plenty.
max_cost_usd = 12.5
check_timeout = "5m"
protected = [
    "migrations/",  # Applied already.
]

[roles.coder]
model = "opus"
"""
EXPECTED = Config(
    max_instances=2,
    max_cost_usd=12.5,
    check_timeout=300,
    protected=("migrations/",),
    roles={"coder": RoleSettings(model="opus")},
)


def combined(project="", personal="", given=None):
    path = settings_files.personal_path()
    path.parent.mkdir(exist_ok=True)
    path.write_text(personal)
    return settings_files.combine(project if isinstance(project, bytes) else project.encode(), given or {})


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE,
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("max_instances = 2", 'Max-Instances = "2"').replace("roles.coder", "Roles.Coder"),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "case and quotes"],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert combined(saved).config == EXPECTED


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# max_instance\n\nmax_instance = 2\n# max_instance\n", 3, "Did you mean 'max_instances'"),
        ('checks = [\n"max_turns",\n]\nmax_turns = "many"\n', 4, "not a whole number"),
        ("[roles.coder]\ntimeout = 5\n[roles.architect]\ntimeout = 'soon'\n", 4, "length of time"),
        ("max_turns = 1\ntest_cmd = make test\n", 2, "is not TOML"),
        ("max_turns = 1\nmax_turns = 2\n", 2, "is not TOML"),
        ("max_turns =\u00a01\n", 1, "NO-BREAK SPACE"),
        ("\ntest_cmd = \u201cmake test\u201d\n", 2, "LEFT DOUBLE QUOTATION MARK"),
        ("max_turns = 1\nMAX_TURNS = 2\n", 2, "given twice"),
        ("\nprotected = ['!']\n", 2, "not a path pattern"),
        ("model = 'opus'\n", 1, "roles.coder.model"),
        ("max_cost_usd = nan\n", 1, "max_cost_usd"),
        (b"\ntest_cmd = 'caf\xe9'\n", 2, "not UTF-8"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(text, line, cause):
    with pytest.raises(Refusal, match=f"liza.toml, line {line}") as refused:
        combined(text)
    assert cause in refused.value.message


def test_a_flag_wins_over_the_project_which_wins_over_the_person():
    personal = "max_instances = 1\nmax_handoffs = 1\nmax_review_cycles = 1\nroles.coder.cli = 'codex'"
    project = "max_instances = 2\nmax_handoffs = 2\nroles.coder.model = 'big'"

    resolved = combined(project, personal, {"max_instances": "4"})

    keys = ("max_instances", "max_handoffs", "max_review_cycles", "max_turns")
    assert [getattr(resolved.config, key) for key in keys] == [4, 2, 1, 5000]
    assert list(map(resolved.source_of, keys)) == [
        "the command line",
        "liza.toml",
        "~/.liza/config.toml",
        "the default",
    ]
    assert resolved.config.roles == {"coder": RoleSettings(cli="codex", model="big")}


PERSONAL = "max_cost_usd = 10\nuse_api_keys = false\nagent_env_deny = ['MINE']\n"


@pytest.mark.parametrize(
    "line",
    [
        "notify_cmd = 'true'",
        "sandbox = 'OFF'",
        "sandbox_writable = ['~']",
        "default_cli = 'exec:./agent'",
        "fallback_clis = ['codex', 'acp:./agent']",
        "roles.coder.cli = 'exec:./agent'",
        "model_routing.high.cli = 'exec:./agent'",
        "roles.coder.model = '--verbose'",
        "use_api_keys = true",
        "copy_worktree_env_files = true",
        "max_cost_usd = 11",
        "max_turns = 5001",
        "integration_branch = 'main'",
    ],
)
def test_what_a_repository_may_not_decide_is_ignored_with_a_line(line):
    resolved = combined(line, PERSONAL)

    assert resolved.config == combined("", PERSONAL).config
    [notice] = resolved.notices.values()
    assert notice.startswith(f"{line.split()[0]} in liza.toml is ignored")


def test_a_repository_may_tighten():
    resolved = combined("max_cost_usd = 3\nsandbox = 'required'\nagent_env_deny = ['OURS']", PERSONAL)

    config = resolved.config
    assert (config.max_cost_usd, config.sandbox, config.agent_env_deny) == (3, "required", ("MINE", "OURS"))
    assert not resolved.notices


def test_every_setting_has_been_given_a_rule():
    samples = {"sandbox": "auto", "fallback_clis": [], "max_turns": 1}
    undecided = [
        key for key in configuration.KEYS if project_trust.objection(key, samples.get(key, ""), Config()) == "set it"
    ]
    assert undecided == ["mode"], "list the new key in project_trust.py"


@pytest.mark.parametrize(
    ("text", "checks"),
    [
        ("ruff check --select E,F", ("ruff check --select E,F",)),
        ("[ -f LICENSE ]", ("[ -f LICENSE ]",)),
        ('["make a", "make b"]', ("make a", "make b")),
    ],
)
def test_a_typed_check_stays_one_command(text, checks):
    assert configuration.updated(Config(), "checks", text).checks == checks


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_setting_a_key_keeps_the_rest_of_the_file(tmp_path, ending):
    path = tmp_path / "liza.toml"
    path.write_text(SAMPLE.replace("max_instances", "Max_Instances"), newline=ending)

    for key, text in {"max_instances": "6", "max_cost_usd": "null", "roles.architect.timeout": "1h"}.items():
        settings_edits.set_project(tmp_path, key, text)
    settings_edits.set_project(tmp_path, "test_cmd", 'echo "a"')

    text = path.read_bytes().decode()
    assert text.startswith(f"# Ours{ending}Max_Instances = 6  # Two is plenty.{ending}") and "# Applied" in text
    config = combined(text).config
    assert (config.max_cost_usd, config.test_cmd, config.roles["architect"].timeout) == (None, 'echo "a"', 3600)


def test_a_key_that_would_be_ignored_is_not_written(tmp_path):
    with pytest.raises(Refusal, match="--global"):
        settings_edits.set_project(tmp_path, "notify_cmd", "true")
    assert not (tmp_path / "liza.toml").exists()


def test_a_key_that_only_ones_own_settings_override_is_written_and_that_is_said(project):
    said = project.liza("config", "set", "--project", "sandbox", "off").stdout

    assert "has no effect" in said and "may not loosen the sandbox" in said
    assert "no effect" not in project.liza("config", "set", "--project", "sandbox", "required").stdout


def test_settings_are_read_back_with_no_goal(project):
    project.liza("config", "set", "--global", "max_cost_usd", "20")
    project.liza("config", "set", "--project", "max_instances", "5")

    assert project.json("config", "get", "max_cost_usd", cwd=project.home) == 20
    got = project.liza("config", "get", "max_instances", "--source")
    assert got.stdout.split() == ["5", "from", "liza.toml"] and "committed" in got.stderr


def test_a_goal_takes_the_committed_file_and_the_options(project):
    project.commit({"liza.toml": "max_instances = 2\nnotify_cmd = 'true'\nchecks = 'true'\nroles.codr.model = 'x'"})
    project.write({"liza.toml": "max_instances = 9"})

    options = ["--budget", "$7.50", "--model", "opus", "--set", "max_handoffs=4", "--sandbox", "off"]
    said = project.liza("init", "Build it", "--cli", "claude", "--default-reviewer-cli", "codex", *options).stderr

    config = project.json("get", "config")
    assert [config.get(key) for key in ("max_instances", "notify_cmd", "max_cost_usd", "max_handoffs")] == [
        2,
        None,
        7.5,
        4,
    ]
    assert config["roles"]["coder"]["model"] == "opus" and not {"code-reviewer", "codr"} & config["roles"].keys()
    for part in (
        "notify_cmd in liza.toml is ignored",
        "is not in force",
        "Did you mean 'coder'",
        "your rights:\n  true",
    ):
        assert part in said
    assert project.json("config", "get", "max_handoffs", "--source")["source"] == "the goal"
    assert "`protected`" in (project.root / "GUARDRAILS.md").read_text()


def test_commands_are_confirmed_once_and_again_when_they_change(project):
    def is_shown(name, *options):
        done = project.liza("pair", "run", name, "--sandbox", "off", "--doer", "no-such-cli", *options, code=1)
        return "There is no sandbox" in done.stderr

    project.commit({"liza.toml": "test_cmd = 'true'"})
    assert is_shown("one", "--yes") and not is_shown("two")
    project.commit({"liza.toml": "test_cmd = 'false'"})
    assert is_shown("three")
