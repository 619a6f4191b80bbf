"""Progress, on standard error, so that standard output holds only the report."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from liza.util.text import one_line
from liza.util.times import span

_INTERVAL = 15  # Seconds.


def say(line: str) -> None:
    print(one_line(line, 400), file=sys.stderr, flush=True)


@contextmanager
def showing_time() -> Iterator[None]:
    """A setup or a suite can be silent for minutes."""
    began, done = time.monotonic(), threading.Event()

    def tick() -> None:
        while not done.wait(_INTERVAL):
            say(f"Still running, {span(time.monotonic() - began)} so far.")

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield
    finally:
        done.set()
