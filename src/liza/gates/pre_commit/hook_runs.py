"""Running some of a project's hooks on a commit."""

import hashlib
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from liza.checkouts.checkout import Checkout
from liza.gates.pre_commit import output as pre_commit_output
from liza.gates.pre_commit.config_file import Hook, config_text
from liza.gates.run_cache import RunCache
from liza.model.evidence import Check
from liza.util import files
from liza.util.record import Record, load_cached
from liza.util.text import plural, printable

_LONGEST_FILE_LIST = 600


class NotInstalled(Exception):
    """There is no pre-commit program."""


class HookRun(Record, frozen=True):
    program: str  # As it is typed in a checkout.
    code: int
    duration: float
    output: str
    rewrites: str  # What the hooks did to the files, as a diff.
    timed_out: bool
    log: str  # Relative to `.liza/`.

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def stopped_early(self) -> bool:
        return self.timed_out or (not self.ok and pre_commit_output.stopped_early(self.output))

    @property
    def why_not_run(self) -> str:
        if self.timed_out:
            return f"timed out after {self.duration:.0f} s (check_timeout)"
        return "" if self.ok else pre_commit_output.why_not_run(self.output)


def run_hooks(
    runs: RunCache, commit: str, hooks: Sequence[Hook], paths: Sequence[str], *, on: str, reuse: bool = True
) -> HookRun:
    """Adds a check, whose summary says what it ran `on`. With `reuse`, a run that passed is not repeated."""
    config = config_text(hooks)
    key = hashlib.sha256(msgspec.json.encode([config, runs.config.post_worktree_cmd, ascii(paths)])).hexdigest()
    log = f"evidence/{runs.checkouts.tree(commit)}-pre-commit-{key[:12]}.log"
    stored = (runs.checkouts.state / log).with_suffix(".json")
    run = load_cached(stored, HookRun) if reuse else None
    cached = run is not None
    if run is None:
        with runs.checkout(commit) as checkout:
            run = _execute(checkout, config, paths, log)
        files.replace(runs.checkouts.state / log, f"{run.output}\n{run.rewrites}")
        if run.ok:
            files.replace(stored, msgspec.json.encode(run).decode())
    command = f"pre-commit run {shlex.quote(hooks[0].id)}" if len(hooks) == 1 else "pre-commit run"
    summary = f"Pre-commit on {on}: {_outcome(run)}."
    runs.checks.append(Check(command, run.code, run.duration, summary, run.output[-2000:].strip(), log, cached))
    return run


def failing_hooks(
    runs: RunCache, commit: str, hooks: Sequence[Hook], paths: Sequence[str], *, on: str
) -> list[tuple[Hook, HookRun]]:
    """All run together. Those that fail then run alone, on files that no other hook has rewritten."""
    together = run_hooks(runs, commit, hooks, paths, on=on)
    if together.ok:
        return []
    if len(hooks) == 1:
        return [(hooks[0], together)]
    if not together.stopped_early:
        failed_ids = pre_commit_output.reported_ids(together.output)
        hooks = [hook for hook in hooks if hook.id in failed_ids]
    failures = []
    unreachable: dict[str, HookRun] = {}
    for hook in hooks:
        repository = str(hook.repository)
        run = unreachable.get(repository) or run_hooks(runs, commit, [hook], paths, on=on)
        if not run.ok:
            failures.append((hook, run))
        if not run.ok and pre_commit_output.could_not_fetch(run.output):
            unreachable[repository] = run
    return failures


def command_to_repeat(hook: Hook, run: HookRun, paths: Sequence[str], base: str, *, own_config: bool) -> str:
    """For whoever made the change. `own_config` is for a checkout whose config would not do."""
    selection = f"--files {_quoted(paths)}"
    if len(selection) > _LONGEST_FILE_LIST:
        selection = f"--from-ref {base} --to-ref HEAD"
    command = f"{shlex.quote(run.program)} run {shlex.quote(hook.id)} {selection}"
    if not own_config:
        return command
    path = '"$(git rev-parse --git-path one-hook.yaml)"'
    return f"printf %s {shlex.quote(config_text([hook]))} > {path} && {command} --config {path}"


def _execute(checkout: Checkout, config: str, paths: Sequence[str], log: str) -> HookRun:
    search_path = checkout.environment().get("PATH")
    program = (
        shutil.which("pre-commit")
        or shutil.which("pre-commit", path=search_path)
        or shutil.which("pre-commit", path=Path(sys.executable).parent)
    )
    if not program:
        raise NotInstalled
    with files.scratch_folder() as scratch:
        (scratch / "config.yaml").write_text(config, encoding="utf-8")
        # The names go through a file, because a shell's command line is one argument, of at most 128 KiB.
        (scratch / "names").write_text(f"set -- {_quoted(paths)}\n", encoding="utf-8", errors="surrogateescape")
        if not checkout.config.check_network:  # Hooks are downloaded at their first use.
            install = f"{shlex.quote(program)} install-hooks --config {scratch}/config.yaml"
            checkout.shell(install, timeout=checkout.config.check_timeout, scratch=scratch, purpose="setup")
        command = f'{shlex.quote(program)} run --color never --config {scratch}/config.yaml --files "$@"'
        ran = checkout.shell(f". {scratch}/names && {command}", timeout=checkout.config.check_timeout, scratch=scratch)
    rewrites = ""
    if not ran.ok and not ran.timed_out:
        diff = ("diff-files", "-p", "-U0", "--ignore-submodules")
        rewrites = checkout.private.git.run("-c", "core.quotePath=false", *diff).stdout
    if shutil.which("pre-commit", path=search_path):
        program = "pre-commit"
    # The checkout's path differs from run to run.
    output = printable(ran.output).replace(f"{checkout.path}/", "")
    rewrites = checkout.mask(rewrites.encode(errors="replace").decode())
    return HookRun(program, ran.code, ran.duration, output, rewrites, ran.timed_out, log)


def _quoted(paths: Sequence[str]) -> str:
    """Pre-commit would take a name that starts with a dash for an option."""
    return shlex.join(f"./{path}" if path.startswith("-") else path for path in paths)


def _outcome(run: HookRun) -> str:
    if run.why_not_run:
        return "could not run"
    statuses = pre_commit_output.statuses(run.output)
    counts = [
        f"{plural(statuses.count(status), 'hook')} {status.lower()}"
        for status in ("Passed", "Failed", "Skipped")
        if status in statuses
    ]
    return ", ".join(counts) or "no hook applies"
