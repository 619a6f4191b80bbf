"""Providers that get no turn for now: at a usage limit, out of service, logged out or unable to start."""

import re
import time

from msgspec.structs import replace

from liza.board import events, records, shared_limits
from liza.board.board import LIZA, Board
from liza.model.turn import PROVIDER_FAILURES, Outage, Outcome, Turn, TurnResult, on_worker
from liza.operations.agent.logins import login_needed
from liza.util import times
from liza.util.text import one_line

_TRIES_BEFORE_ALERT = 5  # Of a provider that is unavailable.


def update(board: Board, turn: Turn, result: TurnResult, now: float) -> None:
    """Begin, prolong or end an outage of the provider of a turn that has ended."""
    name = on_worker(turn.provider, turn.where)
    cause = result.outcome
    if name in board.outages(now) and cause is not Outcome.LOGIN_FAILED:
        return
    earlier = records.OUTAGES.get(board, name)
    if cause is Outcome.FINISHED:
        records.OUTAGES.delete(board, name)
    elif cause in PROVIDER_FAILURES or _fails_to_launch_again(board, turn, result):
        outage = replace(Outage.after(turn.provider, result, earlier, now), where=turn.where, peers=result.peers)
        records.OUTAGES.put(board, name, outage)
        shared_limits.publish(outage)
        if outage.until:
            _announce_pause(board, turn, outage, outage.until)
        elif not (earlier and earlier.cause is cause):
            _ask_for_help(board, f"login:{turn.id}", outage)


def _fails_to_launch_again(board: Board, turn: Turn, result: TurnResult) -> bool:
    """Whether the provider's last turn to end failed in the same words, but for numbers such as times."""
    if result.launched:
        return False
    same_provider = [other for other in board.turns() if (other.provider, other.where) == (turn.provider, turn.where)]
    ended = [other for other in same_provider if other.ended and other.id != turn.id]
    if not ended:
        return False
    last = max(ended, key=lambda other: other.ended or 0).result
    if last is None or last.launched:
        return False
    return re.sub(r"\d+", "", last.detail) == re.sub(r"\d+", "", result.detail)


def mark_unusable(board: Board, provider: str, failure: TurnResult) -> None:
    """A provider that failed its trial gets no turn in this run."""
    with board.transaction():
        now = time.time()
        outage = Outage.after(provider, failure, None, now)
        records.OUTAGES.put(board, provider, outage)
        _ask_for_help(board, f"trial:{provider}:{now}", outage)


def _ask_for_help(board: Board, key: str, outage: Outage) -> None:
    need = login_needed(outage, board.paths.liza)
    board.alert(key, "PROVIDER UNAVAILABLE", f"{need.message} Next: {need.remedy}", urgent=True)


def _announce_pause(board: Board, turn: Turn, outage: Outage, until: float) -> None:
    message = f"{outage.name} is paused until {times.local(until)}, {outage.state}: {one_line(outage.detail, 200)}"
    board.log(events.ProviderPaused(message=message, provider=outage.provider, until=times.stamp(until)), LIZA)
    if outage.cause is Outcome.LIMITED and not outage.probes:
        board.alert(f"limit:{turn.id}", "PROVIDER QUOTA EXHAUSTED", message)
    elif outage.cause is Outcome.UNAVAILABLE and outage.probes == _TRIES_BEFORE_ALERT:
        board.alert(
            f"outage:{turn.id}", "PROVIDER UNAVAILABLE", f"{message} Next: check the network, or set fallback_clis"
        )
