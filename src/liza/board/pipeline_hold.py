"""Holding back an edit of `pipeline.yaml` that an agent could have made, until a human confirms it."""

from collections.abc import Callable

from liza.board import records
from liza.board.board import Board
from liza.model.goal import Need

FILE = "pipeline.yaml"

# Set before any agent starts and cleared only after a look at the file, so it outlasts a run that is killed.
_EXPOSED = records.Single("pipeline_exposed", bool)
_HELD_DIGEST = records.Single("pipeline_held", str)
_CONFIRMED_DIGEST = records.Single("pipeline_confirmed", str)


def need(board: Board) -> Need:
    """What the human is told of an edit that is held."""
    path = board.paths.state_file(FILE)
    return Need(
        "held-settings",
        f"{path} was edited while an agent with no sandbox could write it, so the edit is not in force.",
        f"read it, then {board.paths.liza} resume to confirm it, or delete the file to keep the pipeline as it was",
    )


def warning(board: Board) -> str:
    told = need(board)
    return f"{told.message}\n  next: {told.remedy}"


def mark_writable_by_agents(board: Board) -> None:
    """From now on, agents or their code may write the file."""
    if not _EXPOSED.get(board):
        _EXPOSED.put(board, True)


def unmark_writable_by_agents(board: Board, in_force: bytes, warn: Callable[[str], None]) -> None:
    """When a run ends. If the file is as it was and no agent is left, the next edit is a human's."""
    source = _source(board)
    if source is not None and source != in_force and holds(board, source, warn):
        return
    with board.transaction():
        if not any(turn.owner for turn in board.live_turns()):
            _EXPOSED.delete(board)


def holds(board: Board, edited: bytes, warn: Callable[[str], None]) -> bool:
    """Whether this edit has to wait. If so, the human is told."""
    digest = _digest(edited)
    if not _EXPOSED.get(board) or digest == _CONFIRMED_DIGEST.get(board):
        return False
    told = need(board)
    if digest != _HELD_DIGEST.get(board):
        with board.transaction():
            _HELD_DIGEST.put(board, digest)
            board.alert(f"pipeline:{digest}", "SETTINGS HELD", f"{told.message} Next: {told.remedy}", urgent=True)
    warn(warning(board))
    return True


def held(board: Board) -> Need | None:
    digest = _HELD_DIGEST.get(board)
    source = _source(board) if digest else None
    return need(board) if source is not None and _digest(source) == digest else None


def confirm(board: Board, *, supervised: bool) -> bool:
    """Confirm the edit that was held, and no later one. Returns whether there was one."""
    digest = _HELD_DIGEST.get(board)
    if not (digest and held(board)):
        return False
    with board.transaction():
        _CONFIRMED_DIGEST.put(board, digest)
        _HELD_DIGEST.delete(board)
        if not supervised and not any(turn.owner for turn in board.live_turns()):
            _EXPOSED.delete(board)
    return True


def _source(board: Board) -> bytes | None:
    try:
        return (board.path.parent / FILE).read_bytes()
    except FileNotFoundError:
        return None


def _digest(source: bytes) -> str:
    import hashlib  # Slow to load, and few commands meet an edit.

    return hashlib.sha256(source).hexdigest()
