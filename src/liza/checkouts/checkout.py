"""One checkout, made ready to work in, and the commands run there."""

import hashlib
import os
import re
import shutil
import stat
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from liza.execution import environment, masking, process, sandbox
from liza.git.private import PrivateRepo
from liza.git.repo import Repo
from liza.languages import registry
from liza.languages.paths import is_manifest
from liza.languages.runners.registry import OWN_VARIABLES
from liza.model.config import Config
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

_BUILT = re.compile(r"(^|/)(dist|build|out|lib|bin|gen|generated)$|\.(so|node)$")
_KEPT_LINES = 20_000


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
        return self.output[-2000:].strip()


class _Prepared(Record, frozen=True):
    key: str = ""
    products: tuple[str, ...] = ()
    seal: str = ""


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
        return sandbox.command_prefix(
            self.repo,
            self.config,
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

    def prepare(self, setup: str | None, tracked: Mapping[str, str], *, fresh: bool) -> None:
        """Run the setup command unless it has run for these manifests. With `fresh`, all else untracked goes first."""
        manifests = {path: blob for path, blob in tracked.items() if setup and is_manifest(path)}
        key = hashlib.sha256(msgspec.json.encode([setup, manifests])).hexdigest() if setup else ""
        record = self.sibling_path("setup")
        prepared = msgspec.json.decode(record.read_bytes(), type=_Prepared) if record.exists() else _Prepared()
        if fresh and prepared.key and prepared.seal != self._fingerprint(prepared.products, tracked):
            prepared = _Prepared("tampered")
        if fresh:
            self.private.clean(keep=prepared.products if prepared.key == key else ())
            self.private.ignore(prepared.products if prepared.key == key else ())
        if self.config.copy_worktree_env_files:
            self._copy_env_files()
        if prepared.key == key:
            return
        record.unlink(missing_ok=True)
        if setup:
            before = self.private.untracked()
            run = self.shell(setup, timeout=self.config.post_worktree_cmd_timeout_seconds)
            products = sorted(self.private.untracked() - before)
            self.private.ignore(products)
            if not run.ok:
                raise SetupFailed(run)
            seal = self._fingerprint(products, tracked) if fresh else ""
            files.replace(record, msgspec.json.encode(_Prepared(key, tuple(products), seal)).decode())

    def _fingerprint(self, products: Sequence[str], tracked: Mapping[str, str]) -> str:
        """Changes when the next borrower needs setup again: someone wrote to what it made, or its build is stale."""
        seal = hashlib.sha256(msgspec.json.encode(tracked) if any(map(_BUILT.search, products)) else b"")
        paths = [str(self.path / name) for name in products if Path(name).name not in registry.BUILD_CACHES]
        while paths:
            with suppress(OSError):
                if stat.S_ISDIR((found := os.lstat(path := paths.pop())).st_mode):
                    paths += (f"{path}/{name}" for name in sorted(os.listdir(path)) if name not in registry.TOOL_CACHES)
                else:
                    seal.update(os.fsencode(f"{path} {found.st_size} {found.st_mtime_ns}"))
        return seal.hexdigest()

    def _copy_env_files(self) -> None:
        names = "".join(f"{path.name}\0" for path in masking.env_files(self.repo.root))
        ignored = self.repo.git.run("check-ignore", "-z", "--stdin", stdin=names, ok=(0, 1)).stdout.split("\0")[:-1]
        for name in ignored:
            (self.path / name).unlink(missing_ok=True)  # It may be a link that an agent left.
            shutil.copy(self.repo.root / name, self.path / name)
        self.private.ignore(ignored)
