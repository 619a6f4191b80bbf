"""Running a command so that nothing it starts outlives it, or us."""

import os
import selectors
import subprocess
import sys
import termios
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from liza import client
from liza.execution import orphans
from liza.util.record import Record

MAX_LINE = 4 << 20  # The rest of a longer line is dropped.
_GRACE = 2.0
KEEPER_PATH = str(Path(__file__).with_name("keeper.py"))


class Command(Record, frozen=True):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    needs_keeper: bool = True  # Unless it starts in a sandbox that ends its descendants.


class Exit(Record, frozen=True):
    code: int
    interrupted: str | None  # Why we ended it, if we did.


class _Lines:
    def __init__(self, deliver: Callable[[str], None]) -> None:
        self._deliver, self._line = deliver, bytearray()

    def feed(self, chunk: bytes) -> None:
        *complete, rest = chunk.split(b"\n")
        for part in complete:
            self._line += part
            self._flush()
        self._line += rest[: max(0, MAX_LINE - len(self._line))]
        if not chunk and self._line:
            self._flush()

    def _flush(self) -> None:
        line, self._line = self._line, bytearray()
        self._deliver(line.decode(errors="replace"))


def run(
    command: Command,
    *,
    stdin: bytes | None = b"",
    on_stdout: Callable[[str], None],
    on_stderr: Callable[[str], None] | None = None,
    interrupt: Callable[[], str | None],
    on_start: Callable[[int], None] = lambda pid: None,
) -> Exit:
    """Block until the command and all its descendants are gone. `interrupt` is asked often for a reason to end it.

    With `stdin` None it gets our terminal, and its output is not read.
    """
    pipe = None if stdin is None else subprocess.PIPE
    mark = orphans.new_mark(command.cwd)
    watched, lifeline = os.pipe()
    keeper = _keeper(watched, command) if command.needs_keeper else []
    with open(lifeline, "wb") as held, open(watched, "rb"), nullcontext() if pipe else _terminal_restored():
        child = subprocess.Popen(
            [*keeper, *command.argv],
            cwd=command.cwd,
            env={**command.env, "PWD": str(command.cwd), orphans.VARIABLE: mark},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe if on_stderr else subprocess.STDOUT,
            pass_fds=(watched,) if keeper else (),
            start_new_session=True,
        )
        kill = held.close if keeper else child.kill
        with child:
            try:
                on_start(child.pid)
                if stdin is None:
                    interrupted = _attend(child, interrupt, kill)
                else:
                    interrupted = _pump(child, stdin, on_stdout, on_stderr, interrupt, kill)
            except BaseException:
                kill()
                raise
    keeper_was_killed = child.returncode < 0
    if keeper_was_killed or sys.platform != "linux":  # Elsewhere a process can leave between two of the keeper's scans.
        orphans.end_marked(mark)
    return Exit(child.returncode, interrupted)


def _keeper(lifeline: int, command: Command) -> list[str]:
    """Its arguments name the turn's socket, because Landlock hides its variables from the `liza` of an orphan."""
    label = f"{client.VARIABLE}={command.env.get(client.VARIABLE, '')}"
    return [sys.executable, "-IS", KEEPER_PATH, str(lifeline), label]


@contextmanager
def _terminal_restored() -> Iterator[None]:
    modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, modes)


def _attend(
    child: "subprocess.Popen[bytes]", interrupt: Callable[[], str | None], kill: Callable[[], None]
) -> str | None:
    while child.poll() is None:
        reason = interrupt()
        if reason:
            _ask_to_end(child.pid)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE)
            kill()
            return reason
        time.sleep(0.1)
    return None


def _pump(
    child: "subprocess.Popen[bytes]",
    stdin: bytes,
    on_stdout: Callable[[str], None],
    on_stderr: Callable[[str], None] | None,
    interrupt: Callable[[], str | None],
    kill: Callable[[], None],
) -> str | None:
    assert child.stdin and child.stdout
    unsent, reason, kill_at = memoryview(stdin), None, 0.0
    with selectors.DefaultSelector() as pipes:
        os.set_blocking(child.stdin.fileno(), False)
        pipes.register(child.stdin, selectors.EVENT_WRITE)
        pipes.register(child.stdout, selectors.EVENT_READ, _Lines(on_stdout))
        if child.stderr and on_stderr:
            pipes.register(child.stderr, selectors.EVENT_READ, _Lines(on_stderr))
        while pipes.get_map():
            ready = pipes.select(0.1)
            for key, _ in ready:
                if key.data is None:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        pipes.unregister(child.stdin)
                        child.stdin.close()
                else:
                    chunk = os.read(key.fd, 65536)
                    key.data.feed(chunk)
                    if not chunk:
                        pipes.unregister(key.fileobj)
            if not ready and child.poll() is not None:
                break
            if reason is None:
                reason = interrupt()
                if reason:
                    _ask_to_end(child.pid)
                    kill_at = time.monotonic() + _GRACE
            elif time.monotonic() > kill_at:
                kill()
    return reason


def _send(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent[:65536]) :]
    except BrokenPipeError:
        return unsent[:0]


def _ask_to_end(pid: int) -> None:
    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                descendant.terminate()
