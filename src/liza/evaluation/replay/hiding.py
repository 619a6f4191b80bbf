"""The places on this machine that could hold a case's answer, and keeping them from agents."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from liza.agents.providers import catalog
from liza.agents.providers.base import Provider
from liza.agents.providers.program import Program
from liza.execution import sandbox
from liza.git.repo import Repo
from liza.model.config import Config
from liza.util.refusal import Refusal

_CACHE = "XDG_CACHE_HOME"


def attempts_folder() -> Path:
    """It is hidden whole. The sandbox then opens only the repository that a command belongs to."""
    return Path.home().resolve() / ".liza" / "eval"


def places(repo: Repo) -> list[Path]:
    """The clone holds the stored cases and results too. Checkouts are hidden for all projects: any may be a copy."""
    ours = attempts_folder().parent
    found = [*_copies(repo), ours / "checkouts", ours / "workers", attempts_folder(), *_user_caches()]
    return list(dict.fromkeys(path.resolve() for path in found))


def _copies(repo: Repo, seen: frozenset[Path] = frozenset()) -> list[Path]:
    """The repository with all its worktrees, and likewise those on this disk that it borrows or fetches from."""
    git_dir = repo.git_dir.resolve()
    if git_dir in seen:
        return []
    worktrees = repo.git.names("worktree", "list", "--porcelain", "-z")
    found = [repo.root, git_dir]
    found += [Path(line.removeprefix("worktree ")) for line in worktrees if line.startswith("worktree ")]
    urls = [url for key, url in repo.settings.items() if key.startswith("remote.") and key.endswith("url")]
    sources = [repo.root / Path(url.removeprefix("file://")).expanduser() for url in urls if url]
    alternates = repo.git("-c", "core.quotePath=false", "count-objects", "-v").splitlines()
    sources += [Path(line.removeprefix("alternate: ")).parent for line in alternates if line.startswith("alternate: ")]
    for source in sources:
        if os.path.exists(source / "HEAD") or os.path.exists(source / ".git"):
            found += _copies(Repo(source), seen | {git_dir})
        elif os.path.isfile(source):  # A bundle.
            found.append(source)
    return found


def _user_caches() -> list[Path]:
    """Compilers and installers keep what they built there."""
    moved = os.environ.get(_CACHE)
    return [Path.home() / ".cache", *([Path(moved)] if moved else [])]


def conversations(config: Config, in_use: Provider) -> list[Path]:
    """The commit may have been written in one of these, and so may the other side's answer."""
    found = [path for provider in catalog.known().values() for path in provider.conversation_paths()]
    confining = sandbox.in_force(config)
    if confining and confining.protects_inside_writable:
        return found
    return [path for path in found if not _is_inside(path, in_use.state_paths())]


def require_usable(hidden: Iterable[Path], provider: Provider) -> None:
    """Nothing that a turn needs may be hidden from it."""
    needed = {
        Path.home(): "Your home folder",
        Path(sys.prefix): "Liza's Python",
        Path(__file__): "Liza",
        Path(shutil.which(provider.executable) or "/"): "The CLI",
    }
    if isinstance(provider, Program):
        needed |= {Path(word): "A file of the CLI" for word in provider.argv if os.path.isabs(word)}
    for folder in hidden:
        for path, what in needed.items():
            if _is_inside(path, [folder]):
                raise Refusal(
                    f"{what} ({path}) is inside {folder}, which holds the answers and is hidden from agents.",
                    remedy="install it elsewhere, or evaluate in a clone that is elsewhere and has no local remote.",
                    code="sandbox",
                )


@contextmanager
def own_cache(folder: Path) -> Iterator[None]:
    """While this lasts, commands get this folder in place of the user's cache and CLIs' databases, which are hidden."""
    moved = {_CACHE: str(folder)}
    for provider in catalog.known().values():
        moved |= provider.conversation_variables(folder)
    for cache in _user_caches():
        for name, value in os.environ.items():
            if "CACHE" in name.upper() and Path(value).is_relative_to(cache):
                moved[name] = str(folder / Path(value).relative_to(cache))
    before = {name: os.environ.get(name) for name in moved}
    os.environ.update(moved)
    try:
        yield
    finally:
        for name, old in before.items():
            if old is None:
                del os.environ[name]
            else:
                os.environ[name] = old


def _is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)
