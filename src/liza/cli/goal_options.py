"""The options that `liza init` and `liza run` share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from liza.agents.providers import catalog
from liza.commands.call import Call
from liza.git import command as git
from liza.git.repo import Repo
from liza.model.config import KEYS, Config
from liza.operations.goal import goals

OF_A_NEW_GOAL = {
    "spec": "--spec",
    "entry_point": "--entry-point",
    "integration_branch": "--branch",
    "pipeline": "--config",
}

_CLIS = ("default_cli", "default_doer_cli", "default_reviewer_cli")
_FILE = click.Path(path_type=Path)
_OPTIONS = (
    click.option("--spec", type=_FILE, metavar="FILE", help="The committed document that says what to build."),
    click.option("--entry-point", metavar="NAME", help="general-objective, functional-spec, technical-spec or task."),
    click.option("--branch", "integration_branch", metavar="NAME", help="Where work lands.  [default: integration]"),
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
    click.option("--yes", "-y", is_flag=True, help="Do not ask before starting."),
)


def declare(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def configured(call: Call, config: Config, options: dict[str, Any]) -> Config:
    """The settings with these options on top. A variable names only a CLI that neither does."""
    unset = [key for key in _CLIS if not getattr(config, key)]
    given: dict[str, Any] = {key: value for key in unset if (value := os.environ.get(f"LIZA_{key.upper()}"))}
    given |= {key: value for key, value in options.items() if key in KEYS and value is not None}
    return replace(
        config, **given | {key: catalog.with_absolute_path(given[key], call.cwd) for key in _CLIS if key in given}
    )


def propose(call: Call, description: str, options: dict[str, Any]) -> goals.Proposal:
    git.require_git()
    return goals.propose(
        Repo(call.root),
        description,
        spec=options["spec"] and call.cwd / options["spec"],
        entry_point=options["entry_point"],
        pipeline=options["pipeline"],
        config=configured(call, Config(), options),
    )
