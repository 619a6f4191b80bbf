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
from liza.checkouts import location
from liza.execution import sandbox
from liza.git.repo import Repo
from liza.hooks import documents
from liza.model.config import Config
from liza.util.refusal import Refusal

_CACHE_VARIABLE = "XDG_CACHE_HOME"


def attempts_folder() -> Path:
    """It is hidden whole. The sandbox then opens only the repository that a command belongs to."""
    return Path.home().resolve() / ".liza" / "eval"


def places(repo: Repo) -> list[Path]:
    """The folders to hide. Checkouts are hidden for all projects, since any may be a copy of this one."""
    workers = documents.home() / "workers"
    found = [*_copies(repo), location.all_checkouts(), workers, attempts_folder(), *_user_caches()]
    return list(dict.fromkeys(path.resolve() for path in found))


def _copies(repo: Repo, seen: frozenset[Path] = frozenset()) -> list[Path]:
    """The repository with all its worktrees, and likewise those on this disk that it borrows or fetches from."""
    git_dir = repo.git_dir.resolve()
    if git_dir in seen:
        return []
    worktrees = _values_after("worktree ", repo.git.names("worktree", "list", "--porcelain", "-z"))
    found = [repo.root, git_dir, *map(Path, worktrees)]
    for source in (*_remotes_as_paths(repo), *_alternates(repo)):
        is_repository = os.path.exists(source / "HEAD") or os.path.exists(source / ".git")
        if is_repository:
            found += _copies(Repo(source), seen | {git_dir})
        elif os.path.isfile(source):  # A bundle.
            found.append(source)
    return found


def _remotes_as_paths(repo: Repo) -> list[Path]:
    """A remote on another machine gives a path that does not exist."""
    urls = [url for key, url in repo.settings.items() if key.startswith("remote.") and key.endswith("url")]
    return [repo.root / Path(url.removeprefix("file://")).expanduser() for url in urls if url]


def _alternates(repo: Repo) -> list[Path]:
    """The git folders whose objects it borrows."""
    counts = repo.git("-c", "core.quotePath=false", "count-objects", "-v").splitlines()
    return [Path(objects).parent for objects in _values_after("alternate: ", counts)]


def _values_after(label: str, lines: Iterable[str]) -> list[str]:
    return [line.removeprefix(label) for line in lines if line.startswith(label)]


def _user_caches() -> list[Path]:
    """Compilers and installers keep what they built there."""
    folders = [Path.home() / ".cache"]
    if os.environ.get(_CACHE_VARIABLE):
        folders.append(Path(os.environ[_CACHE_VARIABLE]))
    return folders


def conversations(config: Config, in_use: Provider) -> list[Path]:
    """The CLIs' stored conversations. The commit or the other side's answer may have been written in one."""
    found = [path for provider in catalog.known().values() for path in provider.conversation_paths()]
    chosen_sandbox = sandbox.in_force(config)
    if chosen_sandbox and chosen_sandbox.protects_inside_writable:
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
    moved = {_CACHE_VARIABLE: str(folder)}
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
