"""`--set`, `--model` and `--budget`, and what a command says and asks about the settings files."""

import hashlib
from collections.abc import Callable
from typing import Any

import click

from liza.commands.call import Call
from liza.commands.verb import assignments
from liza.execution import sandbox
from liza.model import config as configuration
from liza.model.config import PROJECT_FILE
from liza.operations.goal import settings_files
from liza.util import files
from liza.util.refusal import Refusal

NAMES = ("assigned", "model", "budget")
set_option = click.option(
    "--set", "assigned", multiple=True, metavar="KEY=VALUE", help="Any setting. It wins over the settings files."
)
model_option = click.option("--model", metavar="NAME", help="The model, as its CLI names it.")
budget_option = click.option("--budget", metavar="USD", help="The most to spend: sets max_cost_usd.")


def declare(function: Callable[..., Any]) -> Callable[..., Any]:
    return set_option(model_option(budget_option(function)))


def given(options: dict[str, Any]) -> dict[str, str]:
    """What --set and --budget say, for `settings_files.resolve`. --model needs roles: see `config.with_model`."""
    typed = assignments(options.get("assigned") or (), "--set", "KEY=VALUE")
    values = {".".join(configuration.steps_of(key)): text for key, text in typed.items()}
    for key in values:
        configuration.require_settable(key)
    budget = options.get("budget")
    if budget is not None:
        values["max_cost_usd"] = _dollars(budget)
    return values


def given_with_test_cmd(options: dict[str, Any]) -> dict[str, str]:
    """For a command that has no goal. --test-cmd wins over --set."""
    values = given(options)
    if options["test_cmd"]:
        values["test_cmd"] = options["test_cmd"]
    return values


def _dollars(text: str) -> str:
    amount = text.strip().removeprefix("$")
    try:
        is_amount = configuration.updated(configuration.Config(), "max_cost_usd", amount).max_cost_usd is not None
    except Refusal:
        is_amount = False
    if not is_amount:
        raise click.UsageError(f"--budget takes an amount of dollars above 0, such as 12.50, not '{text:.40}'")
    return amount


def announce(call: Call, resolved: settings_files.Resolved, *, yes: bool = False) -> None:
    """Say what the project's file may not decide. With no sandbox, show its commands, and at a terminal ask once."""
    for notice in resolved.notices.values():
        click.echo(f"warning: {notice}", err=True)
    commands = resolved.project_commands
    if not commands or sandbox.is_active(resolved.config):
        return
    digest = hashlib.sha256(repr((str(call.root), commands)).encode()).hexdigest()
    confirmation = settings_files.personal_path().with_name("confirmed-commands") / digest
    if confirmation.exists():
        return
    # Escaped and not dropped, so that a control character cannot hide a part of a command.
    shown = "".join(f"\n  {command if command.isprintable() else ascii(command)}" for command in commands)
    click.echo(f"There is no sandbox, so these commands of {PROJECT_FILE} run with all your rights:{shown}", err=True)
    if not (yes or call.interactive):
        return
    if not (yes or click.confirm("Run them, now and in future?", default=False)):
        remedy = "see `liza doctor` for a sandbox, or name your own with --set KEY=COMMAND."
        raise Refusal("Nothing was started.", remedy=remedy, code="permission_denied")
    files.replace(confirmation, f"{call.root}{shown}\n")
