"""Showing a run as it goes: a line for each step, and at a terminal a live panel below them."""

import logging
import os
import select
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, TextIO

from liza.board import notifications
from liza.board.events import Event
from liza.commands import formats, narration
from liza.model.config import Mode
from liza.operations.workspace import Workspace
from liza.reports import goal_status
from liza.util import times
from liza.util.text import one_line
from liza.views import shapes

if TYPE_CHECKING:
    from rich.live import Live


class _ErrorLog(logging.FileHandler):
    """A log that cannot be written, as on a full disk, must not hide the error that it was to record."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            super().emit(record)

    def handleError(self, record: logging.LogRecord) -> None:
        pass


@contextmanager
def shown(workspace: Workspace, stream: TextIO) -> Iterator[None]:
    logging.basicConfig(
        handlers=[_ErrorLog(workspace.state / "errors.log", delay=True)], format="%(asctime)s %(message)s"
    )
    done = threading.Event()
    seen = workspace.board.last_event()
    started = time.time()
    live = _live(stream) if stream.isatty() else None

    for line in _first_waits(workspace):
        print(line, file=stream, flush=True)

    def show(line: str) -> None:
        with suppress(BrokenPipeError):  # As with `| head`; the work goes on.
            if live:
                live.console.out(line, highlight=False)
            else:
                print(line, file=stream, flush=True)

    def follow() -> None:
        nonlocal seen
        last = False
        while not last:
            select.select([pipe], [], [], 1 if live else None)
            done.wait(0.1)  # Takes in a burst of changes at once.
            notifications.drain(pipe)
            last = done.is_set()
            for event in workspace.board.events(after=seen):
                seen = event.seq
                line = _line(event, started)
                if line:
                    show(line)
            if live:
                panel = live.console.render_str(_panel(workspace, started), markup=False, highlight=False)
                live.update(panel, refresh=True)

    with workspace.board.notifier.subscribe() as pipe, live or nullcontext():
        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            os.write(pipe, b"!")
            follower.join()


def stream_for(json: bool) -> TextIO:
    return sys.stderr if json else sys.stdout


def _live(stream: TextIO) -> "Live":
    from rich.console import Console
    from rich.live import Live

    return Live(console=Console(file=stream, emoji=False), auto_refresh=False, transient=True)


def _line(event: Event, started: float) -> str | None:
    sentence = narration.sentence(event)
    if not sentence:
        return None
    minutes, seconds = divmod(max(0, int(event.time - started)), 60)
    return f"[{minutes:3}:{seconds:02}] {sentence}"


def _first_waits(workspace: Workspace) -> Iterator[str]:
    """What holds the start up, and has no event to announce it."""
    board = workspace.board
    yield from _pauses(workspace)
    if board.config.mode is Mode.PAUSED:
        yield f"The system is paused, so nothing starts until `{workspace.paths.liza} resume`."
    elif not board.spent.turns and workspace.checkouts.commands(board.config, board.goal.tip).test:
        yield "First the tests run on the base."


def _pauses(workspace: Workspace) -> list[str]:
    liza = workspace.paths.liza
    return [
        f"{name} is paused until {times.local(outage.until)}, {outage.state}. `{liza} resume` tries it sooner."
        for name, outage in workspace.board.outages(time.time()).items()
        if outage.until
    ]


def _panel(workspace: Workspace, started: float) -> str:
    board = workspace.board
    now = time.time()
    counts = shapes.counts_by_state(board, workspace.pipeline)
    states = ", ".join(f"{count} {state}" for state, count in counts.items()) or "no tasks yet"
    lines = ["", f"{board.sprint.id}, {times.span(now - started)}: {states}"]
    rows = []
    for turn in board.live_turns():
        subject = turn.task or ", ".join(turn.causes)[:40]
        rows.append([turn.agent, subject, times.span(now - turn.started)])
    if rows:
        lines.append(formats.table([], rows, "  "))
    lines += [f"  {line}" for line in _pauses(workspace)]
    halt = goal_status.halt_reason(workspace)
    if halt:
        lines.append(f"  {one_line(halt.message)} Next: {halt.remedy}")
    return "\n".join(lines)
