"""The checks that code makes once all work has landed: the owner's hidden tests, and the commands of a scan."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from functools import partial

from liza.gates import acceptance as hidden_tests
from liza.gates.spec import CheckSpec
from liza.landing.checks import Checks
from liza.model import scans
from liza.model.goal import Acceptance
from liza.model.repro import Repro
from liza.operations.goal import acceptance, rescans, sprints
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal


def next_check(workspace: Workspace, checks: Checks) -> Callable[[], Coroutine[None, None, None]] | None:
    board = workspace.board
    if not sprints.all_work_has_landed(workspace):
        return None
    if acceptance.blocks_completion(board):
        return partial(_run_hidden_tests, workspace) if acceptance.is_due(board) else None
    pair = rescans.due(workspace)
    commands = rescans.commands_that_could_replace(board, pair) if pair else {}
    if pair and commands:
        return partial(_run_commands_of_scan, workspace, checks, pair, commands)
    return None


async def _run_hidden_tests(workspace: Workspace) -> None:
    """Always on this machine, so that they never travel to a worker."""
    board = workspace.board
    tip = board.goal.tip
    stop = threading.Event()
    try:
        found = await asyncio.to_thread(hidden_tests.run, workspace.checkouts, board.config, tip, stop)
    except (Refusal, OSError) as error:
        found = Acceptance(tip, problem=str(error))
    finally:
        stop.set()
    acceptance.record(workspace, found)


async def _run_commands_of_scan(workspace: Workspace, checks: Checks, pair: str, commands: dict[int, Repro]) -> None:
    board = workspace.board
    tip = board.goal.tip
    found = await checks.run(CheckSpec.for_repros(tip, tip, board.config, commands))
    rescans.record_commands(board, pair, tip, passed=scans.all_passed(commands, found.attempts))
