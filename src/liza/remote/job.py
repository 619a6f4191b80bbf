"""One standalone activity, seen from the side that asks for it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from temporalio.client import PendingActivityState
from temporalio.common import ActivityIDConflictPolicy, ActivityIDReusePolicy, RetryPolicy
from temporalio.exceptions import ActivityAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from liza.remote.heartbeat import Heartbeat
from liza.remote.server import Server

T = TypeVar("T")

_SHORT_WAIT = timedelta(seconds=5)
_TRANSIENT = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
    RPCStatusCode.INTERNAL,
)


class RemoteJob:
    """Whoever knows its id can wait for it, in any process."""

    def __init__(self, temporal: Server, name: str, detail: str, job_id: str) -> None:
        self.id, self.queue = job_id, temporal.queue(name, detail)
        self._client, self._name = temporal.client, name

    async def start(self, message_ref: str, *, limit: timedelta, silence: timedelta, attempts: int) -> None:
        """It is given up after `limit` at work, or `silence` without a heartbeat."""
        with suppress(ActivityAlreadyStartedError):  # By an earlier try whose answer was lost.
            await _retry_rpc(
                lambda: self._client.start_activity(
                    self._name,
                    message_ref,
                    id=self.id,
                    task_queue=self.queue,
                    start_to_close_timeout=limit,
                    heartbeat_timeout=silence,
                    retry_policy=RetryPolicy(maximum_interval=_SHORT_WAIT, maximum_attempts=attempts),
                    id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                    id_reuse_policy=ActivityIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY,  # As one that was declined.
                )
            )

    async def result(self) -> str:
        return str(await _retry_rpc(self._client.get_activity_handle(self.id).result))

    async def cancel(self) -> None:
        with suppress(RPCError):
            await self._client.get_activity_handle(self.id).cancel(rpc_timeout=_SHORT_WAIT)

    async def last_heartbeat(self) -> Heartbeat | None:
        """None while no worker has the job."""
        seen = await self._client.get_activity_handle(self.id).describe(include_heartbeat_details=True)
        if seen.run_state not in (PendingActivityState.STARTED, PendingActivityState.CANCEL_REQUESTED):
            return None
        details = await seen.heartbeat_details() or ()
        return Heartbeat(*details)


async def _retry_rpc(ask: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await ask()
        except RPCError as error:
            if error.status not in _TRANSIENT:
                raise
        except asyncio.CancelledError as error:
            if not isinstance(error.__cause__, RPCError):  # So the library reports a connection that was cut.
                raise
        await asyncio.sleep(1)
