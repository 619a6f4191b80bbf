"""Showing a run as it goes: a line for each step, and at a terminal a live panel below them."""

import logging
import os
import select
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, TextIO

from liza.board import notifications
from liza.board.events import Event
from liza.commands import formats, narration
from liza.model.config import Mode
from liza.operations import hints
from liza.operations.workspace import Workspace
from liza.reports import goal_status
from liza.util import times
from liza.util.text import one_line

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
    done, seen, started = threading.Event(), workspace.board.last_event(), time.time()
    live = _live(stream) if stream.isatty() else None

    for line in _first_waits(workspace):
        print(hints.in_message(line, workspace.paths), file=stream, flush=True)

    def follow() -> None:
        nonlocal seen
        last = False
        while not last:
            select.select([pipe], [], [], 1 if live else None)
            done.wait(0.1)  # Takes in a burst of changes at once.
            notifications.drain(pipe)
            last = done.is_set()
            events = workspace.board.events(after=seen)
            for line in filter(None, (_line(workspace, event, started) for event in events)):
                with suppress(BrokenPipeError):  # As with `| head`; the work goes on.
                    live.console.out(line, highlight=False) if live else print(line, file=stream, flush=True)
            seen = events[-1].seq if events else seen
            if live:
                live.update(
                    live.console.render_str(_panel(workspace, started), markup=False, highlight=False), refresh=True
                )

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


def _line(workspace: Workspace, event: Event, started: float) -> str | None:
    seconds, sentence = max(0, int(event.time - started)), narration.sentence(event)
    return sentence and f"[{seconds // 60:3}:{seconds % 60:02}] {hints.in_message(sentence, workspace.paths)}"


def _first_waits(workspace: Workspace) -> Iterator[str]:
    """What holds the start up, and has no event to announce it."""
    board = workspace.board
    yield from _pauses(workspace)
    if board.config.mode is Mode.PAUSED:
        yield "The system is paused, so nothing starts until `liza resume`."
    elif not board.spent.turns and workspace.checkouts.commands(board.config, board.goal.tip).test:
        yield "First the tests run on the base."


def _pauses(workspace: Workspace) -> list[str]:
    return [
        f"{name} is paused until {times.local(outage.until)}, {outage.state}. `liza resume` tries it sooner."
        for name, outage in workspace.board.outages(time.time()).items()
        if outage.until
    ]


def _panel(workspace: Workspace, started: float) -> str:
    board, now = workspace.board, time.time()
    counts: Counter[str] = Counter()
    for (pair, stage), count in board.counts().items():
        counts[workspace.pipeline.state_name(pair, stage)] += count
    states = ", ".join(f"{count} {state}" for state, count in counts.items()) or "no tasks yet"
    lines = ["", f"{board.sprint.id}, {times.span(now - started)}: {states}"]
    if turns := board.live_turns():
        rows = [
            [turn.agent, turn.task or ", ".join(turn.causes)[:40], times.span(now - turn.started)] for turn in turns
        ]
        lines.append(formats.table([], rows, "  "))
    lines += [f"  {line}" for line in _pauses(workspace)]
    if halt := goal_status.halt_reason(workspace):
        lines.append(f"  {one_line(halt.message)} Next: {halt.remedy}")
    return hints.in_message("\n".join(lines), workspace.paths)
