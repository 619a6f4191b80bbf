"""One checkout, and the commands run there."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from liza.execution import environment, masking, mise, process, sandbox, services
from liza.execution.sandboxes import policy
from liza.git.goal_paths import records_folder
from liza.git.private import PrivateRepo
from liza.git.repo import Repo
from liza.languages import registry
from liza.languages.runners.registry import OWN_VARIABLES
from liza.model.config import Config
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

_KEPT_LINES = 20_000
_TAIL = 2000  # Characters.
_LONG_LINE = 300
# Setup is what downloads, so it keeps the network. It runs without services, which it may have to install.
Purpose = Literal["setup", "check", "turn"]


class Interrupted(Exception):
    """Whoever wanted this work no longer does."""


class SetupFailed(Refusal):
    def __init__(self, run: "CommandRun", liza: str) -> None:
        super().__init__(
            f"The setup command `{run.command}` {run.ending}:\n{run.tail}",
            remedy=f"fix it, or name another: {liza} config set post_worktree_cmd 'COMMAND'",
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
        self.sandbox = sandbox.in_force(config)
        self.private = PrivateRepo(repo, path, lambda: self._git_prefix, registry.TOOL_FILES)

    @cached_property
    def _git_prefix(self) -> Sequence[str]:
        """Made only when needed: it is slow to make, and most borrowed checkouts never run git in the sandbox."""
        if not self.sandbox:
            return []
        return self.sandbox.prefix(policy.build(self.repo, self.config, writable=[self.path]))

    @cached_property
    def mask(self) -> masking.Mask:
        return masking.Mask(self.repo.root)

    def sibling_path(self, suffix: str) -> Path:
        """A file about this checkout that those who work in it cannot write."""
        return self.path.with_name(f"{self.path.name}~{suffix}")

    def environment(self) -> dict[str, str]:
        """For any command here, an agent's too: what setup made comes first on PATH."""
        # If Liza itself was started from a test, a check must not take itself for part of that test.
        denied = {*OWN_VARIABLES, *self.config.agent_env_deny, *policy.forge_tokens(self.config)}
        env = environment.inherited(denied)
        registry.activate(self.path, env)
        mise.extend_trust(self.repo.root, self.path, env)
        return env

    @contextmanager
    def confined(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        purpose: Purpose,
        *,
        writable: Iterable[Path] = (),
        protected: Iterable[Path] = (),
    ) -> Iterator[process.Command]:
        """The command as it is to be run, with its services. It can write this checkout, caches and `writable`."""
        with ExitStack() as folders:
            writable = [self.path, *writable]
            if self.config.services and purpose != "setup":
                of_services = folders.enter_context(files.scratch_folder())
                writable.append(of_services)
                argv = services.around(argv, self.config.services, of_services, in_turn=purpose == "turn")
            if not self.sandbox:
                yield process.Command(argv, self.path, env)
                return
            temporary = None
            if not self.sandbox.has_own_tmp:
                temporary = folders.enter_context(files.scratch_folder())
                writable.append(temporary)
            if purpose != "turn":
                env = environment.in_sandbox(env)
            hidden = (*self.config.sandbox_hidden, str(records_folder(self.repo.root)))  # The board is there too.
            paths = policy.build(
                self.repo,
                replace(self.config, sandbox_hidden=hidden),
                writable=writable,
                protected=protected,
                caches=registry.download_caches(Path.home()),
                argv=argv,
                env=env,
            )
            network = self.config.check_network or purpose != "check"
            rules = replace(paths, temporary=temporary, network=network, is_turn=purpose == "turn")
            confined = [*self.sandbox.prefix(rules), *argv]
            yield process.Command(confined, self.path, env, needs_keeper=not self.sandbox.ends_descendants)

    def shell(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        scratch: Path | None = None,
        watch: Callable[[str], None] = lambda line: None,
        purpose: Purpose = "check",
    ) -> CommandRun:
        """Run a command line here, confined. It may also write to `scratch`. `watch` sees each line, kept or not."""
        variables = {**self.environment(), **(env or {})}
        lines: deque[str] = deque(maxlen=_KEPT_LINES)
        started = time.monotonic()

        def keep(line: str) -> None:
            watch(line[:4000])
            lines.append(line[:4000])

        def reason_to_end() -> str | None:
            if self.stop.is_set():
                return "stop"
            return "time" if time.monotonic() - started > timeout else None

        writable = [scratch] if scratch else []
        with self.confined(["sh", "-c", command], variables, purpose, writable=writable) as confined:
            ended = process.run(confined, on_stdout=keep, interrupt=reason_to_end)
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
