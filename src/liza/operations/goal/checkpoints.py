"""Bringing the work to a halt."""

import time

from msgspec.structs import replace

from liza.board import events
from liza.board.board import LIZA, Board
from liza.model.config import Mode
from liza.model.goal import Progress, Trigger
from liza.util.refusal import Refusal

_COMES_FROM = {
    Mode.PAUSED: (Mode.RUNNING, Mode.PAUSED, Mode.CIRCUIT_BREAKER_TRIPPED),
    Mode.STOPPED: tuple(Mode),
    Mode.RUNNING: (Mode.STOPPED,),
}


def running(board: Board) -> bool:
    """Whether turns may start and the branch may move."""
    return board.config.mode is Mode.RUNNING and board.sprint.status is Progress.IN_PROGRESS


def reach(board: Board, trigger: Trigger, reason: str, by: str = LIZA) -> None:
    with board.transaction():
        sprint = board.sprint
        board.set(
            replace(sprint, status=Progress.CHECKPOINT, trigger=trigger, reason=reason, checkpoint_at=time.time())
        )
        board.log(events.SprintCheckpoint(reason=reason, trigger=trigger, sprint=sprint.number), by)


def request(board: Board, by: str) -> None:
    with board.transaction():
        if board.sprint.status is not Progress.IN_PROGRESS:
            raise Refusal(
                f"{board.sprint.id} is already at {board.sprint.status}.",
                remedy=f"`{board.paths.liza} status` says what it waits for.",
                code="illegal_transition",
            )
        reach(board, Trigger.MANUAL, f"{by} asked for a checkpoint.", by)


def change_mode(board: Board, mode: Mode, by: str, reason: str = "") -> None:
    """Pause, stop, or start after a stop."""
    liza = board.paths.liza
    with board.transaction():
        current = board.config.mode
        if current not in _COMES_FROM[mode]:
            remedies = {Mode.STOPPED: f"{liza} start", Mode.RUNNING: f"`{liza} run` staffs the agents."}
            raise Refusal(
                f"The system is {current}.", remedy=remedies.get(current, f"{liza} resume"), code="illegal_transition"
            )
        set_mode(board, mode, by, reason)


def set_mode(board: Board, mode: Mode, by: str, reason: str = "") -> None:
    if mode is not board.config.mode:
        board.set(replace(board.config, mode=mode))
        board.log(events.ModeChanged(mode=mode, reason=reason), by)
