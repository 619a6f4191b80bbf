"""Putting submissions, merges and the base through the gates."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import LIZA
from liza.checkouts.role_hooks import RoleHooks
from liza.gates.examine import examine_in_thread
from liza.gates.spec import CheckSpec
from liza.landing.check_slots import CheckSlots
from liza.model import evidence, scans
from liza.model.evidence import Cause, Evidence, Finding, PassedChecks
from liza.model.goal import Need
from liza.model.task import Stage, Task
from liza.model.wording import Wording
from liza.operations.goal import requirements, settings
from liza.operations.task import work
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.refusal import Refusal
from liza.util.text import one_line

# The notes on the base that the user is told of, each with the category of its alert.
_BASE_ALERTS = {
    "already-failing": "BASE RED",
    "tests-skipped": "TESTS SKIPPED",
    "tests-not-run": "TESTS NOT RUN",
    "commands-detected": "OTHER COMMANDS",
    "pre-commit-missing": "HOOKS NOT RUN",
}

RunGates = Callable[[CheckSpec], Awaitable[Evidence]]


class Checks:
    def __init__(self, workspace: Workspace, run_gates: RunGates) -> None:
        self._workspace = workspace
        self._run_gates = run_gates
        self._slots = CheckSlots(workspace.checkouts.folder, workspace.board.config.max_parallel_checks)

    async def run(self, spec: CheckSpec) -> Evidence:
        """Each tree that may become the tip also has the results of the requirements' tests recorded."""
        board = self._workspace.board
        spec = replace(spec, wording=Wording(liza=self._workspace.paths.liza))
        if spec.occasion == "merge":
            spec = replace(spec, named_tests=requirements.named_tests(board))
        found = await self._run_or_fail(spec)
        if found.outcomes:
            requirements.record_outcomes(board, spec.commit, found.outcomes)
        if spec.occasion in ("base", "merge") and found.checks and not evidence.blocking(found.findings):
            without_output = tuple(replace(check, output="") for check in found.checks)
            records.LAST_PASS.put(board, PassedChecks(spec.commit, without_output))
        return replace(found, outcomes={})

    async def _run_or_fail(self, spec: CheckSpec) -> Evidence:
        """A check that breaks down has failed."""
        async with self._slots.take():
            try:
                return await self._run_gates(spec)
            except Exception as error:
                if not isinstance(error, Refusal):
                    logging.getLogger(__name__).exception("The gates failed on %s", spec.commit)
                return Evidence((evidence.checks_failed(Cause.LIZA, f"The checks could not be run: {error}"),))

    async def submission(self, task: Task) -> None:
        assert task.submission
        board, pipeline = self._workspace.board, self._workspace.pipeline
        pair = pipeline.pair(task.role_pair)
        hooks = RoleHooks.of(board.turn(task.submission.turn), pipeline.role(pair.doer).hooks.after)
        spec = CheckSpec.for_task(task, pair, hooks, board.config)
        found = await self.run(self._with_duties_to_the_goal(spec, task))
        shown_by = scans.repros(task.output) if pair.starts_when else {}
        if shown_by and not evidence.refuses(found.findings):
            tried = await self.run(CheckSpec.for_repros(spec.base, spec.commit, board.config, shown_by))
            found = evidence.with_findings(found, *tried.findings, scans.not_shown(tried.attempts))
        work.conclude_checks(self._workspace, task, found)

    def _with_duties_to_the_goal(self, spec: CheckSpec, task: Task) -> CheckSpec:
        """A plan gives each requirement an owner and commands that run. A scan answers for those that it lets pass."""
        board, pipeline = self._workspace.board, self._workspace.pipeline
        targets = [step.target for step in pipeline.following(task) if step.cardinality == "per-subtask"]
        if any(pipeline.pair(target).writes_code for target in targets):
            spec = replace(spec, planned=task.output)
        starts_when = pipeline.pair(task.role_pair).starts_when
        if starts_when == "work-merged":
            to_prove = requirements.not_handed_on(board, task)
            return replace(spec, to_prove=to_prove, named_tests=requirements.named_tests(board))
        if targets and not starts_when:
            return replace(spec, unowned=requirements.left_out_by(board, task))
        return spec

    async def approval(self, task: Task) -> list[Finding]:
        """What the reviewer's `after` hooks have against the commit that it approved."""
        board, pipeline = self._workspace.board, self._workspace.pipeline
        role = pipeline.pair(task.role_pair).reviewer
        if not (commands := pipeline.role(role).hooks.after):
            return []
        turn = board.last_turn(task.id, role)
        assert turn
        spec = CheckSpec.for_approval(task, RoleHooks.of(turn, commands), board.config)
        return evidence.blocking((await self.run(spec)).findings)

    async def base(self) -> Need | None:
        """Before any model is paid: can the project be set up and tested at all?"""
        board = self._workspace.board
        tip = board.goal.tip
        with files.owned(self._workspace.base_check_lock):
            found = await self.run(CheckSpec.for_base(tip, board.config))
        blockers = evidence.blocking(found.findings)
        if not blockers:
            self._record_working_base(found)
            return None
        liza = self._workspace.paths.liza
        remedy = (
            f"{liza} run --test-cmd 'COMMAND' --post-worktree-cmd 'COMMAND',"
            f" or commit a fix on {board.config.integration_branch} and {liza} run"
        )
        commands_never_ran = all(finding.cause is Cause.LIZA for finding in blockers)
        return Need(
            "base",
            f"Setup or tests do not work on {tip:.8}, before any agent has touched it.\n{evidence.describe(blockers)}",
            f"correct that, then {liza} run" if commands_never_ran else remedy,
        )

    def _record_working_base(self, found: Evidence) -> None:
        board = self._workspace.board
        if found.rejected_guesses != board.config.rejected_guesses:
            settings.change(board, LIZA, rejected_guesses=found.rejected_guesses)
        if found.checks and not board.spent.turns:
            board.log(events.BaseTested(summary=found.checks[0].summary))
        for finding in found.findings:
            if finding.kind in _BASE_ALERTS:
                next_step = f" Next: {finding.remedy}" if finding.remedy else ""
                message = one_line(finding.detail, 600) + next_step
                board.alert(f"{finding.kind}:{finding.detail}", _BASE_ALERTS[finding.kind], message)


def check_now(workspace: Workspace, task: Task) -> None:
    """For a person's submission: wait for the process that leads, or stand in for it while there is none."""
    while workspace.board.task(task.id).stage is Stage.CHECKING:
        if workspace.is_supervised():
            time.sleep(0.1)
        else:
            asyncio.run(_here(workspace).submission(task))


def merge_now(workspace: Workspace, base: str, commit: str, *, writes_code: bool, losses: Iterable[str]) -> Evidence:
    """The merge check, for a person's command. `losses` are the files that may have fewer tests."""
    spec = CheckSpec.for_merge(base, commit, workspace.board.config, writes_code=writes_code)
    spec = replace(spec, accepted_losses=tuple(losses))
    return asyncio.run(_here(workspace).run(spec))


def _here(workspace: Workspace) -> Checks:
    return Checks(workspace, partial(examine_in_thread, workspace.checkouts))
