"""The limit on checks that run at once, which all goals of a project share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from liza.util import files

_POLL_SECONDS = 0.05


class CheckSlots:
    """A slot is a file lock, so a process that is killed gives its own back."""

    def __init__(self, folder: Path, count: int) -> None:
        self._locks = [folder / f"check-{number}.lock" for number in range(1, count + 1)]
        self._in_order = asyncio.Semaphore(count)

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._in_order:
            while True:
                for lock in self._locks:
                    with files.locked(lock, wait=False) as is_free:
                        if is_free:
                            yield
                            return
                await asyncio.sleep(_POLL_SECONDS)
