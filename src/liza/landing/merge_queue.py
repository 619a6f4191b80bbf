"""Landing approved work. The exact tree that will be the tip is checked before the branch moves."""

import asyncio
from collections.abc import Callable, Sequence

from liza.board import events, records
from liza.board.board import LIZA
from liza.gates.spec import CheckSpec
from liza.git import integrity
from liza.landing.checks import Checks
from liza.landing.commit_messages import CommitMessages
from liza.model import evidence, lifecycle
from liza.model.evidence import Evidence
from liza.model.goal import Landing, Need
from liza.model.task import Stage, Task
from liza.operations.goal import branch, checkpoints
from liza.operations.health import missing_objects
from liza.operations.task import work
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal

STUCK = "merge-refused"
_TRIES = 3
_BATCH = 64

Chain = list[tuple[Task, str]]  # Each task with the tip that includes it and those before it.


class MergeQueue:
    def __init__(self, workspace: Workspace, checks: Checks, watch_branch: Callable[[], None]) -> None:
        self._workspace, self._board = workspace, workspace.board
        self._checks, self._watch_branch = checks, watch_branch
        self._messages = CommitMessages(workspace)
        self._cleared: set[tuple[str, float]] = set()

    def has_work(self) -> bool:
        held = records.MERGE_WAIT.get(self._board)
        stuck = held and held.kind == STUCK
        return not stuck and checkpoints.running(self._board) and self._board.any_task([Stage.APPROVED])

    async def drain(self) -> None:
        failures = 0
        while self.has_work():
            try:
                await self._land_a_batch()
                failures = 0
            except Refusal as refusal:
                if await asyncio.to_thread(missing_objects.repair, self._workspace):
                    continue
                if (failures := failures + 1) == _TRIES:
                    self._hold(
                        Need(STUCK, f"Approved work cannot be merged. {refusal.message}", "correct that, then liza run")
                    )
                else:
                    await asyncio.sleep(failures)
        if not self._board.any_task([Stage.APPROVED]):
            records.MERGE_WAIT.delete(self._board)

    async def _land_a_batch(self) -> None:
        await asyncio.to_thread(self._watch_branch)
        if not checkpoints.running(self._board):
            return
        tip = self._board.goal.tip
        approved = sorted(
            self._board.tasks([Stage.APPROVED], limit=_BATCH), key=lambda task: (task.priority, task.since)
        )
        cleared = [task for task in approved if await self._passes_hooks(task)]
        chain = await asyncio.to_thread(self._chain, tip, cleared)
        if not chain:
            return
        # Bisect for the longest green start of the chain. The task after it is the one that breaks it.
        green, red, length = 0, len(chain) + 1, len(chain)
        passed = failed = Evidence()
        while red - green > 1:
            found = await self._check(tip, chain[:length])
            if evidence.blocking(found.findings):
                red, failed = length, found
            else:
                green, passed = length, found
            length = (green + red) // 2
        if green and not await self._land(tip, chain[:green], passed):
            return
        if red <= len(chain):
            await asyncio.to_thread(integrity.require_complete, self._workspace.repo.git, chain[green][1], tip)
            blockers = evidence.blocking(failed.findings)
            failure = f"It fails once merged with what has landed meanwhile.\n{evidence.describe(blockers)}"
            self._send_back(chain[green][0], failure, [test for finding in blockers for test in finding.tests])

    async def _passes_hooks(self, task: Task) -> bool:
        """Once for each approval, however many batches the task is tried in."""
        if (approval := (task.id, task.since)) not in self._cleared:
            if blockers := await self._checks.approval(task):
                self._send_back(task, evidence.describe(blockers))
                return False
            self._cleared.add(approval)
        return True

    def _chain(self, tip: str, approved: Sequence[Task]) -> Chain:
        repo = self._workspace.repo
        chain: Chain = []
        for task in approved:
            assert task.review_commit
            if task.review_commit == task.base_commit:  # It delivers only its output.
                chain.append((task, tip))
                continue
            merge = repo.merge(tip, task.review_commit, self._messages.of_task(task))
            if merge.commit:
                tip = merge.commit
                chain.append((task, tip))
            elif not chain:  # A conflict only with this batch is judged once the batch has landed.
                failure = f"It conflicts with the integration branch, at {tip:.8}, in: {', '.join(merge.conflicts)}"
                self._send_back(task, failure, is_conflict=True)
        return chain

    async def _check(self, tip: str, chain: Chain) -> Evidence:
        if chain[-1][1] == tip:
            return Evidence()
        writes_code = any(self._workspace.pipeline.pair(task.role_pair).writes_code for task, _ in chain)
        reviewed = [finding for task, _ in chain for finding in task.evidence.findings]
        spec = CheckSpec.for_merge(tip, chain[-1][1], self._board.config, reviewed=reviewed, writes_code=writes_code)
        return await self._checks.run(spec)

    async def _land(self, tip: str, chain: Chain, checked: Evidence) -> bool:
        name, new = self._board.config.integration_branch, chain[-1][1]
        while new != tip and (folder := await asyncio.to_thread(self._workspace.repo.checked_out_at, name)):
            message = f"{name} is checked out in {folder}, and is not moved under you."
            self._hold(
                Need("branch-checked-out", message, "switch that checkout to another branch; the merge then goes on.")
            )
            await asyncio.sleep(0.5)
            if not self.has_work():
                return False
        records.MERGE_WAIT.delete(self._board)
        landing = Landing(tip, new, {task.id: commit for task, commit in chain}, tests_ran=bool(checked.checks))
        return await asyncio.to_thread(branch.land, self._workspace, landing, [task for task, _ in chain])

    def _send_back(self, merged: Task, failure: str, tests: Sequence[str] = (), *, is_conflict: bool = False) -> None:
        with self._board.transaction():
            task = self._board.task(merged.id)
            if task.stage is Stage.APPROVED and task.review_commit == merged.review_commit:
                task = lifecycle.fail_integration(task, failure, self._board.config, is_conflict=is_conflict)
                work.save(
                    self._board,
                    task,
                    events.IntegrationFailed(reason=failure, commit=task.review_commit, tests=tests),
                    LIZA,
                )

    def _hold(self, need: Need) -> None:
        records.MERGE_WAIT.put(self._board, need)
        key = f"{need.kind}:{self._board.goal.tip}"
        self._board.alert(key, "MERGE WAITING", f"{need.message} Next: {need.remedy}", urgent=True)
