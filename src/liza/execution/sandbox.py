"""Confining turns and gates with bubblewrap."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal

from liza.git.repo import Repo
from liza.model.config import Config
from liza.util.refusal import Refusal

_BASE = (
    "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-pid --die-with-parent --new-session --cap-drop ALL"
)
_CREDENTIALS = (
    ".ssh .gnupg .kube .netrc .git-credentials .config/git/credentials .docker/config.json .config/hub .pypirc"
    " .cargo/credentials.toml .terraform.d/credentials.tfrc.json .password-store .local/share/keyrings"
    " .config/temporalio .cache/git/credential"
)
_CREDENTIAL_PATHS = ("TEMPORAL_TLS_CLIENT_KEY_PATH", "TEMPORAL_CONFIG_FILE")
# A service's folder, its variables, and the variables with which a provider is told to log in through it.
_SERVICES = (
    (".aws", r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)", ("CLAUDE_CODE_USE_BEDROCK",)),
    (".config/gcloud", "GOOGLE_APPLICATION_CREDENTIALS", ("CLAUDE_CODE_USE_VERTEX", "GOOGLE_GENAI_USE_VERTEXAI")),
    (".azure", "(AZURE|ARM)_CLIENT_SECRET", ("CLAUDE_CODE_USE_FOUNDRY",)),
    (".config/gh", "(GH|GITHUB)_(ENTERPRISE_)?TOKEN", ()),
    (".config/glab-cli", "(GITLAB|GL)_TOKEN", ()),
)
Access = Literal["read", "write", "none"]


@cache
def available() -> bool:
    program = shutil.which("bwrap")
    return bool(program and not subprocess.run([program, *_BASE.split(), "true"], capture_output=True).returncode)


def is_active(config: Config) -> bool:
    if config.sandbox == "required" and not available():
        raise Refusal(
            "The sandbox is required, and bubblewrap does not work on this machine.",
            remedy="install bubblewrap and allow user namespaces, or set sandbox to auto.",
            code="sandbox",
        )
    return config.sandbox != "off" and available()


def command_prefix(
    repo: Repo,
    config: Config,
    *,
    writable: Iterable[Path],
    protected: Iterable[Path] = (),
    caches: Iterable[Path] = (),
    mentioned: Iterable[str] = (),
) -> list[str]:
    """What to put before a command to confine it; nothing where the sandbox is off.

    `mentioned` is text that may name paths the command needs, which the private /tmp would otherwise hide.
    """
    if not is_active(config):
        return []
    home = Path.home()
    granted = [repo.root / Path(path).expanduser() for path in config.sandbox_writable]
    closed = [
        (home / folder, variables)
        for folder, variables, logins in _SERVICES
        if home / folder not in granted and not any(map(os.environ.get, logins))
    ]
    opened = [*granted, *writable]
    ours = [repo.root, repo.git_dir, home / ".liza"]
    needed = [*ours, Path(__file__), Path(sys.prefix), Path(sys.executable), Path(sys.base_prefix)]
    layers: list[tuple[Access, Iterable[Path]]] = [
        ("read", _under_tmp(needed, mentioned)),
        ("write", [*_user_caches(home), *caches]),
        ("read", ours),
        ("none", [*_credentials(home), *(folder for folder, _ in closed)]),
        ("write", opened),
        ("read", protected),
        ("none", [repo.root / Path(path).expanduser() for path in (".liza", *config.hidden_paths)]),
    ]
    # Most of these do not exist, and resolving is slow. A checkout is made only after its prefix.
    access = {
        path.resolve(): kind for kind, paths in layers for path in paths if path in opened or os.path.exists(path)
    }
    argv = [shutil.which("bwrap") or "bwrap", *_BASE.split(), *_mounts(access), "--setenv", "TMPDIR", "/tmp"]
    withheld = filter(re.compile("|".join(variables for _, variables in closed)).fullmatch, os.environ)
    return [*argv, *(word for name in withheld for word in ("--unsetenv", name)), "--"]


def _mounts(access: dict[Path, Access]) -> list[str]:
    """Outer paths first, so that the rule for the nearest one holds: a repository inside a cache stays read-only."""
    mounts, seals = [], []
    for path in sorted(access):
        if access[path] != "none":
            mounts += ["--bind-try" if access[path] == "write" else "--ro-bind-try", str(path), str(path)]
        elif path.is_dir():
            mounts += ["--tmpfs", str(path)]
            seals += ["--remount-ro", str(path)]
        elif os.path.exists(path):
            mounts += ["--ro-bind", os.devnull, str(path)]
    return mounts + seals


def _user_caches(home: Path) -> list[Path]:
    """A tool cannot make this folder from inside."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return [folder, home / ".cache"]


def _credentials(home: Path) -> list[Path]:
    """The user's runtime folder has the sockets of the keyring and of key agents."""
    agent = os.environ.get("SSH_AUTH_SOCK", "")
    sockets = [
        f"/run/user/{os.getuid()}",
        *([agent] if agent and not agent.startswith(("/tmp/", "/run/user/")) else []),
    ]
    named = [os.environ[name] for name in _CREDENTIAL_PATHS if os.environ.get(name)]
    named += [f"{folder}/temporalio" for folder in [os.environ.get("XDG_CONFIG_HOME")] if folder]
    return [*(home / name for name in _CREDENTIALS.split()), *map(Path, [*sockets, *named])]


def _under_tmp(paths: Iterable[Path], texts: Iterable[str]) -> set[Path]:
    """The entries of /tmp that hold these paths, or that these texts name. A name may or may not end at a space."""
    patterns = (r"(?<![\w.])/tmp/[^/:\s'\"]+", r"(?<![\w.])/tmp/[^/:'\"\n]{1,200}(?=/)")
    named = {Path(path) for text in texts if "/tmp/" in text for form in patterns for path in re.findall(form, text)}
    every = {form for path in (*paths, *named) for form in (path, path.resolve())}
    return {Path(*path.parts[:3]) for path in every if str(path).startswith("/tmp/") and ".." not in path.parts}


@contextmanager
def placeholder_settings(settings: Iterable[Path]) -> Iterator[None]:
    """Stand blanks where a provider's settings do not exist yet, since only what exists can be made read-only.

    Removing one would lift its protection in other sandboxes too, so the last turn to end clears them all away.
    """
    record = Path.home() / ".liza" / "blank-settings"
    record.parent.mkdir(exist_ok=True)
    with record.open("a+", buffering=1, encoding="utf-8") as blanks:
        fcntl.flock(blanks, fcntl.LOCK_SH)
        for path in settings:
            if path.parent.is_dir() and not os.path.lexists(path):
                blanks.write(f"{path}\n")
                path.write_text(_blank(path)) if path.suffix else path.mkdir(exist_ok=True)
        try:
            yield
        finally:
            with suppress(BlockingIOError):
                fcntl.flock(blanks, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in map(Path, record.read_text(encoding="utf-8").splitlines()):
                    with suppress(OSError, ValueError):  # The user has filled it meanwhile.
                        if not path.suffix:
                            path.rmdir()
                        elif not path.is_symlink() and path.read_text() == _blank(path):
                            path.unlink()
                blanks.truncate(0)


def _blank(path: Path) -> str:
    return "{}\n" if path.suffix.startswith(".json") else ""
