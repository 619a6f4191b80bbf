"""The checkouts that are lent to reviews and gates, and used again."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from liza.checkouts.checkout import Checkout, discard, waiting_for_lock
from liza.checkouts.preparation import Preparation, Setup
from liza.checkouts.store import EnvironmentStore
from liza.git.command import GitError
from liza.git.repo import Repo
from liza.model.config import Config
from liza.util import files
from liza.util.refusal import Refusal

GATE = "gate"  # No agent ever works in one of these, so only they fill the store.
REVIEW = "review"
READING = "reading"  # For the roles that only read and write documents.
_UNUSED_FOR = 7 * 24 * 3600  # Then a checkout is removed, by a run in any project: its own may be gone.


class EnvironmentChanged(Refusal):
    """The result of a check is void. A second try gets an environment that shares no file."""

    def __init__(self) -> None:
        super().__init__(
            "Something wrote to the installed packages while a check was using them.", remedy="run the check again."
        )


class Pool:
    def __init__(self, repo: Repo, folder: Path, store: EnvironmentStore, tags: Callable[[], dict[str, str]]) -> None:
        self._repo, self.folder, self._store, self._tags = repo, folder, store, tags

    def shrink(self) -> None:
        """Keep one checkout for each purpose, and those in use. Remove what any project has left unused for long."""
        for lock in self.folder.parents[1].glob(f"*/{self.folder.name}/*~lock"):
            is_spare = lock.parent == self.folder and not lock.name.endswith("-1~lock")
            with suppress(OSError):
                if is_spare or time.time() - lock.stat().st_mtime > _UNUSED_FOR:
                    _remove_if_free(lock)
        for folder in self.folder.parents[1].glob(f"*/{self._store.folder.name}"):
            with suppress(OSError):
                EnvironmentStore(folder).remove_unused(_UNUSED_FOR)

    @contextmanager
    def borrow(
        self, purpose: str, commit: str, config: Config, setup: Setup, stop: threading.Event | None
    ) -> Iterator[Checkout]:
        if self._ahead_lock(purpose).exists():
            with waiting_for_lock(self._ahead_lock(purpose), stop):
                pass  # That checkout will be ready sooner than a new one.
        with self._lend(purpose, commit, config, setup, stop) as checkout:
            yield checkout

    def prepare_ahead(self, purpose: str, commit: str, config: Config, setup: Setup, stop: threading.Event) -> None:
        with waiting_for_lock(self._ahead_lock(purpose), stop), self._lend(purpose, commit, config, setup, stop):
            pass

    def _ahead_lock(self, purpose: str) -> Path:
        return self.folder / f"{purpose}~ahead"

    @contextmanager
    def _lend(
        self, purpose: str, commit: str, config: Config, setup: Setup, stop: threading.Event | None
    ) -> Iterator[Checkout]:
        with self._first_free(purpose) as path:
            checkout = Checkout(self._repo, path, config, stop)
            preparation = Preparation(checkout, setup, self._store)
            # Submodules have repositories of their own, which a reset would not reach.
            has_submodules = (checkout.private.git_dir / "modules").exists()
            try:
                self._reset(checkout, commit, anew=has_submodules)
                preparation.for_loan(may_fill_store=purpose == GATE)
            except GitError:  # The last borrower may have left something that git cannot remove.
                self._reset(checkout, commit, anew=True)
                preparation.for_loan(may_fill_store=purpose == GATE)
            yield checkout
            if purpose == GATE and not preparation.shared_files_are_unchanged():
                raise EnvironmentChanged

    @contextmanager
    def _first_free(self, purpose: str) -> Iterator[Path]:
        for number in count(1):
            with files.locked(self.folder / f"{purpose}-{number}~lock", wait=False) as free:
                if free:
                    (self.folder / f"{purpose}-{number}~lock").touch()  # When it was last used.
                    yield self.folder / f"{purpose}-{number}"
                    return

    def _reset(self, checkout: Checkout, commit: str, *, anew: bool) -> None:
        # Only the index is kept, and only as we last wrote it: it spares git from rewriting every file.
        git_dir, saved_index = checkout.private.git_dir, checkout.sibling_path("index")
        if anew:
            erase(checkout)
        discard(git_dir)
        checkout.private.create_git_dir(commit, self._tags())
        with suppress(FileNotFoundError):
            saved_index.replace(git_dir / "index")
        checkout.private.check_out(commit)
        shutil.copy2(git_dir / "index", checkout.sibling_path("index-new"))
        checkout.sibling_path("index-new").replace(saved_index)


def erase(checkout: Checkout) -> None:
    """Leave nothing of a borrowed checkout, not even ignored files. Its next borrower gets a new one."""
    for path in (checkout.sibling_path("setup"), checkout.sibling_path("index"), checkout.path):
        discard(path)


def _remove_if_free(lock: Path) -> None:
    """The lock stays, or two borrowers could each hold one of that name."""
    name = lock.name.removesuffix("~lock")
    with files.locked(lock, wait=False) as free:
        if free:
            for path in (*lock.parent.glob(f"{name}~*"), lock.with_name(name)):
                if path != lock:
                    files.remove(path)
