"""A project on this machine: its tasks' worktrees, and the checkouts lent to reviews and gates.

They live outside the project, where its installed packages, test settings and test runners cannot reach them.
"""

import os
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec.structs import replace

from liza.checkouts import location
from liza.checkouts.checkout import Checkout, Interrupted, discard
from liza.checkouts.pool import REVIEW, Pool
from liza.checkouts.preparation import Preparation, Setup, only_installs
from liza.checkouts.store import EnvironmentStore
from liza.git.repo import Repo
from liza.git.snapshots import Snapshots
from liza.languages import detection, registry
from liza.languages.detection import Commands
from liza.languages.project import Project
from liza.model.config import Config
from liza.util import files

CACHES = sorted(registry.TOOL_CACHES | registry.BUILD_CACHES)


class CheckoutManager:
    def __init__(self, repo: Repo, namespace: str = "tasks") -> None:
        """Worktrees in one `namespace` are unknown to a manager of another, whatever their names."""
        self.repo, self._namespace = repo, namespace
        self.state, self.links = repo.paths.state, repo.paths.links
        self.folder = location.find(repo)
        self._worktrees = self.folder / (repo.paths.checkouts_folder if namespace == "tasks" else namespace)
        self.store = EnvironmentStore(self.folder / "environments")
        self.pool = Pool(repo, self.folder / "pool", self.store, lambda: self._tags)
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
        if not test and of_base.test and not of_base.folders <= of_commit.folders:
            setup = setup or of_base.setup  # The candidate's would install where the base's tests do not look.
        setup = setup or of_commit.setup or of_base.setup
        if test:
            return Commands(setup, test)
        return replace(of_base if of_base.test else of_commit, setup=setup)

    def project(self, commit: str) -> Project:
        return Project(self.files(commit), lambda path: self._read(commit, path) or "")

    def _detect(self, commit: str, test_given: bool, rejected: tuple[str, ...]) -> Commands:
        return detection.detect(self.project(commit), test_given=test_given, rejected=rejected)

    def _setup(self, command: str | None, commit: str, config: Config, *, optional: bool = False) -> Setup:
        shareable = True
        if command and command == config.post_worktree_cmd:
            detected = self._detected(commit, bool(config.test_cmd), config.rejected_guesses)
            shareable = only_installs(command, detected.setup)
        return Setup(command, self.files(commit), shareable, optional)

    def may_be_shared_soon(self, config: Config, commit: str) -> bool:
        """Whether the first gate to set this commit up may have an environment for the other checkouts."""
        setup = self._setup(self.commands(config, commit).setup, commit, config)
        return setup.only_installs and not self.store.is_decided(setup.key)

    def is_known_not_to_share(self, config: Config, tip: str, commit: str) -> bool:
        """Whether each checkout of this commit has to run a setup of its own."""
        setup = self._setup(self.commands(config, tip, commit).setup, commit, config)
        return bool(setup.command) and (not setup.only_installs or self.store.is_declined(setup.key))

    def worktree_path(self, name: str) -> Path:
        return self._worktrees / name

    def work_ref(self, name: str) -> str:
        return f"{self.repo.paths.refs}/{self._namespace}/{name}"

    def checkout(self, name: str, config: Config) -> Checkout:
        """A worktree as it is, which may not exist."""
        return Checkout(self.repo, self.worktree_path(name), config)

    def worktrees(self) -> list[str]:
        paths = self._worktrees.glob("*")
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
        with self._not_being_prepared(checkout):
            self._discard_if_made_ahead(checkout, unless_for=self._made_for(config, tip))
            existed = checkout.path.exists()
            if not existed:
                self._create(checkout, self.repo.resolve(self.work_ref(name)) or tip, branch or f"task/{name}", tip)
        if existed:
            checkout.private.drop_locks()
            checkout.private.set_branch(config.integration_branch, tip)
        self._link(checkout)
        if catch_up:
            checkout.private.start_merge(tip, config.integration_branch)
        return checkout

    def _link(self, checkout: Checkout) -> None:
        location.remember(self.repo.root, self.folder)
        files.make_folder(self.links)
        link = self.links / checkout.path.name
        link_parents = link.readlink().parents if link.is_symlink() else ()
        project_was_copied = self.folder.parent in link_parents and self.folder not in link_parents
        if project_was_copied:
            link.unlink()
        if not os.path.lexists(link):
            link.symlink_to(checkout.path)

    def prepare_worktree(self, checkout: Checkout, tip: str, *, optional: bool = False) -> None:
        """If setup is `optional`, the worktree gets an environment only from the store."""
        known = self.repo.resolve(self.work_ref(checkout.path.name)) or tip
        command = self.commands(checkout.config, tip, known).setup
        setup = self._setup(command, known, checkout.config, optional=optional)
        Preparation(checkout, setup, self.store).for_worktree(known)

    def prepare_worktree_ahead(self, name: str, config: Config, *, tip: str, stop: threading.Event) -> None:
        """Make and set up the worktree of a task that nobody has begun.

        A mark beside it is locked meanwhile, says what it was made for, and stays until someone takes the worktree.
        """
        checkout = Checkout(self.repo, self.worktree_path(name), config, stop)
        mark = checkout.sibling_path("ahead")
        with ExitStack() as held:
            with self._creating(name):
                if checkout.path.exists() or mark.exists() or self.repo.resolve(self.work_ref(name)):
                    return
                held.enter_context(files.locked(mark))
            self._create(checkout, tip, f"task/{name}", tip)
            self.prepare_worktree(checkout, tip)
            mark.write_text(self._made_for(config, tip), encoding="utf-8")

    def _made_for(self, config: Config, tip: str) -> str:
        return f"{tip} {self.commands(config, tip).setup}"

    def drop_unused_worktree(self, name: str, config: Config) -> None:
        """Undo `prepare_worktree_ahead`, unless someone has taken the worktree."""
        checkout = self.checkout(name, config)
        if checkout.sibling_path("ahead").exists():
            with self._not_being_prepared(checkout):
                self._discard_if_made_ahead(checkout, unless_for=None)

    def _discard_if_made_ahead(self, checkout: Checkout, *, unless_for: str | None) -> None:
        """Nobody has worked in it, so there is nothing to save."""
        mark = checkout.sibling_path("ahead")
        if not mark.exists():
            return
        if mark.read_text(encoding="utf-8") != unless_for:
            discard(checkout.path)
            checkout.sibling_path("setup").unlink(missing_ok=True)
        mark.unlink()

    @contextmanager
    def _not_being_prepared(self, checkout: Checkout) -> Iterator[None]:
        """Wait until `prepare_worktree_ahead` is not at work on this worktree, and keep it from starting."""
        while True:
            with self._creating(checkout.path.name):
                if not _is_locked(checkout.sibling_path("ahead")):
                    yield
                    return
            if checkout.stop.wait(0.02):
                raise Interrupted

    def _creating(self, name: str) -> AbstractContextManager[bool]:
        return files.locked(self.folder / f"create-{zlib.crc32(name.encode()) % 16}.lock")

    def _create(self, checkout: Checkout, commit: str, branch: str, tip: str) -> None:
        # Built under another name, so that a kill never leaves half a worktree to be adopted.
        draft = checkout.sibling_path("new")
        discard(draft)
        checkout.sibling_path("setup").unlink(missing_ok=True)
        draft.mkdir(parents=True)
        private = Checkout(self.repo, draft, checkout.config).private
        private.create_git_dir(f"ref: refs/heads/{branch}", self._tags)
        private.check_out(commit, branch)
        private.set_branch(checkout.config.integration_branch, tip)
        draft.rename(checkout.path)

    def _new_salvage_ref(self, name: str) -> str:
        return f"{self.repo.paths.salvage_refs}/{name}/{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"

    def _saving(self, name: str) -> AbstractContextManager[bool]:
        """A few locks shared by all names: worktrees are cleared side by side, and leave no lock behind each."""
        return files.locked(self.folder / f"retire-{zlib.crc32(name.encode()) % 16}.lock")

    def save(self, name: str, config: Config, *, merged: str) -> str | None:
        """Like `remove_worktree`, but the worktree stays. Work that has not changed is saved only once."""
        saved, checkout = self._new_salvage_ref(name), self.checkout(name, config)
        with self._saving(name):
            if not checkout.path.exists():
                return None
            checkout.private.drop_locks()
            if not Snapshots(checkout.private).salvage_everything(saved, unless_in=merged, caches=CACHES):
                return None
            listed = self.repo.git("for-each-ref", "--format=%(refname) %(tree) %(parent)", saved.rpartition("/")[0])
            contents = dict(line.split(" ", 1) for line in listed.splitlines())
            same = next((ref for ref in contents if ref != saved and contents[ref] == contents[saved]), None)
            if same:
                self.repo.git("update-ref", "-d", saved)
        return same or saved

    def remove_worktree(
        self, name: str, config: Config, *, merged: str | None = None, to_restore: bool = False
    ) -> str | None:
        """Remove a worktree, and return the ref that now holds whatever of it `merged` does not contain.

        If saving fails, this raises and nothing is removed. With `to_restore`, the ref is one from which the work
        can go on elsewhere: it keeps a merge in progress.
        """
        self.drop_unused_worktree(name, config)
        saved, checkout, work = self._new_salvage_ref(name), self.checkout(name, config), self.work_ref(name)
        with self._saving(name):
            if checkout.path.exists():
                checkout.private.drop_locks()
                snapshots = Snapshots(checkout.private)
                if to_restore:
                    snapshots.save_to_restore(saved, caches=CACHES)
                    kept = True
                else:
                    kept = snapshots.salvage_everything(saved, unless_in=merged, caches=CACHES)
                discard(checkout.sibling_path("old"))
                checkout.path.rename(checkout.sibling_path("old"))
            else:
                kept = self._save_ref(work, saved, unless_in=merged)
            self.repo.git("update-ref", "-d", work)
            discard(checkout.sibling_path("old"))
            checkout.sibling_path("setup").unlink(missing_ok=True)
            if (self.links / name).is_symlink() and (self.links / name).readlink() == checkout.path:
                (self.links / name).unlink()
        return saved if kept else None

    def _save_ref(self, ref: str, saved: str, *, unless_in: str | None) -> bool:
        """Returns whether there was anything to save."""
        commit = self.repo.resolve(ref)
        if not commit or (unless_in and self.repo.contains(unless_in, commit)):
            return False
        self.repo.git("update-ref", saved, commit)
        return True

    def borrow(
        self,
        purpose: str,
        commit: str,
        config: Config,
        *,
        setup: str | None,
        stop: threading.Event | None = None,
        optional: bool = False,
    ) -> AbstractContextManager[Checkout]:
        """A prepared checkout of a commit, with nothing in it from whoever had it last. Purposes never share one.

        If setup is `optional`, the checkout gets an environment only from the store.
        """
        return self.pool.borrow(purpose, commit, config, self._setup(setup, commit, config, optional=optional), stop)

    def prepare_review_ahead(self, config: Config, *, tip: str, stop: threading.Event, commit: str = "") -> None:
        commit = commit or tip
        setup = self._setup(self.commands(config, tip, commit).setup, commit, config)
        self.pool.prepare_ahead(REVIEW, commit, config, setup, stop)


def _is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    with files.locked(path, wait=False) as free:
        return not free
