"""How an activity shows that it is alive, and learns that it was cancelled."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from temporalio import activity

from liza.model.config import Config

T = TypeVar("T")

INTERVAL = timedelta(seconds=2)  # A cancellation reaches an activity only with a heartbeat.


class Heartbeat(NamedTuple):
    worker: str = ""  # Once it has accepted the work.
    tail_ref: str = ""  # The message with the end of the transcript so far.


def silence_limit(config: Config) -> timedelta:
    """After which the server gives a worker up. An outage of the server that lasts longer loses the running turns."""
    return max(timedelta(seconds=2 * config.heartbeat_interval), 3 * INTERVAL)


async def with_heartbeat(
    work: Coroutine[Any, Any, T],
    *,
    on_cancel: Callable[[], object] | None = None,
    details: Callable[[], Heartbeat] = Heartbeat,
) -> T:
    """Do an activity's work. With `on_cancel`, the work is told of a cancellation and then awaited to its end."""
    task = asyncio.create_task(work)
    cancel = on_cancel or task.cancel
    while not task.done():
        try:
            await asyncio.wait([task], timeout=1)
        except asyncio.CancelledError:
            cancel()
        if not task.done():
            activity.heartbeat(*details())
    return task.result()
