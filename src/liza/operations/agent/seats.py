"""Who is present: seats, heartbeats, and giving up on owners that are gone."""

import socket
import time
from collections.abc import Collection

import psutil
from msgspec.structs import replace

from liza.board import events, records
from liza.board.board import Board
from liza.execution import orphans
from liza.model import graph
from liza.model.turn import Outcome, Owner, Seat, Turn, TurnResult
from liza.operations.agent import turns
from liza.operations.workspace import Workspace
from liza.util.refusal import Refusal


def this_process() -> Owner:
    process = psutil.Process()
    return Owner(socket.gethostname(), process.pid, orphans.started(process))


def is_dead(owner: Owner) -> bool:
    """Known to be dead. Of a process on another machine, only its lease can tell."""
    return owner.host == socket.gethostname() and orphans.is_gone(owner.pid, owner.started)


def ids_in_use(board: Board) -> set[str]:
    return board.seats().keys() | {turn.agent for turn in board.live_turns()}


def free_id(role: str, in_use: set[str]) -> str:
    return graph.numbered_id(role, lambda name: name in in_use)


def register(workspace: Workspace, role: str, agent: str | None, provider: str, owner: Owner) -> str:
    board = workspace.board
    pipeline = workspace.pipeline
    pipeline.role(role)
    if agent and pipeline.role_of(agent) != role:
        raise Refusal(f"{agent} is not an id for the role {role}.", remedy=f"use {role}-1, or leave out --agent-id.")
    with board.transaction():
        release_dead(workspace)
        if agent in ids_in_use(board):
            raise Refusal(f"{agent} is already running.", remedy="leave out --agent-id to take the next free one.")
        limit = pipeline.seats(role, board.config)
        if sum(seat.role == role for seat in board.seats().values()) >= limit:
            remedy = f"{workspace.paths.liza} config set max_instances HIGHER_VALUE"
            if role == pipeline.orchestrator:
                remedy = "one is all it takes."
            raise Refusal(f"All seats for {role} are taken ({limit}).", remedy=remedy)
        now = time.time()
        agent = agent or free_id(role, ids_in_use(board))
        records.SEATS.put(board, agent, Seat(agent, role, owner, provider, now, now, now + board.config.lease_duration))
        board.log(events.AgentRegistered(provider=provider), agent)
    return agent


def leave(board: Board, owner: Owner) -> None:
    with board.transaction():
        for seat in board.seats().values():
            if seat.owner == owner:
                records.SEATS.delete(board, seat.id)
                board.log(events.AgentLeft(), seat.id)


def heartbeat(board: Board, owner: Owner) -> None:
    with board.transaction(notify=False):
        now = time.time()
        lease = now + board.config.lease_duration
        for seat in board.seats().values():
            if seat.owner == owner:
                records.SEATS.put(board, seat.id, replace(seat, heartbeat=now, lease_expires=lease))
        for turn in board.live_turns():
            if turn.owner == owner:
                board.save_turn(replace(turn, lease_expires=lease))


def adopt_orphaned_turns(board: Board, heir: Owner) -> list[Turn]:
    """Take over the turns of dead owners, which may still be running on workers."""
    with board.transaction():
        orphans = [turn for turn in board.live_turns() if turn.owner and turn.owner != heir and is_dead(turn.owner)]
        for turn in orphans:
            board.save_turn(replace(turn, owner=heir, lease_expires=time.time() + board.config.lease_duration))
            board.log(events.TurnReattached(), turn.agent, turn.task)
        return orphans


def dead_agents(board: Board) -> list[str]:
    """The agents on the board whose process is dead."""
    owners = {seat.id: seat.owner for seat in board.seats().values()}
    owners |= {turn.agent: turn.owner for turn in board.live_turns() if turn.owner}
    return [agent for agent, owner in owners.items() if is_dead(owner)]


def release_dead(workspace: Workspace, me: Owner | None = None, *, only: Collection[str] | None = None) -> None:
    """Free what is held by owners that died or let their lease run out. Their work stays where it is."""
    board = workspace.board
    now = time.time()

    def gone(agent: str, owner: Owner | None, lease: float | None) -> str | None:
        if owner is None or owner == me or (only is not None and agent not in only):
            return None
        if is_dead(owner):
            return "its supervisor died"
        if lease and lease < now:
            return "its lease expired"
        return None

    with board.transaction():
        for turn in board.live_turns():
            cause = gone(turn.agent, turn.owner, turn.lease_expires)
            if cause:
                orphans.end_orphans(workspace.checkouts.folder)
                turns.end(workspace, turn.id, TurnResult(Outcome.LOST, cause))
        for seat in board.seats().values():
            cause = gone(seat.id, seat.owner, seat.lease_expires)
            if cause:
                records.SEATS.delete(board, seat.id)
                board.log(events.AgentLeft(reason=cause), seat.id)
