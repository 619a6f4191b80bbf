"""Finding out which hooks work on this machine. The answer is kept for as long as the config stays the same."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from liza.gates.pre_commit.config_file import Hook, config_text
from liza.gates.pre_commit.hook_runs import HookRun, failing_hooks
from liza.gates.run_cache import RunCache
from liza.util import files
from liza.util.record import Record, load_cached

_SAMPLE_SIZE = 40


class Obstacle(Record, frozen=True):
    cause: str
    log: str


class HooksOnBase(Record, frozen=True):
    """Hooks are known by their numbers."""

    cannot_run: dict[int, Obstacle] = {}
    failing: tuple[int, ...] = ()
    base: str = ""  # The commit on which those failed.


def try_hooks(runs: RunCache, base: str, hooks: Sequence[Hook], *, at_start: bool) -> HooksOnBase:
    """Install the hooks and run them on a few files.

    Only a start tries any again: those that could not run, and those that failed on another base.
    """
    known = _load(runs, hooks)
    untried = list(hooks)
    still_failing: tuple[int, ...] = ()
    if known:
        if known.base == base:
            still_failing = known.failing
        in_doubt = {*known.cannot_run, *known.failing} - set(still_failing)
        if not at_start or not in_doubt:
            return known
        untried = [hook for hook in hooks if hook.number in in_doubt]
    sample = sample_of(runs.checkouts.files(base))
    failures = failing_hooks(runs, base, untried, sample, on="a sample of the base's files")
    found = HooksOnBase(
        cannot_run={hook.number: Obstacle(run.why_not_run, run.log) for hook, run in failures if run.why_not_run},
        failing=(*still_failing, *(hook.number for hook, run in failures if not run.why_not_run)),
        base=base,
    )
    _save(runs, hooks, found)
    return found


def record_obstacle(runs: RunCache, hooks: Sequence[Hook], hook: Hook, run: HookRun) -> Obstacle:
    """For a hook that turns out not to run on the base after all, so that the next task does not try it."""
    obstacle = Obstacle(run.why_not_run, run.log)
    known = _load(runs, hooks) or HooksOnBase()
    _save(runs, hooks, replace(known, cannot_run=known.cannot_run | {hook.number: obstacle}))
    return obstacle


def sample_of(paths: Iterable[str]) -> list[str]:
    """A file of each kind, and then of each kind in each top folder: a hook starts only if some file is its own."""
    by_kind: dict[str, str] = {}
    by_folder: dict[tuple[str, str], str] = {}
    for path in paths:
        if path.startswith("-"):
            continue  # Hooks take it for an option.
        kind = PurePosixPath(path).suffix
        top_folder = path.partition("/")[0] if "/" in path else ""
        by_kind.setdefault(kind, path)
        by_folder.setdefault((top_folder, kind), path)
    return list(dict.fromkeys([*by_kind.values(), *by_folder.values()]))[:_SAMPLE_SIZE]


def _path(runs: RunCache, hooks: Sequence[Hook]) -> Path:
    key = f"{[hook.number for hook in hooks]} {config_text(hooks)}"
    return runs.checkouts.state / "evidence" / f"pre-commit-{hashlib.sha256(key.encode()).hexdigest()[:12]}.json"


def _load(runs: RunCache, hooks: Sequence[Hook]) -> HooksOnBase | None:
    return load_cached(_path(runs, hooks), HooksOnBase)


def _save(runs: RunCache, hooks: Sequence[Hook], found: HooksOnBase) -> None:
    files.replace(_path(runs, hooks), msgspec.json.encode(found).decode())
