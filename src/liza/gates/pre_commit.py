"""The project's pre-commit hooks, as the base configures them."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from liza.checkouts.manager import CheckoutManager
from liza.gates.change import Change
from liza.gates.run_cache import RunCache
from liza.gates.suite import failure_finding
from liza.model.config import Config
from liza.model.evidence import Finding, Strength

_CONFIG = ".pre-commit-config.yaml"


def describe(checkouts: CheckoutManager, config: Config, commit: str) -> str | None:
    """For the start of a run. None if the project has no hooks."""
    if _CONFIG not in checkouts.files(commit):
        return None
    return "off, by your setting" if config.pre_commit == "off" else f"the hooks of {_CONFIG}, on changed files"


def on_base(runs: RunCache, base: str) -> Iterator[Finding]:
    """Before the first turn. A finding that refuses stops the run."""
    yield from ()


def on_change(runs: RunCache, change: Change) -> Iterator[Finding]:
    present = [path for path in change.paths if not change.is_gone(path)]
    if runs.config.pre_commit == "off" or not present or _CONFIG not in runs.checkouts.files(change.base):
        return
    program = shutil.which("pre-commit") or shutil.which("pre-commit", path=Path(sys.executable).parent)
    if not program:
        detail = f"The project has {_CONFIG}, but pre-commit is not installed, so its hooks did not run."
        yield Finding("pre-commit-missing", Strength.NOTE, detail)
        return
    result = runs.run(change.commit, _command(program, change, present), reuse=lambda result: result.code == 0)
    if result.code:
        yield failure_finding(result)


def _command(program: str, change: Change, paths: list[str]) -> str:
    """With the base's hooks, whatever the change does to them."""
    names = shlex.join(f"./{path}" if path.startswith("-") else path for path in paths)
    span = f"--from-ref {change.base} --to-ref HEAD"
    command = f"{shlex.quote(program)} run {f'--files {names}' if len(names) < 2000 else span}"
    if _CONFIG not in change.paths:
        return command
    config = ".git/pre-commit-config.yaml"
    return f"git show {change.base}:{_CONFIG} > {config} && {command} --config {config}"
