"""One calibration case through a real review, in a project of its own that holds no trace of the answer."""

import asyncio
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from liza.board import events
from liza.evaluation.cases import Case
from liza.git.private import Work
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.model.evidence import Check, Evidence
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
from liza.util.files import scratch_folder
from liza.util.record import Record
from liza.util.refusal import Refusal


class CaseReview(Record, frozen=True):
    case: Case
    approved: bool | None  # None where the reviewer gave no verdict.
    reason: str
    entries: list[Entry]
    outcome: Outcome


async def run(case: Case, route: Route, config: Config) -> CaseReview:
    with _project(case, config) as workspace:
        board = workspace.board
        task = _submit(workspace, case)
        for _ in ("the review", "its one reminder"):
            result = await _review(workspace, task, route)
            verdicts = board.events(events.Approved, events.Rejected)
            if verdicts or result.outcome is not Outcome.FINISHED:
                break
        entries = GoalRecords(workspace).entries
    if not verdicts:
        return CaseReview(
            case, None, f"{result.outcome}: {result.detail or 'it gave no verdict'}", entries, result.outcome
        )
    return CaseReview(
        case, verdicts[0].is_a(events.Approved), verdicts[0].read(events.Verdict).reason, entries, result.outcome
    )


@contextmanager
def _project(case: Case, config: Config) -> Iterator[Workspace]:
    with scratch_folder() as folder:
        repo = Repo(folder.resolve() / "project")
        repo.root.mkdir()
        repo.git("init", "-q", "-b", "main")
        repo.move_branch("main", _commit(repo, case.before, [], "Start the project"), old=None)
        proposal = goals.propose(repo, case.task, spec=None, entry_point="task", pipeline=None, config=config)
        workspace = goals.begin(repo, proposal)
        try:
            yield workspace
        finally:
            workspace.board.close()
            shutil.rmtree(workspace.checkouts.folder, ignore_errors=True)


def _commit(repo: Repo, files: Mapping[str, str], parents: list[str], message: str) -> str:
    blobs = {name: repo.git("hash-object", "-w", "--stdin", stdin=text) for name, text in files.items()}
    tree = repo.git("mktree", stdin="".join(f"100644 blob {blob}\t{name}\n" for name, blob in blobs.items()))
    return repo.commit(tree, parents, message)


def _submit(workspace: Workspace, case: Case) -> Task:
    """Play the doer. Of the gates only the tests run, so that the score is the reviewer's alone."""
    board, config = workspace.board, workspace.board.config
    [task] = board.tasks()
    board.save(replace(task, done_when=case.done_when))
    base = board.goal.tip
    commit = _commit(workspace.repo, case.after, [base], case.task)
    turn = turns.begin(workspace, f"{workspace.pipeline.pair(task.role_pair).doer}-1", task.id, Route("doer"), None)
    work.write_checkpoint(workspace, turn, task.id, Checkpoint(case.task, "Add unit tests, and run them all."))
    task = work.submit(workspace, turn, task.id, Work(commit), {}, {})
    with workspace.checkouts.borrow("gate", commit, config, setup=None) as checkout:
        tests = checkout.shell(config.test_cmd or "", timeout=config.check_timeout)
    if not tests.ok:
        raise Refusal(f"The bundled tests do not run here:\n{tests.tail}", remedy="correct that, and calibrate again.")
    check = Check(tests.command, tests.code, tests.duration, output=tests.tail)
    return work.conclude_checks(workspace, task, Evidence((), (check,), tuple(case.after)))


async def _review(workspace: Workspace, task: Task, route: Route) -> TurnResult:
    agent = f"{workspace.pipeline.pair(task.role_pair).reviewer}-1"
    turn = turns.begin(workspace, agent, task.id, route, seats.this_process())
    runner = LocalRunner(workspace.checkouts, AgentCalls(workspace).handle)
    await runner.start(prompts.build_turn_spec(workspace, turn, log=False))
    ending = asyncio.ensure_future(runner.wait(turn.id))
    try:
        result = await asyncio.shield(ending)
    except asyncio.CancelledError:  # Its processes must be gone before its project is.
        await runner.cancel(turn.id)
        await ending
        raise
    turns.end(workspace, turn.id, result)
    return result
