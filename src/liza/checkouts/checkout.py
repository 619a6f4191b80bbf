"""One checkout, and the commands run there."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from liza.execution import environment, masking, process, sandbox
from liza.git.private import PrivateRepo
from liza.git.repo import Repo, records_folder
from liza.languages import registry
from liza.languages.runners.registry import OWN_VARIABLES
from liza.model.config import Config
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

_KEPT_LINES = 20_000
_TAIL = 2000  # Characters.
_LONG_LINE = 300


class Interrupted(Exception):
    """Whoever wanted this work no longer does."""


class SetupFailed(Refusal):
    def __init__(self, run: "CommandRun") -> None:
        super().__init__(
            f"The setup command `{run.command}` {run.ending}:\n{run.tail}",
            remedy="fix it, or name another: liza config set post_worktree_cmd 'COMMAND'",
            code="setup",
        )


class CommandRun(Record, frozen=True):
    command: str
    code: int
    duration: float
    output: str  # Both streams, masked.
    timed_out: bool

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        return f"timed out after {self.duration:.0f} s" if self.timed_out else f"exited with {self.code}"

    @property
    def tail(self) -> str:
        """The end of the output. A line that it cuts is left out, unless it is a long one."""
        end = self.output.strip()[-_TAIL:]
        first_line, _, rest = end.partition("\n")
        cuts_a_short_line = len(end) == _TAIL and len(first_line) < _LONG_LINE
        return rest if cuts_a_short_line else end


class Checkout:
    def __init__(self, repo: Repo, path: Path, config: Config, stop: threading.Event | None = None) -> None:
        self.repo, self.path, self.config = repo, path, config
        self.stop = stop or threading.Event()
        self.private = PrivateRepo(
            repo, path, sandbox.command_prefix(repo, config, writable=[path]), registry.TOOL_FILES
        )

    @cached_property
    def mask(self) -> masking.Mask:
        return masking.Mask(self.repo.root)

    def sibling_path(self, suffix: str) -> Path:
        """A file about this checkout that those who work in it cannot write."""
        return self.path.with_name(f"{self.path.name}~{suffix}")

    def environment(self) -> dict[str, str]:
        """For any command here, an agent's too: what setup made comes first on PATH."""
        # If Liza itself was started from a test, a check must not take itself for part of that test.
        env = environment.inherited(denied={*OWN_VARIABLES, *self.config.agent_env_deny})
        registry.activate(self.path, env)
        return env

    def sandbox_prefix(
        self, *, writable: Iterable[Path] = (), protected: Iterable[Path] = (), mentioned: Iterable[str] = ()
    ) -> list[str]:
        """Confines a command to this checkout, the caches of package managers and `writable`."""
        if not sandbox.is_active(self.config):
            return []
        hidden = (*self.config.sandbox_hidden, str(records_folder(self.repo.root)))  # The board has a name there too.
        return sandbox.command_prefix(
            self.repo,
            replace(self.config, sandbox_hidden=hidden),
            writable=[self.path, *writable],
            protected=protected,
            caches=registry.download_caches(Path.home()),
            mentioned=mentioned,
        )

    def shell(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        scratch: Path | None = None,
        watch: Callable[[str], None] = lambda line: None,
    ) -> CommandRun:
        """Run a command line here, confined. It may also write to `scratch`. `watch` sees each line, kept or not."""
        variables = {**self.environment(), **(env or {})}
        lines: deque[str] = deque(maxlen=_KEPT_LINES)
        started = time.monotonic()

        def keep(line: str) -> None:
            watch(line[:4000])
            lines.append(line[:4000])

        ended = process.run(
            ["sh", "-c", command],
            cwd=self.path,
            env=variables,
            sandbox=self.sandbox_prefix(
                writable=[scratch] if scratch else [], mentioned=[command, *variables.values()]
            ),
            on_stdout=keep,
            interrupt=lambda: (
                "stop" if self.stop.is_set() else "time" if time.monotonic() - started > timeout else None
            ),
        )
        if ended.interrupted == "stop":
            raise Interrupted
        output = self.mask("\n".join(lines))
        return CommandRun(
            command, ended.code, round(time.monotonic() - started, 3), output, ended.interrupted == "time"
        )


@contextmanager
def waiting_for_lock(path: Path, stop: threading.Event | None) -> Iterator[None]:
    """Like `files.locked`, for a lock that may be held as long as a setup takes: `stop` ends the wait."""
    stop = stop or threading.Event()
    while True:
        with files.locked(path, wait=False) as free:
            if free:
                yield
                return
        if stop.wait(0.02):
            raise Interrupted


def discard(path: Path) -> None:
    files.remove(path)
    if path.exists():  # It has another user's files, as a container leaves them.
        path.rename(path.with_name(f"{path.name}~stuck-{os.urandom(4).hex()}"))
