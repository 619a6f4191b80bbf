"""What follows from the owner's hidden tests: a fix, at most twice, and then the owner is needed."""

import time

from liza.board import events, records
from liza.board.board import LIZA, Board
from liza.model.goal import Acceptance, Need
from liza.model.task import DELIVERED, Task
from liza.operations.task import tasks
from liza.operations.workspace import Workspace
from liza.util.text import plural, shortened_list

_FIXES = ("acceptance-fix-1", "acceptance-fix-2")  # With more, agents could learn the tests from their messages.
_SHOWN = 20


def result(board: Board) -> Acceptance | None:
    """On the branch as it stands."""
    found = records.ACCEPTANCE.get(board)
    if not (found and board.config.acceptance):
        return None
    return found if found.commit == board.goal.tip else None


def is_due(board: Board) -> bool:
    return bool(board.config.acceptance) and result(board) is None


def blocks_completion(board: Board) -> bool:
    found = result(board)
    return is_due(board) or (found is not None and not found.ok)


def record(workspace: Workspace, found: Acceptance) -> None:
    board = workspace.board
    with board.transaction():
        records.ACCEPTANCE.put(board, found)
        board.log(events.HiddenTestsRun(commit=found.commit, summary=summary(found)))
        free_id = next((name for name in _FIXES if not board.is_taken(name)), None)
        was_given_up = any(board.task(name).stage not in DELIVERED for name in _FIXES if board.has(name))
        if found.failures and found.commit == board.goal.tip and free_id and not was_given_up:
            tasks.insert(board, [_fix(workspace, free_id, found)], LIZA)


def _fix(workspace: Workspace, task_id: str, found: Acceptance) -> Task:
    return Task(
        id=task_id,
        role_pair=workspace.pipeline.default_pair,
        title="Fix what the owner's acceptance tests found",
        description=(
            "The owner has tests that no agent may read. These fail on the finished work, each with its message:\n"
            f"{_failures(found)}\nFind in the goal and its spec what each is about, and correct that behaviour."
        ),
        done_when="The behaviour is right for all inputs of that kind, and your own tests show it.",
        spec_ref=workspace.board.goal.spec_ref,
        created=time.time(),
    )


def _failures(found: Acceptance) -> str:
    return "\n".join(f"- {failure}" for failure in shortened_list(found.failures, _SHOWN))


def summary(found: Acceptance) -> str:
    if found.problem:
        return f"they could not be judged. {found.problem}"
    if found.failures:
        return f"{len(found.failures):,} failed"
    if not found.passed:
        return "the test command passes with them, but does not report whether it ran them"
    not_run = f"; skipped or not run: {', '.join(found.not_run[:_SHOWN])}" if found.not_run else ""
    return f"{plural(found.passed, 'test')} passed{not_run}"


def need(board: Board) -> Need | None:
    found = result(board)
    if found is None or found.ok:
        return None
    liza = board.paths.liza
    give_up = f"To end without them: {liza} config set acceptance none"
    if found.problem:
        remedy = f"correct {board.config.acceptance} or --test-cmd, then {liza} run. {give_up}"
        return Need("acceptance", f"Your hidden tests could not be judged. {found.problem}", remedy)
    remedy = f'{liza} followup "WHAT IS WRONG", or correct the tests and {liza} run. {give_up}'
    return Need("acceptance", f"Your hidden tests still fail:\n{_failures(found)}", remedy)
