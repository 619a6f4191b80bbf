"""Putting submissions, merges and the base through the gates."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from liza.checkouts.role_hooks import RoleHooks
from liza.gates.examine import examine_in_thread
from liza.gates.spec import CheckSpec
from liza.model import evidence
from liza.model.evidence import Evidence, Finding, Strength
from liza.model.goal import Need
from liza.model.task import Stage, Task
from liza.operations.task import work
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal

RunGates = Callable[[CheckSpec], Awaitable[Evidence]]


class Checks:
    def __init__(self, workspace: Workspace, run_gates: RunGates) -> None:
        self._workspace = workspace
        self._run_gates = run_gates
        self._slots = asyncio.Semaphore(workspace.board.config.max_parallel_checks)

    async def run(self, spec: CheckSpec) -> Evidence:
        """A check that breaks down has failed."""
        async with self._slots:
            try:
                return await self._run_gates(spec)
            except Exception as error:
                if not isinstance(error, Refusal):
                    logging.getLogger(__name__).exception("The gates failed on %s", spec.commit)
                return Evidence((Finding("checks-failed", Strength.REFUSE, f"The checks could not be run: {error}"),))

    async def submission(self, task: Task) -> None:
        assert task.submission
        pipeline = self._workspace.pipeline
        pair = pipeline.pair(task.role_pair)
        cited = (
            ref for entry in task.output for ref in (entry.spec_ref, entry.epic_ref, entry.arch_ref, entry.plan_ref)
        )
        spec = CheckSpec(
            occasion="submit",
            base=task.submission.base,
            commit=task.submission.commit,
            config=self._workspace.board.config,
            writes_code=bool(pair.writes_code),
            references=tuple(sorted(set(filter(None, cited)))),
            validation=task.validation if pair.writes_code else (),
            hooks=RoleHooks.of(self._workspace.board.turn(task.submission.turn), pipeline.role(pair.doer).hooks.after),
            thorough=bool(task.integration_failure),
        )
        if task.checkpoint:
            spec = replace(spec, announced=task.checkpoint.files_to_modify)
        work.conclude_checks(self._workspace, task, await self.run(spec))

    async def approval(self, task: Task) -> list[Finding]:
        """What the reviewer's `after` hooks have against the commit that it approved."""
        board, pipeline = self._workspace.board, self._workspace.pipeline
        role = pipeline.pair(task.role_pair).reviewer
        if not (commands := pipeline.role(role).hooks.after):
            return []
        turn, submission = board.last_turn(task.id, role), task.submission
        assert turn and submission
        hooks = RoleHooks.of(turn, commands)
        spec = CheckSpec(
            occasion="hooks", base=submission.base, commit=submission.commit, config=board.config, hooks=hooks
        )
        return evidence.blocking((await self.run(spec)).findings)

    async def base(self) -> Need | None:
        """Before any model is paid: can the project be set up and tested at all?"""
        board = self._workspace.board
        tip = board.goal.tip
        found = await self.run(CheckSpec(occasion="base", base=tip, commit=tip, config=board.config))
        for finding in found.findings:
            if finding.kind == "already-failing":
                message = f"{finding.detail} If they pass for you, correct test_cmd or post_worktree_cmd."
                board.alert(f"red:{finding.detail}", "BASE RED", message)
        if not (blockers := evidence.blocking(found.findings)):
            return None
        return Need(
            "base",
            f"Setup or tests do not work on {tip:.8}, before any agent has touched it.\n{evidence.describe(blockers)}",
            "liza run --test-cmd 'COMMAND' --post-worktree-cmd 'COMMAND',"
            f" or commit a fix on {board.config.integration_branch} and liza run",
        )


def check_now(workspace: Workspace, task: Task) -> None:
    """For a person's submission: wait for the process that leads, or stand in for it while there is none."""
    while workspace.board.task(task.id).stage is Stage.CHECKING:
        if workspace.is_supervised():
            time.sleep(0.1)
        else:
            asyncio.run(_here(workspace).submission(task))


def merge_now(workspace: Workspace, base: str, commit: str, *, writes_code: bool) -> Evidence:
    """The merge check, for a person's command."""
    spec = CheckSpec(occasion="merge", base=base, commit=commit, config=workspace.board.config, writes_code=writes_code)
    return asyncio.run(_here(workspace).run(spec))


def _here(workspace: Workspace) -> Checks:
    return Checks(workspace, partial(examine_in_thread, workspace.checkouts))
