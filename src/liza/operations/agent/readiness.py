"""Whether a turn can start now, and if not, why. Staffing acts on the answer, and `liza status` shows it."""

import time
from collections import Counter
from enum import Enum, auto
from functools import cached_property

from liza.model import repairs, routing
from liza.model.config import Route
from liza.model.goal import cap_at_risk, over_budget
from liza.model.task import FOR_DOER, FOR_REVIEWER, Task
from liza.model.turn import down_everywhere
from liza.operations.agent import orchestration
from liza.operations.goal import checkpoints
from liza.operations.workspace import Workspace
from liza.util.record import Record


class Reason(Enum):
    DEPENDENCIES = auto()
    SAME_FILES = auto()  # Another task with these files goes first, since a merge has sent one of the two back.
    HALTED = auto()  # By a pause, a stop, a checkpoint or the circuit breaker.
    BUDGET = auto()
    PROVIDERS_DOWN = auto()
    RETRY_DELAY = auto()
    CAP_AT_RISK = auto()  # The running turns may yet use a cap up.
    WORKTREE_IN_USE = auto()  # The last turn's process has not ended.
    NO_SEAT = auto()
    OTHER_PROVIDER = auto()  # The seat of another provider is to review it.


class Wait(Record, frozen=True):
    reason: Reason
    names: tuple[str, ...] = ()  # The tasks that it waits for, or the cap.
    until: float | None = None  # When to ask again, if only the clock has to move.


def has_ready_work(workspace: Workspace) -> bool:
    """Whether some turn is wanted, whatever may keep it from starting now."""
    return bool(workspace.board.ready((*FOR_DOER, *FOR_REVIEWER)) or orchestration.causes(workspace))


class Readiness:
    """The board at one moment."""

    def __init__(self, workspace: Workspace, free_seats: Counter[str], fixed_route: Route | None = None) -> None:
        board = workspace.board
        self.free_seats = free_seats
        self._workspace = workspace
        self._fixed_route = fixed_route
        self._now = time.time()
        self._config = board.config
        self._spent = board.spent
        self._is_running = checkpoints.running(board)
        self._outages = board.outages(self._now)
        live = board.live_turns()
        self._running_roles = [turn.role for turn in live if turn.owner]
        self._worktrees_in_use = {turn.task for turn in live if turn.type == "doer"}
        self._being_interrupted = {turn.task for turn in live if turn.interrupted}

    def check(self, role: str, task: Task | None) -> Route | Wait:
        """The CLI and model on which the turn can start, or what it waits for. The orchestrator's has no task."""
        board = self._workspace.board
        is_for_doer = task is not None and task.stage in FOR_DOER
        if task and is_for_doer and task.depends_on:
            unmet = board.unmet(task.id)
            if unmet:
                return Wait(Reason.DEPENDENCIES, tuple(unmet))
        if not self._is_running:
            return Wait(Reason.HALTED)
        ahead = repairs.ahead_of(task, self._under_way) if task and repairs.may_have_to_wait(task) else []
        if ahead:
            return Wait(Reason.SAME_FILES, tuple(ahead))
        if over_budget(self._spent, self._config, self._now):
            return Wait(Reason.BUDGET)
        down = down_everywhere(self._outages)
        route = routing.choose(self._workspace.pipeline, self._config, role, task, down, self._fixed_route)
        if route is None and self._outages:
            resets = [outage.until for outage in self._outages.values() if outage.until]
            return Wait(Reason.PROVIDERS_DOWN, until=min(resets, default=None))
        not_before = task.not_before if task else orchestration.failures(board).not_before
        if not_before > self._now:
            return Wait(Reason.RETRY_DELAY, until=not_before)
        cap = cap_at_risk(self._spent, self._config, self._running_roles)
        if cap:
            return Wait(Reason.CAP_AT_RISK, (cap,))
        if task and is_for_doer and task.id in self._worktrees_in_use:
            return Wait(Reason.WORKTREE_IN_USE)
        if task and task.id in self._being_interrupted:  # Its conversation can be resumed only once it has ended.
            return Wait(Reason.WORKTREE_IN_USE)
        if route is None or self.free_seats[role] <= 0:
            return Wait(Reason.NO_SEAT)
        if task and self._is_left_to_another_provider(role, task, route):
            return Wait(Reason.OTHER_PROVIDER)
        return route

    def _is_left_to_another_provider(self, role: str, task: Task, route: Route) -> bool:
        """A fixed seat leaves the review of its own provider's work to another, where the pipeline prefers that."""
        if not self._fixed_route or task.stage not in FOR_REVIEWER or route.cli != task.doer_provider:
            return False
        if not self._workspace.pipeline.pair(task.role_pair).review_policy.provider_diversity:
            return False
        unfit = (route.cli, *self._outages)
        seats = self._workspace.board.seats().values()
        return any(seat.role == role and seat.provider not in unfit for seat in seats)

    @cached_property
    def _under_way(self) -> list[Task]:
        board = self._workspace.board
        # One that waits for a dependency may be waiting for the very task that it would hold up.
        return [task for task in board.tasks(repairs.CONCERNED) if not (task.depends_on and board.unmet(task.id))]

    def note_started(self, role: str) -> None:
        self.free_seats[role] -= 1
        self._running_roles.append(role)
        self._spent = self._workspace.board.spent
