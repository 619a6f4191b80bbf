"""What a run says before any model is called."""

import os
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from liza.agents.providers import catalog
from liza.board.board import Board
from liza.checkouts.manager import CheckoutManager
from liza.commands import formats
from liza.execution import sandbox
from liza.gates.pre_commit import gate as pre_commit
from liza.git.goal_paths import GoalPaths
from liza.model import routing
from liza.model.config import Config
from liza.model.goal import Goal
from liza.model.pipeline import Pipeline
from liza.model.task import LIVE
from liza.model.wording import GOAL, Wording
from liza.util.refusal import Refusal
from liza.util.text import one_line

_NO_TESTS = (
    "NONE FOUND. Until the project has tests, nothing but review checks the code."
    " It is looked for again as the project grows; --test-cmd names one."
)


def with_clis(pipeline: Pipeline, config: Config, *, here: bool = True) -> Config:
    """The settings with a CLI for every role, once all that a run needs is known to be in place."""
    if not all(routing.first_choice(pipeline, config, role).cli for role in pipeline.roles):
        if not here:
            raise Refusal(
                "No CLI is named, and this machine cannot tell what the workers have.", remedy="add --cli NAME."
            )
        config = replace(config, default_cli=catalog.first_installed())
    for name in routing.clis_in_use(pipeline, config):
        if here:
            catalog.installed(name)
        else:
            catalog.provider(name)
    routing.require_diversity(pipeline, config)
    if here:
        sandbox.is_active(config)  # It refuses if one is required and none works.
    return config


def describe(
    checkouts: CheckoutManager,
    goal: Goal,
    pipeline: Pipeline,
    config: Config,
    base_note: str,
    *,
    here: bool = True,
    board: Board | None = None,
) -> str:
    """A goal that has begun has a `board`."""
    caps = {
        "turns": config.max_turns,
        "tokens": config.max_tokens,
        "dollars": config.max_cost_usd,
        "hours": config.max_hours,
    }
    clis_here = routing.clis_in_use(pipeline, config) if here else []
    rows = [
        ("Goal", one_line(goal.title)),
        *([("Name", checkouts.repo.paths.name)] if checkouts.repo.paths.name else []),
        ("Spec", goal.spec_ref or "the goal itself"),
        ("Base", f"{goal.tip:.8}, {base_note}"),
        ("Lands on", config.integration_branch),
        *command_rows(checkouts, config, goal.tip),
        *(("CLI", _cli(pipeline, config, name, here)) for name in routing.clis_in_use(pipeline, config)),
        *(("Left out", text) for name in clis_here for text in _left_out(checkouts.repo.paths, config, name)),
        *(("Service", f"{one_line(name)}, for each check and turn") for name in config.services),
        ("Sandbox", sandbox.status(config) if here else f"{config.sandbox}, on each worker"),
        ("Caps", ", ".join(f"{cap:,} {unit}" for unit, cap in caps.items() if cap)),
    ]
    if config.use_overage:
        rows.append(("Overage", "allowed: at a subscription's limit, turns go on as paid extra usage (use_overage)"))
    rows += _hidden_tests(config, here=here)
    if goal.tip == goal.base_commit:
        rows += _least_turns(pipeline, config, goal, board)
    rows += [("Warning", text) for text in _uncounted_cap_warnings(pipeline, config)]
    folder = checkouts.repo.checked_out_at(config.integration_branch)
    if folder:
        rows.append(("Warning", f"nothing can land until {folder} has another branch checked out"))
    if checkouts.repo.settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1"):
        rows.append(("Signing", "off for agents' commits and merges, since nobody is there to unlock a key"))
    return formats.table([], rows)


