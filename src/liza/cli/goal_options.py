"""The options that `liza init`, `liza run` and `liza do` share."""

import os
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from liza.agents.providers import catalog
from liza.cli import acceptance_option, setting_options
from liza.commands.call import Call
from liza.commands.verb import option_group
from liza.git import command as git
from liza.git.goal_paths import DEFAULT, GoalPaths
from liza.git.repo import Repo
from liza.model import config as configuration
from liza.model import routing
from liza.model.config import KEYS, Config
from liza.model.pipeline import Pipeline
from liza.operations.goal import goals, naming, settings, settings_files

OF_A_NEW_GOAL = {
    "spec": "--spec",
    "entry_point": "--entry-point",
    "integration_branch": "--branch",
    "pipeline": "--config",
    "base": "--base",
}

_CLIS = ("default_cli", "default_doer_cli", "default_reviewer_cli")
_PAIRING_ROLES = ("doer", "reviewer")
_FILE = click.Path(path_type=Path)
declare = option_group(
    click.option("--name", metavar="NAME", help="Name the goal. It runs beside others, on the branch liza/NAME."),
    click.option("--base", metavar="REF", help="The commit to start from.  [default: HEAD]"),
    click.option("--spec", type=_FILE, metavar="FILE", help="The committed document that says what to build."),
    click.option("--entry-point", metavar="NAME", help="general-objective, functional-spec, technical-spec or task."),
    click.option(
        "--branch",
        "integration_branch",
        metavar="NAME",
        help="Where work lands.  [default: liza/NAME, or integration for the unnamed goal]",
    ),
    click.option("--config", "pipeline", type=_FILE, metavar="PIPELINE", help="A pipeline file of your own."),
    click.option("--auto-resume/--no-auto-resume", default=None, help="Pass the checkpoints between sprints unasked."),
    click.option("--test-cmd", metavar="CMD", help="Runs the project's tests.  [default: detected]"),
    click.option("--post-worktree-cmd", metavar="CMD", help="Prepares each checkout.  [default: detected]"),
    click.option("--copy-worktree-env-files", is_flag=True, default=None, help="Copy ignored .env files to checkouts."),
    click.option("--max-instances", type=click.IntRange(min=1), metavar="N", help="Seats for each role.  [default: 3]"),
    click.option(
        "--sandbox",
        type=click.Choice(["auto", "required", "off"]),
        help="Whether agents and checks are confined.  [default: auto]",
    ),
    click.option("--default-cli", "--cli", metavar="CLI", help="claude, codex, exec:PROGRAM…"),
    click.option("--default-doer-cli", metavar="CLI", help="The CLI for doers and the orchestrator."),
    click.option("--default-reviewer-cli", metavar="CLI", help="The CLI for reviewers."),
    acceptance_option.declare,
    setting_options.declare,
    click.option("--yes", "-y", is_flag=True, help="Do not ask before starting."),
)


def configured(call: Call, config: Config, options: dict[str, Any]) -> Config:
    """The settings with these options on top. A variable names only a CLI that neither does."""
    config = configuration.with_given(config, _assigned(call, options))
    given: dict[str, Any] = {}
    for key in _CLIS:
        variable = os.environ.get(f"LIZA_{key.upper()}")
        if variable and not getattr(config, key):
            given[key] = variable
    given |= {key: value for key, value in options.items() if key in KEYS and value is not None}
    for key in _CLIS:
        if key in given:
            given[key] = catalog.with_absolute_path(given[key], call.cwd)
    return replace(config, **given)


def _assigned(call: Call, options: dict[str, Any]) -> dict[str, str]:
    return {key: with_absolute_program(call, key, text) for key, text in setting_options.given(options).items()}


def with_absolute_program(call: Call, key: str, text: str) -> str:
    is_program = key.endswith("cli") and text.startswith(("exec:", "acp:"))
    return catalog.with_absolute_path(text, call.cwd) if is_program else text


def require_valid(config: Config, pipeline: Pipeline, options: dict[str, Any]) -> None:
    for key in setting_options.given(options):
        settings.require_valid(key.partition(".")[0], config, pipeline)


def with_model(config: Config, pipeline: Pipeline, options: dict[str, Any]) -> Config:
    """--model is for every role on the doers' CLI, since another CLI would not know the name."""
    if not options["model"]:
        return config
    assigned = setting_options.given(options)
    clis = {role: routing.first_choice(pipeline, config, role).cli for role in pipeline.roles}
    of_doers = config.default_doer_cli or config.default_cli
    roles = [role for role, cli in clis.items() if cli == of_doers and f"roles.{role}.model" not in assigned]
    return configuration.with_model(config, options["model"], roles)


def name_the_goal(call: Call, options: dict[str, Any]) -> None:
    """A new goal is the unnamed one unless it is given a name, whatever other goals there are."""
    name = options["name"]
    if name is None and call.asked_goal != DEFAULT:
        name = call.asked_goal
    if name is not None:
        naming.require_valid(Repo(call.root), name)
    call.goal = GoalPaths(call.root, name or "")


def propose(call: Call, description: str, options: dict[str, Any]) -> tuple[goals.Proposal, list[str]]:
    """The goal with its settings, and the lines that say which of those the files gave."""
    git.require_git()
    repo = Repo(call.root, call.goal.name)
    # The branch decides the base, and so which liza.toml is read.
    branch = options["integration_branch"]
    if branch is None and repo.paths.name:
        branch = repo.paths.own_branch
    elif branch is None:
        branch = settings_files.combine(b"", {}).config.integration_branch
    proposal = goals.propose(
        repo,
        description,
        spec=options["spec"] and call.cwd / options["spec"],
        entry_point=options["entry_point"],
        pipeline=options["pipeline"],
        config=Config(integration_branch=branch),
        base_ref=options["base"],
    )
    pipeline = proposal.pipeline.pipeline
    resolved = settings_files.resolve(repo, proposal.goal.tip, _assigned(call, options))
    resolved = resolved.for_roles(pipeline.roles, _PAIRING_ROLES)
    flags = [key for key in KEYS if options.get(key) is not None]
    resolved = resolved.with_flags(configured(call, resolved.config, options), flags)
    require_valid(resolved.config, pipeline, options)
    settings.require_known_clis(resolved.config)
    setting_options.announce(call, resolved, yes=options["yes"])
    return replace(proposal, config=replace(resolved.config, integration_branch=branch)), resolved.summary()
