"""A project on this machine: its tasks' worktrees, and the checkouts lent to reviews and gates.

They live outside the project, where its installed packages, test settings and test runners cannot reach them.
"""

import hashlib
import os
import shutil
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from liza.checkouts.checkout import Checkout
from liza.git.command import GitError
from liza.git.repo import Repo, work_ref
from liza.languages import detection
from liza.languages.detection import Commands
from liza.languages.project import Project
from liza.model.config import Config
from liza.util import files


class CheckoutManager:
    def __init__(self, repo: Repo, namespace: str = "tasks") -> None:
        """Worktrees in one `namespace` are unknown to a manager of another, whatever their names."""
        self.repo, self._namespace = repo, namespace
        self.state = repo.root / ".liza"
        self.links = repo.root / ".worktrees"
        digest = hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:10]
        self.folder = Path.home().resolve() / ".liza" / "checkouts" / f"{repo.root.name}-{digest}"
        # These take only full commit ids, whose answers never change.
        self.files = lru_cache(maxsize=16)(repo.files)
        self.tree = lru_cache(maxsize=256)(repo.tree)
        self._detected = lru_cache(maxsize=256)(self._detect)
        self._read = lru_cache(maxsize=64)(repo.read)

    @cached_property
    def _tags(self) -> dict[str, str]:
        return self.repo.refs("refs/tags")

    def commands(self, config: Config, base: str, commit: str | None = None) -> Commands:
        """The setup and test commands: as configured, else detected.

        The base decides how to test, where it can. Setup follows the candidate, which may need a new dependency.
        """
        setup, test = config.post_worktree_cmd, config.test_cmd
        if setup and test:
            return Commands(setup, test)
        of_base = self._detected(base, bool(test), config.rejected_guesses)
        of_commit = self._detected(commit or base, bool(test), config.rejected_guesses)
        if not test and of_base.test and of_base.folders != of_commit.folders:
            setup = setup or of_base.setup  # The candidate's would install where the base's tests do not look.
        setup = setup or of_commit.setup or of_base.setup
        if test:
            return Commands(setup, test)
        return replace(of_base if of_base.test else of_commit, setup=setup)

    def project(self, commit: str) -> Project:
        return Project(self.files(commit), lambda path: self._read(commit, path) or "")

    def _detect(self, commit: str, test_given: bool, rejected: tuple[str, ...]) -> Commands:
        return detection.detect(self.project(commit), test_given=test_given, rejected=rejected)

    def worktree_path(self, name: str) -> Path:
        return self.folder / self._namespace / name

    def work_ref(self, name: str) -> str:
        return work_ref(name, self._namespace)

    def checkout(self, name: str, config: Config) -> Checkout:
        """A worktree as it is, which may not exist."""
        return Checkout(self.repo, self.worktree_path(name), config)

    def worktrees(self) -> list[str]:
        paths = self.folder.glob(f"{self._namespace}/*")
        return sorted(path.name for path in paths if path.is_dir() and "~" not in path.name)

    def worktree(
        self,
        name: str,
        config: Config,
        *,
        tip: str,
        catch_up: bool = False,
        branch: str | None = None,
        stop: threading.Event | None = None,
    ) -> Checkout:
        """A task's own worktree: the one it has, or a new one from its saved work, or from the integration tip."""
        checkout = Checkout(self.repo, self.worktree_path(name), config, stop)
        if checkout.path.exists():
            checkout.private.drop_locks()
            checkout.private.set_branch(config.integration_branch, tip)
        else:
            self._create(checkout, self.repo.resolve(self.work_ref(name)) or tip, branch or f"task/{name}", tip)
        self.links.mkdir(exist_ok=True)
        link = self.links / name
        link_parents = link.readlink().parents if link.is_symlink() else ()
        if (
            self.folder.parent in link_parents and self.folder not in link_parents
        ):  # From before the project was moved or copied.
            link.unlink()
        if not os.path.lexists(link):
            link.symlink_to(checkout.path)
        if catch_up:
            checkout.private.start_merge(tip, config.integration_branch)
        return checkout

    def prepare_worktree(self, checkout: Checkout, tip: str) -> None:
        known = self.repo.resolve(self.work_ref(checkout.path.name)) or tip
        checkout.prepare(self.commands(checkout.config, tip, known).setup, self.files(known), fresh=False)

    def _create(self, checkout: Checkout, commit: str, branch: str, tip: str) -> None:
        # Built under another name, so that a kill never leaves half a worktree to be adopted.
        draft = checkout.sibling_path("new")
        _remove(draft)
        checkout.sibling_path("setup").unlink(missing_ok=True)
        draft.mkdir(parents=True)
        private = Checkout(self.repo, draft, checkout.config).private
        private.create_git_dir(f"ref: refs/heads/{branch}", self._tags)
        private.check_out(commit, branch)
        private.set_branch(checkout.config.integration_branch, tip)
        draft.rename(checkout.path)

    def _saving(self, name: str) -> AbstractContextManager[bool]:
        """A few locks shared by all names: worktrees are cleared side by side, and leave no lock behind each."""
        return files.locked(self.folder / f"retire-{zlib.crc32(name.encode()) % 16}.lock")

    def save(self, name: str, config: Config, *, merged: str) -> str | None:
        """Like `remove_worktree`, but the worktree stays. Work that has not changed is saved only once."""
        saved, checkout = _salvage_ref(name), self.checkout(name, config)
        with self._saving(name):
            if not checkout.path.exists():
                return None
            checkout.private.drop_locks()
            if not checkout.private.salvage(saved, unless_in=merged):
                return None
            listed = self.repo.git("for-each-ref", "--format=%(refname) %(tree) %(parent)", saved.rpartition("/")[0])
            contents = dict(line.split(" ", 1) for line in listed.splitlines())
            same = next((ref for ref in contents if ref != saved and contents[ref] == contents[saved]), None)
            if same:
                self.repo.git("update-ref", "-d", saved)
        return same or saved

    def remove_worktree(self, name: str, config: Config, *, merged: str | None = None) -> str | None:
        """Remove a worktree, and return the ref that now holds whatever of it `merged` does not contain.

        If saving fails, this raises and nothing is removed.
        """
        saved, checkout, work = _salvage_ref(name), self.checkout(name, config), self.work_ref(name)
        with self._saving(name):
            kept = False
            if checkout.path.exists():
                checkout.private.drop_locks()
                kept = checkout.private.salvage(saved, unless_in=merged)
                _remove(checkout.sibling_path("old"))
                checkout.path.rename(checkout.sibling_path("old"))
            elif (commit := self.repo.resolve(work)) and not (merged and self.repo.contains(merged, commit)):
                self.repo.git("update-ref", saved, commit)
                kept = True
            self.repo.git("update-ref", "-d", work)
            _remove(checkout.sibling_path("old"))
            checkout.sibling_path("setup").unlink(missing_ok=True)
            if (self.links / name).is_symlink() and (self.links / name).readlink() == checkout.path:
                (self.links / name).unlink()
        return saved if kept else None

    @contextmanager
    def borrow(
        self, purpose: str, commit: str, config: Config, *, setup: str | None, stop: threading.Event | None = None
    ) -> Iterator[Checkout]:
        """A prepared checkout of a commit, with nothing in it from whoever had it last. Purposes never share one."""
        for number in count(1):
            path = self.folder / "pool" / f"{purpose}-{number}"
            with files.locked(path.with_name(f"{path.name}~lock"), wait=False) as free:
                if free:
                    checkout = Checkout(self.repo, path, config, stop)
                    try:
                        # Submodules have repositories of their own, which a reset would not reach.
                        self._reset(checkout, commit, setup, anew=(checkout.private.git_dir / "modules").exists())
                    except GitError:  # The last borrower may have left something that git cannot remove.
                        self._reset(checkout, commit, setup, anew=True)
                    yield checkout
                    return

    def _reset(self, checkout: Checkout, commit: str, setup: str | None, *, anew: bool) -> None:
        # Only the index is kept, and only as we last wrote it: it spares git from rewriting every file.
        git_dir, saved_index = checkout.private.git_dir, checkout.sibling_path("index")
        if anew:
            for path in (checkout.path, saved_index, checkout.sibling_path("setup")):
                _remove(path)
        _remove(git_dir)
        checkout.private.create_git_dir(commit, self._tags)
        with suppress(FileNotFoundError):
            saved_index.replace(git_dir / "index")
        checkout.private.check_out(commit)
        shutil.copy2(git_dir / "index", checkout.sibling_path("index-new"))
        checkout.sibling_path("index-new").replace(saved_index)
        checkout.prepare(setup, self.files(commit), fresh=True)


def _salvage_ref(name: str) -> str:
    return f"refs/liza/salvage/{name}/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def _remove(path: Path) -> None:
    files.remove(path)
    if path.exists():  # It has another user's files, as a container leaves them.
        path.rename(path.with_name(f"{path.name}~stuck-{os.urandom(4).hex()}"))
