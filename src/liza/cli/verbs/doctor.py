from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from liza.agents.providers import catalog
from liza.checkouts.manager import CheckoutManager
from liza.commands import formats
from liza.commands.call import Call, Reply
from liza.commands.verb import Section, verb
from liza.git import command as git
from liza.git.repo import Repo
from liza.install import doctor, run_readiness, wording
from liza.install.checks import Check, State
from liza.install.run_readiness import Base
from liza.model.config import Config
from liza.operations.goal import settings_files
from liza.util.refusal import Refusal


@verb("doctor", Section.SET_UP)
@click.option("--quick", is_flag=True, help="Name the project's setup and tests without running them.")
def command(call: Call, quick: bool) -> Reply:
    """Check that this machine and this project are ready.

    It tries providers, logins, the sandbox, links, hooks and the project's tests, and calls no model.
    """
    try:
        root = call.root
    except Refusal:
        root = None
    checks = list(_checks(call, root, quick))
    rows = []
    for check in checks:
        state = check.state.upper() if check.state is State.FAIL else check.state
        rows.append((state, check.subject, wording.short(check.detail, root)))
        if check.remedy:
            rows.append((" ", " ", f"next: {wording.short(check.remedy, root)}"))
    text = formats.table([], rows)
    failed = [check for check in checks if check.state is State.FAIL]
    if failed and call.json:
        raise Refusal(failed[0].detail, remedy=failed[0].remedy, details={"checks": checks})
    return Reply({"checks": checks}, text, int(bool(failed)))


def _checks(call: Call, root: Path | None, quick: bool) -> Iterator[Check]:
    try:
        git.require_git()
    except Refusal as refusal:
        yield Check(State.FAIL, "git", refusal.message, refusal.remedy)
        return
    try:
        config, base = _settings_and_base(call, root)
    except Refusal as refusal:
        config, base = Config(), None
        yield Check(State.WARN, "settings", refusal.message, refusal.remedy)
    yield from doctor.run_checks(root, config, base, _clis_in_use(config))
    if not base:
        return
    if call.interactive and not quick:
        click.echo("Trying the project's setup and tests; --quick leaves that out.", err=True)
    try:
        yield from run_readiness.project(base, config, quick=quick)
    except Refusal as refusal:
        yield Check(State.WARN, "tests", refusal.message, refusal.remedy)


def _settings_and_base(call: Call, root: Path | None) -> tuple[Config, Base | None]:
    """Those of the goal, or else those that a new goal would get."""
    if root and call.has_goal():
        board = call.workspace.board
        return board.config, Base(call.workspace.checkouts, board.goal.tip)
    repo = Repo(root) if root else None
    head = repo.resolve("HEAD") if repo else None
    if not (repo and head):
        return settings_files.combine(b"", {}).config, None
    return settings_files.resolve(repo, head, {}).config, Base(CheckoutManager(repo), head)


def _clis_in_use(config: Config) -> list[str]:
    routes = [*config.roles.values(), *config.model_routing.values()]
    names = [config.default_cli, config.default_doer_cli, config.default_reviewer_cli, *(route.cli for route in routes)]
    if not (config.default_cli or (config.default_doer_cli and config.default_reviewer_cli)):
        with suppress(Refusal):
            names.append(catalog.first_installed())
    return [name for name in (*names, *config.fallback_clis) if name]
