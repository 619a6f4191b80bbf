"""The turn's end of the socket that its `liza` calls."""

import asyncio
import re
import shlex
import socket
import struct
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from liza import client
from liza.agents.spec import Request, Response
from liza.execution.masking import Mask

_TASK_OPTIONS = (
    *("--id", "--desc", "--done", "--scope", "--spec", "--depends", "--validation", "--files-to-modify"),
    *("--file", "--tasks-file", "--output", "--covers", "--proves", "--repro"),
)
_FLAGS = ("--", "--json", "--detailed", "--follow", "--prompt", "--raw")
_ID_OR_PATH = re.compile(r"[\w./,-]+")


class TurnSocket:
    def __init__(self, scratch: Path, answer: Callable[[Request], Awaitable[Response]], mask: Mask) -> None:
        self.address = scratch / "socket"
        self.bin = scratch / "bin"
        self.root_pid: int | None = None
        self.calls_in_progress = 0
        self._answer, self._mask = answer, mask

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        self.bin.mkdir()
        command = shlex.join([sys.executable, "-IS", client.__file__, str(self.address)])
        (self.bin / "liza").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (self.bin / "liza").chmod(0o755)
        server = await asyncio.start_unix_server(self._serve, self.address)
        try:
            yield
        finally:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.calls_in_progress += 1
        try:
            response = await self._respond(reader, writer.get_extra_info("socket"))
            with suppress(ConnectionError):
                writer.write(client.pack([b"%d" % response.code, response.stdout.encode(), response.stderr.encode()]))
                await writer.drain()
        finally:
            self.calls_in_progress -= 1
            writer.close()

    async def _respond(self, reader: asyncio.StreamReader, line: socket.socket) -> Response:
        own = self._descends_from_turn(_peer(line))
        data = bytearray()
        with suppress(ConnectionError):
            while chunk := await reader.read(1 << 16):
                if len(data) <= client.MAX_REQUEST:
                    data += chunk
        if not own:
            return _refused("This socket belongs to another turn.", "call the `liza` that is on your PATH.")
        if len(data) > client.MAX_REQUEST:
            return _refused("The request is too large.", "put long text in a committed file and refer to it.")
        try:
            request = decode(bytes(data), self._mask)
        except ValueError:
            return _refused("The request cannot be read.", "call the `liza` that is on your PATH.")
        return await self._answer(request)

    def _descends_from_turn(self, pid: int) -> bool:
        with suppress(psutil.Error):
            while pid > 1:
                if pid == self.root_pid:
                    return True
                pid = psutil.Process(pid).ppid()
        return False


def decode(data: bytes, mask: Mask) -> Request:
    """Secrets are masked here, once, so that nothing an agent says can store one."""
    count, *fields = client.unpack(data)
    given = [field.decode(errors="replace") for field in fields[: int(count)]]
    words = [_masked_argument(word, before, mask) for before, word in pairwise(["", *given])]
    named = fields[int(count) :]
    files = {}
    for name, content in zip(named[::2], named[1::2], strict=True):
        text = mask.keeping_names(content.decode(errors="surrogateescape"))  # Files define tasks.
        files[name.decode(errors="replace")] = text.encode(errors="surrogateescape")
    return Request(words, files)


def _masked_argument(word: str, before: str, mask: Mask) -> str:
    """Only prose loses a password that looks like a name. A bare word is an id or a path."""
    defines_a_task = before in _TASK_OPTIONS or word.partition("=")[0] in _TASK_OPTIONS
    is_an_options_value = before.startswith("--") and before not in _FLAGS and "=" not in before
    is_bare_word = bool(_ID_OR_PATH.fullmatch(word)) and not is_an_options_value
    return mask.keeping_names(word) if defines_a_task or is_bare_word else mask(word)


def _refused(problem: str, remedy: str) -> Response:
    return Response(1, stderr=f"error: {problem}\n  next: {remedy}\n")


def _peer(line: socket.socket) -> int:
    if sys.platform == "linux":
        return int(struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
    return line.getsockopt(0, 2)  # SOL_LOCAL and LOCAL_PEERPID, on macOS.
