"""The project's pre-commit hooks, as the base configures them. A change answers only for what it made fail."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from liza.checkouts.checkout import SetupFailed
from liza.checkouts.manager import CheckoutManager
from liza.gates.change import Change
from liza.gates.pre_commit import base_hooks, lint_comparison
from liza.gates.pre_commit.base_hooks import Obstacle
from liza.gates.pre_commit.config_file import CONFIG_FILE, Hook, InvalidConfig, read_hooks
from liza.gates.pre_commit.hook_runs import HookRun, NotInstalled, command_to_repeat, failing_hooks, run_hooks
from liza.gates.pre_commit.output import hook_output
from liza.gates.run_cache import RunCache
from liza.model.config import Config
from liza.model.evidence import Cause, Finding, Strength, checks_failed
from liza.model.places import Place, places_mentioned_in
from liza.model.wording import Wording

_LONGEST_ERRORS = 1500
_CAUSES_SHOWN = 3


class _BaseNotReady(Exception):
    """Its setup fails. The change may be what repairs that."""


def describe(checkouts: CheckoutManager, config: Config, commit: str) -> str | None:
    """For the start of a run. None if the project has no hooks."""
    if CONFIG_FILE not in checkouts.files(commit):
        return None
    if config.pre_commit == "off":
        return "off, by your setting"
    return f"the hooks of {CONFIG_FILE}, on changed files"


def on_base(runs: RunCache, base: str, wording: Wording) -> Iterator[Finding]:
    """Before the first turn. Hooks that cannot run are named, and do not stop the run: the tests still judge."""
    found = _with_hooks(runs, base, lambda hooks: _try_on_base(runs, base, hooks))
    yield from _offering_to_turn_off(found, wording)


def on_change(runs: RunCache, change: Change, wording: Wording) -> Iterator[Finding]:
    if change.paths:
        found = _with_hooks(runs, change.base, lambda hooks: _Submission(runs, change, hooks).findings())
        yield from _offering_to_turn_off(found, wording)


def _offering_to_turn_off(findings: Iterator[Finding], wording: Wording) -> Iterator[Finding]:
    turn_off = wording.setting("pre_commit", "off")
    for finding in findings:
        is_for_a_human = finding.kind == "pre-commit-missing" and finding.remedy
        yield replace(finding, remedy=f"{finding.remedy} Or turn them off: {turn_off}") if is_for_a_human else finding


def _with_hooks(runs: RunCache, base: str, judge: Callable[[list[Hook]], Iterator[Finding]]) -> Iterator[Finding]:
    if runs.config.pre_commit == "off" or CONFIG_FILE not in runs.checkouts.files(base):
        return
    try:
        hooks = read_hooks(runs.checkouts.repo.read(base, CONFIG_FILE) or "")
        if hooks:
            yield from judge(hooks)
    except InvalidConfig as error:
        yield _not_checked(f"{CONFIG_FILE} cannot be read, so its hooks did not run: {error}", "correct it")
    except NotInstalled:
        detail = f"The project has {CONFIG_FILE}, but pre-commit is not installed, so its hooks did not run."
        yield _not_checked(detail, "install it with `uv tool install pre-commit`")
    except _BaseNotReady:
        detail = "Setup fails on the base, so the pre-commit hooks have nothing to compare with and judged nothing."
        yield Finding("pre-commit-missing", Strength.NOTE, detail)


def _try_on_base(runs: RunCache, base: str, hooks: list[Hook]) -> Iterator[Finding]:
    tried = base_hooks.try_hooks(runs, base, hooks, at_start=True)
    if tried.cannot_run:
        yield _cannot_run(runs, hooks, tried.cannot_run)
    failing = [hook for hook in hooks if hook.number in tried.failing]
    if failing:
        detail = f"These pre-commit hooks already fail on the base: {_ids(failing)}."
        detail += " Only new errors count against a change."
        yield Finding("already-failing", Strength.NOTE, detail, cause=Cause.PRE_COMMIT)


class _Submission:
    def __init__(self, runs: RunCache, change: Change, hooks: list[Hook]) -> None:
        self._runs, self._change, self._hooks = runs, change, hooks
        self._cannot_run: dict[int, Obstacle] = {}

    def findings(self) -> Iterator[Finding]:
        runs, change = self._runs, self._change
        try:
            tried = base_hooks.try_hooks(runs, change.base, self._hooks, at_start=False)
        except SetupFailed:
            raise _BaseNotReady from None
        self._cannot_run.update(tried.cannot_run)
        usable = [hook for hook in self._hooks if hook.number not in self._cannot_run]
        # Pre-commit drops the names of deleted files, and still starts the hooks that always run.
        failures = failing_hooks(runs, change.commit, usable, change.paths, on="the changed files") if usable else []
        already_failing = []
        for hook, after in failures:
            before = self._run_on_base(hook, after)
            if before.why_not_run and after.why_not_run:
                self._cannot_run[hook.number] = base_hooks.record_obstacle(runs, self._hooks, hook, before)
                continue
            if before.why_not_run:  # It runs only with the change, so old errors cannot be told from new ones.
                self._cannot_run[hook.number] = Obstacle(f"On the base: {before.why_not_run}", before.log)
                continue
            if after.stopped_early and not after.timed_out:  # A download may have failed once, and worked for the base.
                after = run_hooks(runs, change.commit, [hook], change.paths, on="the changed files")
            if after.ok:
                continue
            errors = self._new_errors(before, after)
            if errors:
                yield self._refusal(hook, after, errors)
            else:
                already_failing.append(hook)
        if already_failing:
            detail = f"These pre-commit hooks fail on the base too, and show no new error: {_ids(already_failing)}"
            yield Finding("already-failing", Strength.NOTE, detail, cause=Cause.PRE_COMMIT)
        if self._cannot_run:
            yield _cannot_run(runs, self._hooks, self._cannot_run)

    @cached_property
    def _patch(self) -> lint_comparison.Patch:
        change = self._change
        return lint_comparison.read_patch(change.repo.diff(change.base, change.commit, "-U0"))

    @cached_property
    def _all_paths(self) -> set[str]:
        return {*self._runs.checkouts.files(self._change.base), *self._change.paths}

    def _run_on_base(self, hook: Hook, after: HookRun) -> HookRun:
        """On the same files, and on those that the hook named: a type checker follows imports into old errors."""
        messages = lint_comparison.read_messages(hook_output(after.output), self._all_paths)
        named = {message.path for message in messages if message.path}
        takes_file_names = hook.takes_file_names
        if takes_file_names is None:
            takes_file_names = not named.isdisjoint(self._change.paths)
        if after.why_not_run or not takes_file_names:
            hook = hook.always_run()  # The file that started it may be new, and then nothing would start it here.
        paths = sorted({*self._change.paths, *named, *lint_comparison.read_patch(after.rewrites)})
        reuse = not after.why_not_run  # An earlier pass does not show that this machine can still run the hook.
        try:
            return run_hooks(self._runs, self._change.base, [hook], paths, on="the base, to compare", reuse=reuse)
        except SetupFailed:
            raise _BaseNotReady from None

    def _new_errors(self, before: HookRun, after: HookRun) -> list[str]:
        if after.why_not_run:
            return [f"{after.why_not_run}\nIt runs on the base."]
        rewrites = lint_comparison.new_rewrites(
            lint_comparison.read_patch(before.rewrites), lint_comparison.read_patch(after.rewrites), self._patch
        )
        printed = hook_output(after.output)
        messages = lint_comparison.new_messages(hook_output(before.output), printed, self._patch, self._all_paths)
        if before.ok and not rewrites:
            return [printed or "It printed nothing."]  # All of it is new, with its hints and quoted lines.
        return [*messages, *rewrites]

    def _refusal(self, hook: Hook, run: HookRun, errors: list[str]) -> Finding:
        change = self._change
        shown = "\n".join(errors)
        if len(shown) > _LONGEST_ERRORS:
            shown = f"{shown[:_LONGEST_ERRORS]}…"
        log = self._runs.checkouts.repo.paths.state_file(run.log)
        detail = f"The pre-commit hook `{hook.id}` fails:\n{shown}\nIts whole output is in {log}"
        own_config = CONFIG_FILE in change.paths or bool(self._cannot_run)
        present = [path for path in change.paths if not change.is_gone(path)]
        command = command_to_repeat(hook, run, present or change.paths, change.base, own_config=own_config)
        remedy = f"correct these; errors that the base has too may stay. To run the hook: {command}"
        return checks_failed(Cause.PRE_COMMIT, detail, remedy, places=places_mentioned_in(shown))


def _cannot_run(runs: RunCache, hooks: Sequence[Hook], obstacles: Mapping[int, Obstacle]) -> Finding:
    blocked = [hook for hook in hooks if hook.number in obstacles]
    by_cause = {obstacle.cause: obstacle for obstacle in obstacles.values()}
    lines = [f"These pre-commit hooks cannot run here, so what they check is not checked: {_ids(blocked)}"]
    for obstacle in list(by_cause.values())[:_CAUSES_SHOWN]:
        lines.append(f"{obstacle.cause} (see {runs.checkouts.repo.paths.state_file(obstacle.log)})")
    return _not_checked(
        "\n".join(lines), "make `pre-commit run --all-files` work here; the next start tries them again"
    )


def _not_checked(detail: str, repair: str) -> Finding:
    return Finding(
        "pre-commit-missing", Strength.NOTE, detail, f"to have them run, {repair}.", places=(Place(CONFIG_FILE),)
    )


def _ids(hooks: Sequence[Hook]) -> str:
    return ", ".join(dict.fromkeys(hook.id for hook in hooks))
