"""The commands that Liza suggests work as typed in a repository with several goals."""

import ast
import re

from support import ROOT

SOURCE = ROOT / "src/liza"
ABOUT_NO_GOAL = (
    *("check", "pair", "ls", "do", "demo", "doctor", "help", "setup", "worker", "providers", "toolchain"),
    *("calibrate", "eval", "version", "init", "uninstall", 'run "GOAL"', "config set --global", "config set --project"),
)
WITHOUT_ITS_GOAL = re.compile(rf"(?<![\w./-])liza (?!(?:{'|'.join(ABOUT_NO_GOAL)})(?![\w-]))[a-z][\w-]*")
ALLOWED = {
    # Said to agents, whose commands act on their own goal.
    "agents/trial.py: liza trial",
    "commands/dispatch.py: liza mark-blocked",
    "evaluation/replay/bare_side.py: liza has",
    "model/wording.py: liza mark-blocked",
    "operations/goal/plans.py: liza get",
    "operations/health/observations.py: liza set-discovery-disposition",
    "operations/task/work.py: liza write-checkpoint",
    "supervisor/calls.py: liza submit-for-review",
    # Said where no goal has a name.
    "cli/verbs/demo.py: liza get",
    "operations/goal/settings_toml.py: liza pause",
    "operations/goal/settings_toml.py: liza resume",
}


def messages_in(source):
    """Every string but docstrings and the help of options."""
    nodes = list(ast.walk(ast.parse(source)))
    documentation = {node.value for node in nodes if isinstance(node, ast.Expr)}
    documentation |= {node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "help"}
    constants = [node for node in nodes if isinstance(node, ast.Constant) and node not in documentation]
    return [node.value for node in constants if isinstance(node.value, str)]


def test_no_message_spells_out_a_command_without_its_goal():
    found = {
        f"{file.relative_to(SOURCE)}: {command}"
        for file in SOURCE.rglob("*.py")
        for message in messages_in(file.read_text())
        for command in WITHOUT_ITS_GOAL.findall(message)
    }

    assert found == ALLOWED, "begin it with `paths.liza` or `call.liza`"


def test_lizas_own_suggestions_name_the_goal_and_a_persons_words_stay_as_they_are(project):
    project.liza("init", "Tidy", "--name", "tidy", "--entry-point", "task")
    reason = "Try `liza run` later. Next: liza stop"

    assert "next: liza -g tidy resume" in project.liza("pause", "--reason", reason).stdout
    for listing in ("status", "ls"):
        assert f"{reason}\n  next: liza -g tidy resume" in project.liza(listing).stdout
    assert project.refused("cancel-task", "none", "Why")["remedy"] == "`liza -g tidy get tasks` lists them."
