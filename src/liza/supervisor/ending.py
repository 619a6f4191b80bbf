"""Deciding whether a supervisor that has no turn running should end, and how."""

import time
from enum import Enum, auto

from liza.landing import merge_queue
from liza.model.config import Mode
from liza.model.goal import Need, Progress
from liza.model.task import Stage
from liza.operations.agent import logins
from liza.operations.goal import checkpoints, sprints
from liza.operations.workspace import Workspace
from liza.reports import goal_status
from liza.supervisor.staffing import FixedSeat
from liza.util.record import Record

_NEEDS_BESIDE_OTHER_WORK = {"blocked", "by-hand", "held-settings", "no-worker"}


class End(Enum):
    COMPLETE = auto()
    NEEDS_HUMAN = auto()
    INTERRUPTED = auto()
    IDLE = auto()


class Ending(Record, frozen=True):
    end: End
    needs: list[Need] = []


def of_goal(workspace: Workspace, *, has_jobs: bool) -> Ending | None:
    """What ends every kind of supervisor. `has_jobs` says that this one is running gates or a merge."""
    board = workspace.board
    is_complete = board.goal.status is Progress.COMPLETED
    if board.config.mode is Mode.STOPPED and not is_complete:
        return Ending(End.NEEDS_HUMAN, goal_status.needs(workspace))
    if is_complete and not has_jobs:
        return Ending(End.COMPLETE)
    return None


def of_run(workspace: Workspace, *, started: float, will_retry: bool) -> Ending | None:
    """For `liza run`. `will_retry` says that some work only waits for the clock."""
    needs = goal_status.needs(workspace)
    kinds = {need.kind for need in needs}
    if will_retry or _goes_on_by_itself(workspace, kinds, started):
        return None
    stops_all_work = kinds - _NEEDS_BESIDE_OTHER_WORK
    if stops_all_work or (needs and sprints.is_idle(workspace)):
        return Ending(End.NEEDS_HUMAN, needs)
    return None


def of_seat(workspace: Workspace, seat: FixedSeat, *, will_retry: bool, is_unwanted: bool) -> Ending | None:
    """For `liza agent`. `is_unwanted` says that it has lost its seat, or has had no work for too long."""
    needs = goal_status.needs(workspace)
    needs_login = any(need.kind in logins.KINDS for need in needs)
    if needs_login and not will_retry and _cannot_log_in(workspace, seat):
        return Ending(End.NEEDS_HUMAN, needs)
    return Ending(End.IDLE) if is_unwanted else None


def _goes_on_by_itself(workspace: Workspace, kinds_of_need: set[str], started: float) -> bool:
    board = workspace.board
    live = board.live_turns()
    if any(turn.taken and turn.started > started for turn in live):
        return True  # As through a pause: the person who took a task from this run will give it back.
    is_busy_elsewhere = any(turn.owner for turn in live) or board.any_task([Stage.CHECKING])
    can_merge = checkpoints.running(board) and merge_queue.STUCK not in kinds_of_need
    is_merging = can_merge and board.any_task([Stage.APPROVED])
    return is_busy_elsewhere or is_merging or "paused" in kinds_of_need or sprints.can_advance(workspace)


def _cannot_log_in(workspace: Workspace, fixed_seat: FixedSeat) -> bool:
    board = workspace.board
    seat = board.seats().get(fixed_seat.agent)
    if seat is None:
        return False
    down = board.outages(time.time())
    return all(name in down for name in (seat.provider, *board.config.fallback_clis))
