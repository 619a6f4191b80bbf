"""Talking to `assets/probes/fork_server.py`, which saves a runner's start for each fault that is tried."""

import json
import os
import select
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from liza.languages.runners.base import Outcome


class ServerGone(Exception):
    """The command ended, or ran out of time."""


class ForkedTest(NamedTuple):
    name: str
    outcome: Outcome
    reason: str
    seconds: float
    events: list[str]  # What it added to `seen`.
    setup_events: list[str]


class ForkedRun(NamedTuple):
    tests: list[ForkedTest]
    endings: set[str]  # `ended` or `hung`. For a rewritten file also `invalid`, or `installed` if a copy is loaded.


class ForkServer:
    def __init__(self, folder: Path, is_running: Callable[[], bool]) -> None:
        """The command must be started with this folder as its `server`."""
        folder.mkdir()
        self._is_running = is_running
        self._requests = _pipe(folder / "requests")
        self._replies = _pipe(folder / "replies")
        self._messages = self._read()

    def tests(self) -> list[str]:
        """Waits until they are loaded."""
        return list(self._next())

    def run(
        self, limits: Mapping[str, float], *, stop_at_failure: bool, seen: Path, rewritten: Path | None
    ) -> ForkedRun:
        """Run these tests in this order, each with its limit in seconds."""
        request = {
            "tests": list(limits.items()),
            "stop_at_failure": stop_at_failure,
            "seen": str(seen),
            "rewritten": rewritten and str(rewritten),
        }
        self._send(request)
        run = ForkedRun([], set())
        while not run.endings & {"ended", "hung"}:
            message = self._next()
            if isinstance(message, str):
                run.endings.add(message)
            else:
                run.tests.append(ForkedTest(*message))
        return run

    def ask_to_end(self) -> None:
        self._send(None)

    def close(self) -> None:
        os.close(self._requests)
        os.close(self._replies)

    def _send(self, message: object) -> None:
        data = f"{json.dumps(message)}\n".encode()
        while data:
            if select.select([], [self._requests], [], 0.02)[1]:
                data = data[os.write(self._requests, data) :]
            elif not self._is_running():
                raise ServerGone

    def _next(self) -> Any:
        try:
            return json.loads(next(self._messages))
        except (StopIteration, ValueError) as error:
            raise ServerGone from error

    def _read(self) -> Iterator[bytes]:
        unfinished = b""
        while True:
            if select.select([self._replies], [], [], 0.02)[0]:
                *lines, unfinished = (unfinished + os.read(self._replies, 1 << 16)).split(b"\n")
                yield from lines
            elif not self._is_running():
                return


def _pipe(path: Path) -> int:
    """Open at both ends, so that neither side waits for the other to open it."""
    os.mkfifo(path)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
