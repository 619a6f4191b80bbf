"""Reaching Temporal, and the names and limits that both sides must agree on."""

import asyncio
import ipaddress
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from enum import StrEnum
from importlib.metadata import version

from temporalio import activity
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError
from temporalio.worker import Worker

from liza.agents.providers import catalog
from liza.remote import exchange, heartbeat
from liza.util.record import Record
from liza.util.refusal import Refusal

TURN, CHECK, CALL = "liza-turn", "liza-check", "liza-call"  # The activities. Each takes a message and returns one.
ENV = "liza-env"  # It takes a message, and returns sealed env files.
_LONG_POLL = 70  # Seconds within which a worker with a free slot asks again.


class Declined(StrEnum):
    """Why a worker does not take work. The values travel as the type of the activity's failure."""

    BUSY = "busy"
    LACKS_CLI = "lacks-cli"
    CANNOT_WRITE = "cannot-write"


class Cluster(Record, frozen=True):
    """Temporal and the exchange, as the user named them."""

    address: str
    exchange: str
    insecure: bool = False


def kind_of(cli: str) -> str:
    """What names the queue for a CLI's turns. Programs share one, since a worker cannot list all that it could run."""
    return cli.partition(":")[0] if ":" in cli else catalog.provider(cli).name


def settings(cluster: Cluster) -> ClientConnectConfig:
    """Namespace, TLS and API key come from Temporal's own variables and file."""
    host, _, port = cluster.address.rpartition(":")
    is_host = host and "/" not in host
    is_port = port.isascii() and port.isdigit() and 0 < int(port) < 65536
    if not (is_host and is_port):
        raise Refusal(f"'{cluster.address}' is not HOST:PORT.", remedy="write it like 127.0.0.1:7233.")
    try:
        found = ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError, ValueError) as error:
        raise Refusal(
            f"Temporal's settings cannot be read: {error}", remedy="correct the TEMPORAL_* variables or temporal.toml."
        ) from None
    if not (found.get("tls") or cluster.insecure or _is_loopback(host)):
        raise Refusal(
            f"{cluster.address} is not on this machine, and no TLS is set up: anyone on the way could read or alter"
            " the traffic.",
            remedy="set TEMPORAL_TLS=true or TEMPORAL_API_KEY, use an SSH tunnel, or pass --insecure.",
            code="temporal",
        )
    found["target_host"] = cluster.address
    return found


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host == "localhost"


class Server:
    def __init__(self, client: Client, exchange_name: str) -> None:
        self.client, self.exchange_name = client, exchange_name
        # Work reaches only those who can fetch it, and who will read it as it was meant.
        self._prefix = f"liza-{version('liza')}-{exchange_name}"

    @classmethod
    async def connect(cls, cluster: Cluster, identity: str | None = None) -> "Server":
        given = settings(cluster)
        with suppress(RuntimeError):  # Set already. Otherwise it would print each retry on the user's terminal.
            Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=None)))
        try:
            client = await Client.connect(**given, identity=identity)
            await client.count_activities(rpc_timeout=timedelta(seconds=20))
        except (RuntimeError, ValueError, RPCError) as error:
            cause = re.findall(r'message: "([^"]+)"', str(error)) or [str(error)]  # The gist of a Rust error.
            raise Refusal(
                f"Temporal at {cluster.address} cannot be used: {cause[-1]:.400}",
                remedy="start it (temporal server start-dev), or check the tunnel and the TEMPORAL_* variables."
                " It must be 1.31 or later, with standalone activities.",
                code="temporal",
            ) from None
        return cls(client, await asyncio.to_thread(exchange.name_of, cluster.exchange))

    def queue(self, name: str, detail: str = "") -> str:
        return "-".join(filter(None, [self._prefix, name.removeprefix("liza-"), detail]))

    async def pollers(self, queue: str) -> set[str]:
        """The workers that wait for its work, by name."""
        request = DescribeTaskQueueRequest(
            namespace=self.client.namespace,
            task_queue=TaskQueue(name=queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
        )
        pollers = (await self.client.workflow_service.describe_task_queue(request)).pollers
        return {poller.identity for poller in pollers if time.time() - poller.last_access_time.seconds < _LONG_POLL}

    def serving(self, name: str, detail: str, do: Callable[[str], Awaitable[str]], slots: int) -> Worker:
        """Takes activities from one queue while it is entered."""

        @activity.defn(name=name)
        async def serve(message_ref: str) -> str:
            try:
                return await do(message_ref)
            except Refusal as refusal:
                raise failure(refusal.message) from None

        return Worker(
            self.client,
            task_queue=self.queue(name, detail),
            activities=[serve],
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=heartbeat.INTERVAL,
        )


def failure(message: str, reason: Declined | None = None) -> ApplicationError:
    """An expected failure of an activity, for which the library prints no traceback."""
    kind = reason.value if reason else None
    return ApplicationError(message, type=kind, category=ApplicationErrorCategory.BENIGN)
