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
        self._workspace = workspace
        self._board = workspace.board
        self._checks = checks
        self._watch_branch = watch_branch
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
                failures += 1
                if failures == _TRIES:
                    message = f"Approved work cannot be merged. {refusal.message}"
                    self._hold(Need(STUCK, message, f"correct that, then {self._board.paths.liza} run"))
                else:
                    await asyncio.sleep(failures)
        if not self._board.any_task([Stage.APPROVED]):
            records.MERGE_WAIT.delete(self._board)

    async def _land_a_batch(self) -> None:
        await asyncio.to_thread(self._watch_branch)
        if not checkpoints.running(self._board):
            return
        tip = self._board.goal.tip
        approved = self._board.tasks([Stage.APPROVED], limit=_BATCH)
        in_order = sorted(approved, key=lambda task: (task.priority, task.since))
        cleared = [task for task in in_order if await self._passes_hooks(task)]
        chain = await asyncio.to_thread(self._chain, tip, cleared)
        if not chain:
            return
        green, passed, failed = await self._bisect(tip, chain)
        if green and not await self._land(tip, chain[:green], passed):
            return
        if green < len(chain):
            breaking_task, red_commit = chain[green]
            await asyncio.to_thread(integrity.require_complete, self._workspace.repo.git, red_commit, tip)
            blockers = evidence.blocking(failed.findings)
            failure = f"It fails once merged with what has landed meanwhile.\n{evidence.describe(blockers)}"
            self._send_back(breaking_task, failure, [test for finding in blockers for test in finding.tests])

    async def _bisect(self, tip: str, chain: Chain) -> tuple[int, Evidence, Evidence]:
        """The length of the chain's longest green start, its evidence, and the evidence with one task more."""
        green = 0
        red = len(chain) + 1
        passed = failed = Evidence()
        length = len(chain)  # Most batches pass whole.
        while red - green > 1:
            found = await self._check(tip, chain[:length])
            if evidence.blocking(found.findings):
                red = length
                failed = found
            else:
                green = length
                passed = found
            length = (green + red) // 2
        return green, passed, failed

    async def _passes_hooks(self, task: Task) -> bool:
        """Once for each approval, however many batches the task is tried in."""
        approval = (task.id, task.since)
        if approval in self._cleared:
            return True
        blockers = await self._checks.approval(task)
        if blockers:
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
        name = self._board.config.integration_branch
        _, new = chain[-1]
        while new != tip:
            folder = await asyncio.to_thread(self._workspace.repo.checked_out_at, name)
            if not folder:
                break
            message = f"{name} is checked out in {folder}, and is not moved under you."
            remedy = "switch that checkout to another branch; the merge then goes on."
            self._hold(Need("branch-checked-out", message, remedy))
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
                event = events.IntegrationFailed(reason=failure, commit=task.review_commit, tests=tests)
                work.save(self._board, task, event, LIZA)

    def _hold(self, need: Need) -> None:
        records.MERGE_WAIT.put(self._board, need)
        key = f"{need.kind}:{self._board.goal.tip}"
        self._board.alert(key, "MERGE WAITING", f"{need.message} Next: {need.remedy}", urgent=True)