def _left_out(paths: GoalPaths, config: Config, name: str) -> Iterator[str]:
    liza = paths.liza
    missing = catalog.provider(name).left_out(paths.root, config)
    if missing.mcp_servers:
        wanted = shlex.quote(one_line(",".join([*config.mcp_servers, missing.mcp_servers[0]])))
        names = one_line(", ".join(missing.mcp_servers), 300)
        yield f"{name}'s MCP servers {names}. To bring one back: {liza} config set mcp_servers {wanted}"
    if missing.has_hooks:
        yield f"{name}'s hooks. To run them in turns: {liza} config set user_hooks true"
    if missing.plugins:
        names = one_line(", ".join(missing.plugins), 300)
        yield f"{name}'s plugins {names}. To load them: {liza} config set {missing.setting_for_plugins}"


def _least_turns(pipeline: Pipeline, config: Config, goal: Goal, board: Board | None) -> list[tuple[str, str]]:
    if board and board.any_task():  # They take the place of the first planning.
        open_tasks = [(pair, count) for (pair, stage), count in board.counts().items() if stage in LIVE]
        if not open_tasks:
            return []
        further_tasks = sum(count for _, count in open_tasks) - 1
        work = max(pipeline.least_turns(pair) for pair, _ in open_tasks) + 2 * further_tasks
    elif goal.entry_point:
        work = pipeline.least_turns(pipeline.entry_pair(goal.entry_point))
    else:
        orchestrator = 1
        work = orchestrator + min(pipeline.least_turns(pipeline.entry_pair(name)) for name in pipeline.entry_points)
    scanners = [] if goal.single_change else pipeline.started_by("work-merged", config)
    scans = sum(map(pipeline.least_turns, scanners))
    return [("Turns", f"at least {work + scans}; each further task, and each rejection, adds 2")]


def _hidden_tests(config: Config, *, here: bool) -> list[tuple[str, str]]:
    if not config.acceptance:
        return []
    if here and not sandbox.is_active(config):
        return [("Acceptance", f"{config.acceptance}, NOT HIDDEN: without a sandbox, agents can read these tests")]
    return [("Acceptance", f"{config.acceptance}, hidden from agents and run on the finished work")]


def _uncounted_cap_warnings(pipeline: Pipeline, config: Config) -> Iterator[str]:
    for name in routing.clis_in_use(pipeline, config):
        provider = catalog.provider(name)
        if config.max_cost_usd and not provider.reports_cost:
            yield f"max_cost_usd may not count {name}, which is not known to report prices"
        if config.max_tokens and not provider.reports_tokens:
            yield f"max_tokens may not count {name}, which is not known to report all its tokens"


def command_rows(checkouts: CheckoutManager, config: Config, commit: str) -> list[tuple[str, str]]:
    commands = checkouts.commands(config, commit)
    rows = [("Setup", commands.setup or "none"), ("Tests", commands.test or _NO_TESTS)]
    hooks = pre_commit.describe(checkouts, config, commit)
    if hooks:
        rows.append(("Pre-commit", hooks))
    return rows


def _cli(pipeline: Pipeline, config: Config, name: str, here: bool) -> str:
    types = {
        role.type for key, role in pipeline.roles.items() if routing.first_choice(pipeline, config, key).cli == name
    }
    works = " and ".join(f"{kind}s" for kind in ("doer", "reviewer") if kind in types) or "standby"
    return billing(config, name, works) if here else f"{name} for {works}, on workers, each with its own login"


def billing(config: Config, name: str, works: str, wording: Wording = GOAL) -> str:
    """Who pays for a CLI's turns."""
    provider = catalog.provider(name)
    variables = provider.key_variables
    if provider.experimental:
        name += " (experimental)"
    key = next((variable for variable in variables if os.environ.get(variable)), None)
    if key:
        if config.use_api_keys:
            withhold = wording.setting("use_api_keys", "false")
            billed = "BILLED" if provider.key_wins else "MAY BE BILLED"
            return f"{name} for {works}, {billed} TO {key}, not your subscription ({withhold})"
        return f"{name} for {works}, on your own login; {key} is withheld"
    return f"{name} for {works}{', on your own login' if variables else ''}"
