import os
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from liza import assets
from liza.cli import goal_options, pairing_options, provider_flags, setting_options
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git.repo import Repo
from liza.hooks.clis import CLIS
from liza.hooks.documents import GUARDRAILS
from liza.install import setup_command
from liza.model.config import KEYS
from liza.operations.goal import goals
from liza.views import shapes


@verb("init", Section.RUN)
@click.argument("goal", required=False)
@provider_flags.declare
@pairing_options.declare
@goal_options.declare
def command(call: Call, /, goal: str | None, **options: Any) -> Reply:
    """Create the board for a goal, or set up pairing in this project.

    With GOAL, it creates the board and starts nothing. With a provider's flag, it gives that CLI the contract, skills
    and hooks. With neither, it asks.
    """
    providers = provider_flags.chosen(options)
    asked = goal is None and not providers
    if asked:
        if options["yes"] or not call.interactive:
            raise click.UsageError('Name a provider, as in `liza init --claude`, or a goal: `liza init "GOAL"`.')
        from liza.cli import wizard

        providers, goal = wizard.ask(call.root, options)
    elif goal is None and _typed_goal_options():
        flag = _typed_goal_options()[0]
        raise click.UsageError(f'{flag} needs a goal: `liza init "GOAL" {flag} ...`.')
    pairing_options.require_cli_with_hooks(providers, options)
    if goal is None:
        closing = f"  next: start `{CLIS[providers[0]].executable}` in the project's top folder, and say hello"
        return _activate(call, providers, options, closing, "Nothing was changed.")
    usual = call.root / "specs/vision.md"
    if not (options["spec"] or asked) and (usual.exists() or options["entry_point"] != "task"):
        options["spec"] = usual
    board = _begin(call, goal, options, leave_guardrails=not providers)  # Activating a provider leaves them too.
    if not providers:
        return board
    pairing = _activate(call, providers, options, board.text, "Pairing needed no change.")
    return Reply({**shapes.goal(call.workspace.board), "pairing": pairing.result}, pairing.text)


def _typed_goal_options() -> list[str]:
    context = click.get_current_context()
    return [
        option.opts[0]
        for option in context.command.params
        if option.name in {"name", *KEYS, *goal_options.OF_A_NEW_GOAL, *setting_options.NAMES}
        and context.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
    ]


def _activate(call: Call, providers: list[str], options: dict[str, Any], closing: str, idle: str) -> Reply:
    from liza.install import wording

    report = pairing_options.activate(call, providers, options)
    return wording.reply(report, call.root, closing, idle)


def _lacks_guardrails(root: Path, base: str) -> bool:
    """An untracked one would keep the user from merging a base that has its own."""
    return not os.path.lexists(root / GUARDRAILS) and Repo(root).read(base, GUARDRAILS) is None


def _begin(call: Call, goal: str, options: dict[str, Any], *, leave_guardrails: bool) -> Reply:
    goal_options.name_the_goal(call, options)
    proposal, from_files = goal_options.propose(call, goal, options)
    proposal = replace(proposal, config=goal_options.with_model(proposal.config, proposal.pipeline.pipeline, options))
    call.workspace = goals.begin(Repo(call.root, call.goal.name), proposal)
    lines = [
        f"The board is in {call.goal.relative_state}/. Work lands on {proposal.config.integration_branch}.",
        f"It starts from {proposal.goal.tip:.8}, {proposal.base_note}.",
        *from_files,
    ]
    setup = call.workspace.checkouts.commands(proposal.config, proposal.goal.tip).setup
    if setup:
        lines.append(f"Each checkout is prepared with: {setup}")
    elif guess := setup_command.as_setting(call.root, call.liza):
        lines.append(f"Its packages are in subfolders. To install them in each checkout:\n  {guess}")
    if leave_guardrails and _lacks_guardrails(call.root, proposal.goal.tip):
        (call.root / GUARDRAILS).write_bytes(assets.path("templates", GUARDRAILS).read_bytes())
        lines.append(f"{GUARDRAILS} is there for your own rules; commit it to share them.")
    lines.append(f"  next: {call.liza} run (or `{call.liza} agent ROLE` in a terminal for each role)")
    return Reply(shapes.goal(call.workspace.board), "\n".join(lines))
