"""One calibration case through the real gates and a real review, in a project that holds no trace of the answer."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from liza.agents.providers import catalog
from liza.board import events
from liza.evaluation import hiding, past_repository
from liza.evaluation.calibration import catches
from liza.evaluation.calibration.cases import Case
from liza.evaluation.calibration.catches import CaughtBy
from liza.git.private import Work
from liza.landing.checks import Checks
from liza.model import evidence
from liza.model.config import Config, Route
from liza.model.review import Objection, Verdict
from liza.model.tally import Entry
from liza.model.task import Checkpoint, Task
from liza.model.turn import Outcome, TurnResult
from liza.operations.agent import seats, turns
from liza.operations.goal import goals
from liza.operations.task import work
from liza.operations.workspace import Workspace
from liza.reports.usage import GoalRecords
from liza.supervisor import prompts
from liza.supervisor.calls import AgentCalls
from liza.supervisor.runner import LocalRunner
from liza.util import files
from liza.util.record import Record
from liza.util.text import one_line


class CaseReview(Record, frozen=True):
    case: Case
    approved: bool | None  # None where the reviewer gave no verdict.
    reason: str
    entries: list[Entry]
    outcome: Outcome
    objections: tuple[Objection, ...] = ()
    caught_by: CaughtBy | None = None


async def run(case: Case, route: Route) -> CaseReview:
    """Once the reviewer has begun, cancelling this ends its turn, and the review is still returned."""
    conversations = hiding.conversations(case.config, catalog.provider(route.cli or ""))  # The twin's review is one.
    config = replace(case.config, sandbox_hidden=(*case.config.sandbox_hidden, *map(str, conversations)))
    with _project(case, config) as workspace:
        review = _Review(workspace, case)
        obstacle = await review.submit()
        if obstacle:
            return CaseReview(case, None, f"{Outcome.UNPREPARED}: {obstacle}", [], Outcome.UNPREPARED)
        return await review.ask(route)


@contextmanager
def _project(case: Case, config: Config) -> Iterator[Workspace]:
    with files.scratch_folder() as folder:
        repo = past_repository.create(case.source, case.base, folder / "project")
        proposal = goals.propose(repo, case.task, spec=None, entry_point="task", pipeline=None, config=config)
        workspace = goals.begin(repo, proposal)
        try:
            yield workspace
        finally:
            workspace.board.close()
            files.remove(workspace.checkouts.folder)


class _Review:
    def __init__(self, workspace: Workspace, case: Case) -> None:
        self._workspace, self._case = workspace, case
        calls = AgentCalls(workspace)
        self._runner = LocalRunner(workspace.checkouts, calls.handle)
        self._checks = Checks(workspace, self._runner.check)
        calls.run_gates = self._checks.run
        [task] = workspace.board.tasks()
        workspace.board.save(replace(task, done_when=case.done_when))
        self._task_id = task.id
        self._pair = workspace.pipeline.pair(task.role_pair)
        self._reviewer = f"{self._pair.reviewer}-1"
        self._turn_id = ""
        self._is_cancelled = False

    @property
    def _task(self) -> Task:
        return self._workspace.board.task(self._task_id)

    async def submit(self) -> str:
        """Play the doer, and any earlier round's reviewer. Returns what kept the change from review, if anything."""
        workspace, earlier = self._workspace, self._case.earlier
        if earlier:
            obstacle = await self._submit(earlier.commit)
            if obstacle:
                return obstacle
            turn = turns.begin(workspace, self._reviewer, self._task_id, Route("reviewer"), None)
            work.judge(workspace, turn, self._task_id, Verdict(False, objections=(earlier.objection,)))
        return await self._submit(self._case.commit)

    async def _submit(self, commit: str) -> str:
        workspace, case = self._workspace, self._case
        workspace.repo.fetch(case.source.root, commit)
        turn = turns.begin(workspace, f"{self._pair.doer}-1", self._task_id, Route("doer"), None)
        checkpoint = Checkpoint(one_line(case.task, 200), "Add unit tests, and run them all.")
        work.write_checkpoint(workspace, turn, self._task_id, checkpoint)
        task = work.submit(workspace, turn, self._task_id, Work(commit), case.explanations, {})
        await self._checks.submission(task)
        return evidence.describe(evidence.blocking(self._task.evidence.findings))

    async def ask(self, route: Route) -> CaseReview:
        """Cancelling this ends the turn, whose cost and verdict are still read. A second time, it gives those up."""
        asking = asyncio.create_task(self._ask(route))
        try:
            return await asyncio.shield(asking)
        except asyncio.CancelledError:
            self._is_cancelled = True
            await self._runner.cancel(self._turn_id)
            return await asking

    async def _ask(self, route: Route) -> CaseReview:
        workspace, case = self._workspace, self._case
        known_verdicts = len(self._verdicts())
        known_objections = len(self._task.objections)
        result = await self._run_turn(route)
        needs_reminder = result.outcome is Outcome.FINISHED and len(self._verdicts()) == known_verdicts
        if needs_reminder:
            result = await self._run_turn(route)
        entries = GoalRecords(workspace).entries
        verdicts = self._verdicts()[known_verdicts:]
        if not verdicts:
            reason = f"{result.outcome}: {result.detail or 'it gave no verdict'}"
            return CaseReview(case, None, reason, entries, result.outcome)
        approved = verdicts[0].is_a(events.Approved)
        reason = verdicts[0].read(events.Verdict).reason
        objections = self._task.objections[known_objections:]
        caught_by = await catches.caught_by(workspace.checkouts, case, objections)
        return CaseReview(case, approved, reason, entries, result.outcome, objections, caught_by)

    def _verdicts(self) -> list[events.Event]:
        return self._workspace.board.events(events.Approved, events.Rejected)

    async def _run_turn(self, route: Route) -> TurnResult:
        if self._is_cancelled:
            return TurnResult(Outcome.CANCELLED)
        workspace = self._workspace
        turn = turns.begin(workspace, self._reviewer, self._task_id, route, seats.this_process())
        self._turn_id = turn.id
        await self._runner.start(prompts.build_turn_spec(workspace, turn, log=False))
        result = await self._runner.wait(turn.id)
        turns.end(workspace, turn.id, result)
        return result
