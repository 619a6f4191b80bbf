"""Running git."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from liza.util.refusal import Refusal

MINIMUM = (2, 38)  # The first with `merge-tree --write-tree`.
# Without the last option, `ignore = all` in .gitmodules would hide a moved submodule from the gates and the reviewer.
DIFF_TREE = ("diff-tree", "-r", "--ignore-submodules=none")
_SETTINGS = ("GIT_SSL_", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")  # These only configure it.
_IN_UTF8 = ("-c", "i18n.commitEncoding=UTF-8", "-c", "i18n.logOutputEncoding=UTF-8")  # As we write and read it.
_LOCK_PATIENCE = 5.0
_LOCKED = re.compile(r"\.lock'?: File exists|could not lock")


class GitError(Refusal):
    def __init__(self, args: Sequence[str], folder: Path, stderr: str) -> None:
        super().__init__(
            f"`git {' '.join(args):.200}` failed in {folder}: {stderr.strip()[-1500:]}",
            remedy="correct what git reports and try again.",
            code="git",
        )
        self.complaint = stderr


def environment() -> dict[str, str]:
    """Ours, without the variables that would point git at another repository."""
    return {key: value for key, value in os.environ.items() if not key.startswith("GIT_") or key.startswith(_SETTINGS)}


class Git:
    def __init__(self, folder: Path, prefix: Sequence[str] = (), options: Sequence[str] = ()) -> None:
        self.folder = folder
        self._command = [*prefix, "git", "--no-optional-locks", *_IN_UTF8, *options]

    def __call__(self, *args: str, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
        return self.run(*args, stdin=stdin, env=env).stdout.rstrip("\n")

    def names(self, *args: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*args).stdout.split("\0")[:-1]

    def exact_names(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Like `names`, for paths that must be found on disk, even if they are not UTF-8 and so cannot be shown."""
        return os.fsdecode(self._run(args, (0,), "", env).stdout).split("\0")[:-1]

    def run(
        self, *args: str, ok: Collection[int] = (0,), stdin: str = "", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[str]":
        done = self._run(args, ok, stdin, env)
        return subprocess.CompletedProcess(done.args, done.returncode, _text(done.stdout), _text(done.stderr))

    def _run(
        self, args: Sequence[str], ok: Collection[int], stdin: str, env: Mapping[str, str] | None
    ) -> "subprocess.CompletedProcess[bytes]":
        give_up = time.monotonic() + _LOCK_PATIENCE
        while True:
            began = time.time()
            done = subprocess.run(
                [*self._command, *args],
                cwd=self.folder,
                env={**environment(), "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **(env or {})},
                input=stdin.encode(errors="surrogateescape"),
                capture_output=True,
                start_new_session=True,  # Ctrl-C must not cut a write short, and nothing may ask for a PIN.
            )
            if done.returncode in ok:
                return done
            complaint = _text(done.stderr)
            if done.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL):
                self._drop_locks(args, stdin, since=began)
            elif not _LOCKED.search(complaint):
                raise GitError(args, self.folder, complaint or _text(done.stdout))
            elif ours := re.search(r"'([^']*/refs/liza/[^']*\.lock)'", complaint):
                _drop_if_dead([Path(ours[1])])  # Nobody else writes there.
            if time.monotonic() > give_up:
                raise GitError(args, self.folder, complaint or "it was killed")
            time.sleep(0.1)

    def _drop_locks(self, args: Sequence[str], stdin: str, since: float) -> None:
        """After our own git was killed: the locks that it took, which would stop the user's git too."""
        if {"update-ref", "fetch", "checkout"} & set(args):
            git_dir = self.folder / self("rev-parse", "--git-common-dir")
            refs = [word.rpartition(":")[2] for word in (*args, *stdin.split()) if "refs/" in word]
            locks = [git_dir / f"{name}.lock" for name in (*refs, *(["packed-refs"] if refs else ["index", "HEAD"]))]
            _drop_if_dead([lock for lock in locks if (_made(lock) or 0) > since - 0.05])


def _text(output: bytes) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def _made(lock: Path) -> float | None:
    try:
        return lock.stat().st_mtime
    except OSError:
        return None


def _drop_if_dead(locks: Sequence[Path]) -> None:
    """A living git holds a lock for milliseconds."""
    before = {lock: _made(lock) for lock in locks}
    if any(before.values()):
        time.sleep(2)
    for lock, made in before.items():
        if made and _made(lock) == made:
            lock.unlink(missing_ok=True)


def require_git() -> None:
    try:
        said = Git(Path("/"))("--version")
    except FileNotFoundError:
        raise Refusal("Git is not installed.", remedy="install git 2.38 or later.", code="git") from None
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < MINIMUM:
        raise Refusal(f"Liza needs git 2.38 or later, and this is {said}.", remedy="upgrade git.", code="git")
