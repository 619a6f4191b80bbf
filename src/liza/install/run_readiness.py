"""What `liza doctor` finds of the things that a run needs: CLIs that work in the sandbox, and the project's checks."""

import asyncio
import os
from collections.abc import Iterator

from msgspec.structs import replace

from liza.agents import trial
from liza.agents.providers.base import Provider
from liza.checkouts.checkout import Checkout
from liza.checkouts.manager import CheckoutManager
from liza.execution import sandbox
from liza.gates.examine import examine
from liza.gates.pre_commit import gate as pre_commit
from liza.gates.spec import CheckSpec
from liza.install.checks import Check, State
from liza.model.config import Config
from liza.model.evidence import Cause, Finding
from liza.model.turn import Outcome
from liza.util.record import Record
from liza.util.text import one_line

_SUBJECTS = {"tests-skipped": "skips", "pre-commit-missing": "pre-commit"}


class Base(Record, frozen=True):
    """The commit that a run would start from."""

    checkouts: CheckoutManager
    commit: str


def cli(name: str, provider: Provider, checkout: Checkout, *, in_use: bool) -> Check:
    failure = asyncio.run(trial.failure(provider, checkout))
    if failure and failure.outcome is Outcome.LOGIN_FAILED:
        remedy = failure.remedy or provider.login_command or "log in"
        return Check(State.WARN, name, f"installed, and not logged in: {failure.detail}", remedy)
    if failure:
        return Check(State.FAIL if in_use else State.WARN, name, failure.detail, failure.remedy)
    place = f"under {checkout.sandbox.name}" if checkout.sandbox else "without Liza's sandbox"
    return Check(State.OK, name, f"{_login(provider, checkout)}; {place}, its commands run and reach liza")


def _login(provider: Provider, checkout: Checkout) -> str:
    keys = [key for key in provider.key_variables if os.environ.get(key) and checkout.config.use_api_keys]
    if keys:
        billed = "billed" if provider.key_wins else "may be billed"
        return f"installed, and {billed} to {keys[0]}"
    if provider.checks_login({}):
        return "installed and logged in"
    return "installed; its login cannot be checked from here"


def project(base: Base, config: Config, *, quick: bool) -> Iterator[Check]:
    """What would stop a run is only a warning here, since pairing needs none of it."""
    commands = base.checkouts.commands(config, base.commit)
    hooks = pre_commit.describe(base.checkouts, config, base.commit)
    # Without a sandbox, a repository's commands run only once a person has seen them.
    may_run = not quick and sandbox.is_active(config)
    has_commands = bool(commands.setup or commands.test or hooks)
    findings: tuple[Finding, ...] = ()
    summary = "not run"
    if may_run and has_commands:
        base.checkouts.repo.exclude("/.liza/")  # The results are kept there, and a run reuses them.
        found = examine(base.checkouts, CheckSpec.for_base(base.commit, config))
        findings = found.findings
        commands = base.checkouts.commands(replace(config, rejected_guesses=found.rejected_guesses), base.commit)
        summary = next((check.summary for check in found.checks if check.command == commands.test), summary)
    problems = [Check(State.WARN, _subject(each), one_line(each.detail, 600), each.remedy) for each in findings]
    rows = [Check(State.OK, "setup", commands.setup or "none"), _tests(commands.test, summary)]
    if hooks:
        rows.append(Check(State.OK, "pre-commit", hooks))
    yield from _with_problems(rows, problems)


def _with_problems(rows: list[Check], problems: list[Check]) -> Iterator[Check]:
    """Each problem follows the row of its subject. Those that have no row come last."""
    for row in rows:
        own = [problem for problem in problems if problem.subject == row.subject]
        yield replace(row, state=State.WARN) if own else row
        yield from own
    subjects = {row.subject for row in rows}
    yield from (problem for problem in problems if problem.subject not in subjects)


def _tests(command: str | None, summary: str) -> Check:
    if command:
        return Check(State.OK, "tests", f"{command} ({summary.removesuffix('.')})")
    return Check(State.WARN, "tests", "none found, so only review would check the code", "set test_cmd in liza.toml")


def _subject(finding: Finding) -> str:
    if finding.cause is Cause.SETUP:
        return "setup"
    if finding.cause is Cause.PRE_COMMIT:
        return "pre-commit"
    return _SUBJECTS.get(finding.kind, "tests")
