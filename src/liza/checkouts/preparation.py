"""Making a checkout ready to work in: by keeping what it has, from the store, or by running the setup command."""

import hashlib
import re
import shutil
from collections.abc import Mapping, Sequence
from itertools import takewhile

import msgspec

from liza.checkouts import products
from liza.checkouts.checkout import Checkout, SetupFailed
from liza.checkouts.store import Environment, EnvironmentStore
from liza.execution import env_files
from liza.git.repo import Repo
from liza.languages.paths import is_manifest
from liza.model.config import Config
from liza.util import files
from liza.util.record import Record

_SHELL_SYNTAX = re.compile(r"[;|&<>$`()\n]")


class Setup(Record, frozen=True):
    """How to prepare one commit."""

    command: str | None
    tracked: Mapping[str, str]  # The commit's paths and their blobs.
    only_installs: bool  # It is known to have no effect outside the checkout that another checkout would miss.
    optional: bool = False  # Where it would have to run, the checkout goes without.

    @property
    def key(self) -> str:
        if not self.command:
            return ""
        manifests = {path: blob for path, blob in self.tracked.items() if is_manifest(path)}
        return _digest([self.command, manifests])


class _Prepared(Record, frozen=True):
    key: str = ""
    products: tuple[str, ...] = ()
    seal: str = ""  # The products' fingerprint. Only in a borrowed checkout.
    sources: str = ""  # The digest of all tracked files, if the products were built from them.
    linked_to: str = ""  # The stored environment whose files it shares.


def only_installs(given: str, detected: str | None) -> bool:
    """Whether each step of a user's command is a step of the detected one, apart from its options."""
    if given == detected:
        return True
    known = [_subcommand(step) for step in (detected or "").split("&&")]
    for step in given.split("&&"):
        # A program's name alone says nothing, since an interpreter runs anything.
        is_known = any(len(words) > 1 and step.split()[: len(words)] == words for words in known)
        if not is_known or _SHELL_SYNTAX.search(step):
            return False
    return True


def _subcommand(step: str) -> list[str]:
    """The words before the first option."""
    return list(takewhile(lambda word: not word.startswith("-"), step.split()))


class Preparation:
    def __init__(self, checkout: Checkout, setup: Setup, store: EnvironmentStore) -> None:
        self._checkout, self._setup, self._store = checkout, setup, store
        self._key = setup.key
        self._record = checkout.sibling_path("setup")

    def for_worktree(self, commit: str) -> None:
        """Nothing is removed, since all that is there may be the task's work. `commit` is the one that setup is for."""
        self._copy_env_files()
        if self._load().key == self._key:
            return
        if self._setup.command and self._store.is_decided(self._key) and self._has_manifests_of(commit):
            environment = self._take_from_store()
            if environment:
                self._save(_Prepared(self._key, environment.products))
                return
        if self._setup.optional:
            return
        self._record.unlink(missing_ok=True)
        if self._setup.command:
            self._save(_Prepared(self._key, self._run(self._setup.command)))

    def for_loan(self, *, may_fill_store: bool) -> None:
        """Everything untracked goes, except products that are still as setup made them."""
        private, prepared = self._checkout.private, self._load()
        reusable = self._is_reusable(prepared)
        if not reusable:
            self._record.unlink(missing_ok=True)
        kept = prepared.products if reusable else ()
        private.clean(keep=kept)
        private.ignore(kept)
        self._copy_env_files()
        if reusable or not self._setup.command:
            return
        environment = self._take_from_store()
        if environment:
            self._seal(environment.products, environment)
        elif not self._setup.optional:
            self._run_for_loan(self._setup.command, may_fill_store)

    def shared_files_are_unchanged(self) -> bool:
        linked_to = self._load().linked_to
        return not linked_to or self._store.is_unchanged(self._key, linked_to)

    def _is_reusable(self, prepared: _Prepared) -> bool:
        if not prepared.key or prepared.key != self._key:
            return False
        if prepared.sources and prepared.sources != _digest(self._setup.tracked):
            return False
        is_sealed = prepared.seal == products.fingerprint(self._checkout.path, prepared.products)
        return self.shared_files_are_unchanged() and is_sealed

    def _has_manifests_of(self, commit: str) -> bool:
        work = self._checkout.private.work()
        return work.commit == commit and not any(map(is_manifest, work.loose))

    def _take_from_store(self) -> Environment | None:
        if not self._setup.only_installs:
            return None
        environment = self._store.give(self._key, self._checkout.path)
        if environment:
            self._checkout.private.ignore(environment.products)
        return environment

    def _run(self, command: str) -> tuple[str, ...]:
        """Returns the products."""
        checkout = self._checkout
        before = checkout.private.untracked()
        run = checkout.shell(command, timeout=checkout.config.post_worktree_cmd_timeout_seconds, purpose="setup")
        made = tuple(sorted(checkout.private.untracked() - before))
        checkout.private.ignore(made)
        if not run.ok:
            raise SetupFailed(run, checkout.repo.paths.liza)
        return made

    def _run_for_loan(self, command: str, may_fill_store: bool) -> None:
        git_settings = self._git_settings()
        made = self._run(command)
        edited = self._checkout.private.work().loose
        from_sources = products.come_from_sources(self._checkout.path, made, self._setup.tracked)
        environment = None
        if may_fill_store and self._setup.only_installs:
            did_more_than_install = from_sources or bool(edited) or git_settings != self._git_settings()
            environment = self._offer_to_store(made, did_more_than_install)
        # The next loan undoes the edits, so setup must run again unless it only refreshed a lock file.
        if all(map(is_manifest, edited)):
            self._seal(made, environment, from_sources=from_sources)

    def _offer_to_store(self, made: Sequence[str], did_more_than_install: bool) -> Environment | None:
        needed = [product for product in made if not products.is_tool_cache(product)]
        if did_more_than_install or not needed or not all(map(products.is_installed, needed)):
            self._store.decline(self._key)
            return None
        return self._store.add(self._key, self._checkout.path, needed)

    def _git_settings(self) -> str:
        """A setup may install git hooks, which are no part of its products."""
        return products.fingerprint(self._checkout.private.git_dir, ["config", "hooks"])

    def _seal(self, made: tuple[str, ...], environment: Environment | None, *, from_sources: bool = False) -> None:
        seal = products.fingerprint(self._checkout.path, made)
        sources = _digest(self._setup.tracked) if from_sources else ""
        linked_to = environment.id if environment and environment.linked else ""
        self._save(_Prepared(self._key, made, seal, sources, linked_to))

    def _load(self) -> _Prepared:
        if not self._record.exists():
            return _Prepared()
        return msgspec.json.decode(self._record.read_bytes(), type=_Prepared)

    def _save(self, prepared: _Prepared) -> None:
        files.replace(self._record, msgspec.json.encode(prepared).decode())

    def _copy_env_files(self) -> None:
        checkout, repo = self._checkout, self._checkout.repo
        names = ignored_env_files(repo, checkout.config)
        for name in names:
            (checkout.path / name).unlink(missing_ok=True)  # It may be a link that an agent left.
            shutil.copy(repo.root / name, checkout.path / name)
        if names:
            checkout.private.ignore(names)


def ignored_env_files(repo: Repo, config: Config) -> list[str]:
    """The names of those that checkouts get a copy of."""
    if not config.copy_worktree_env_files:
        return []
    names = "".join(f"{path.name}\0" for path in env_files.paths(repo.root))
    return repo.git.run("check-ignore", "-z", "--stdin", stdin=names, ok=(0, 1)).stdout.split("\0")[:-1]


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()
