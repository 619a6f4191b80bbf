"""Environments that a gate's setup made, kept so that other checkouts need not run it.

A checkout gets hard links to the stored files, so writing to one of them changes it for all. Every use therefore
begins by making sure that nothing was written. Once something was, that key's files are copied and no longer linked.
"""

import hashlib
import os
import re
import shutil
import stat
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from liza.checkouts import products
from liza.languages import registry
from liza.util import files
from liza.util.record import Record

MAX_ENVIRONMENTS = 4
_MAX_NOTES = 64
_LARGEST_REWRITTEN = 1 << 20
_CHUNK = 1 << 20
_NEEDS_NO_QUOTING = re.compile(r"[\w./-]{1,120}", re.ASCII)  # Short, too: the kernel limits a shebang's length.


class Environment(Record, frozen=True, kw_only=True):
    id: str  # Tells it from an earlier one of the same key.
    products: tuple[str, ...]
    origin: str  # See `_own_part`.
    rewritten: frozenset[str]  # The files that hold the path of their checkout.
    linked: bool
    contents: str = ""  # The digest of every file.
    change_times: str = ""  # While this digest holds, so does the other, which is slow to compute.


class _NotMovable(Exception):
    """These products work only where they were made."""


class EnvironmentStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_decided(self, key: str) -> bool:
        """Whether a gate has run this setup, and so found out if it can be shared."""
        return self._record(key).exists() or self.is_declined(key)

    def is_declined(self, key: str) -> bool:
        return self._note(key, "declined").exists()

    def decline(self, key: str) -> None:
        with self._locked():
            files.replace(self._note(key, "declined"), "")
            self._trim()

    def add(self, key: str, checkout: Path, made: Sequence[str]) -> Environment | None:
        """Keep what setup has just made in a checkout. None if it was not taken."""
        draft = self.folder / "draft"
        with self._locked():
            if self._intact(key):
                return None
            files.remove(draft)
            linked = not self._note(key, "written").exists()
            try:
                rewritten = _take(checkout, draft, made, linked=linked)
                files.remove(self.folder / key)
                (self.folder / key).mkdir()
                draft.rename(self._files(key))
                environment = Environment(
                    id=os.urandom(8).hex(),
                    products=tuple(made),
                    origin=_own_part(checkout),
                    rewritten=rewritten,
                    linked=linked,
                    contents=_digest_of_contents(self._files(key), made),
                )
                self._save(key, environment)
            except (_NotMovable, OSError):
                files.remove(draft)
                files.replace(self._note(key, "declined"), "")
                return None
            finally:
                self._trim()
        return environment

    def give(self, key: str, checkout: Path) -> Environment | None:
        """Put the stored products in a checkout that has none of them. None if that cannot be done."""
        if not self._record(key).exists() or not _NEEDS_NO_QUOTING.fullmatch(_own_part(checkout)):
            return None
        # Built beside the checkout, so that a kill never leaves half an environment in it.
        draft = checkout.with_name(f"{checkout.name}~environment")
        with self._locked():
            environment = self._intact(key)
            if not environment or not all(_is_vacant(checkout / name) for name in environment.products):
                return None
            files.remove(draft)
            try:
                _reproduce(environment, self._files(key), draft, _own_part(checkout))
                self._save(key, environment)  # Linking has changed every file's change time.
                for name in environment.products:
                    (draft / name).rename(checkout / name)
            except OSError:
                return None
            finally:
                files.remove(draft)
        return environment

    def is_unchanged(self, key: str, environment_id: str) -> bool:
        """Whether nobody has written to the files that a checkout shares with others."""
        with self._locked():
            environment = self._intact(key)
            if not environment or environment.id != environment_id:
                return False
            self._record(key).touch()
            return True

    def remove_unused(self, seconds: float) -> None:
        with files.locked(self.folder / "lock", wait=False) as free:
            for record in list(self.folder.glob("*/environment.json")) if free else ():
                if time.time() - record.stat().st_mtime > seconds:
                    self._remove(record.parent.name)

    def _intact(self, key: str) -> Environment | None:
        try:
            environment = msgspec.json.decode(self._record(key).read_bytes(), type=Environment)
        except (OSError, msgspec.DecodeError):
            return None
        # The change time cannot be set back, but it also moves whenever a link is made or removed.
        if environment.change_times == _digest_of_change_times(self._files(key), environment.products):
            return environment
        with suppress(OSError):
            if environment.contents == _digest_of_contents(self._files(key), environment.products):
                self._save(key, environment)
                return environment
        files.replace(self._note(key, "written"), "")
        self._remove(key)
        return None

    def _save(self, key: str, environment: Environment) -> None:
        current = replace(environment, change_times=_digest_of_change_times(self._files(key), environment.products))
        files.replace(self._record(key), msgspec.json.encode(current).decode())

    def _trim(self) -> None:
        """Keep what was used last."""
        for record in _newest_first(self.folder, "*/environment.json")[MAX_ENVIRONMENTS:]:
            self._remove(record.parent.name)
        for stored in list(self.folder.glob("*/files")):
            if not self._record(stored.parent.name).exists():  # A kill left it.
                files.remove(stored.parent)
        for note in _newest_first(self.folder, "notes/*")[_MAX_NOTES:]:
            note.unlink()

    def _remove(self, key: str) -> None:
        self._record(key).unlink(missing_ok=True)
        files.remove(self.folder / key)

    def _locked(self) -> AbstractContextManager[bool]:
        return files.locked(self.folder / "lock")

    def _record(self, key: str) -> Path:
        return self.folder / key / "environment.json"

    def _files(self, key: str) -> Path:
        return self.folder / key / "files"

    def _note(self, key: str, kind: str) -> Path:
        return self.folder / "notes" / f"{key}.{kind}"


def _own_part(checkout: Path) -> str:
    """The end of a checkout's path, as in `5f3a9c01de/pool/gate-1`: from the digest in its project's folder on.

    What comes before is the same for all, and may hold characters that each kind of file quotes in its own way.
    """
    project_digest = checkout.parents[1].name.rpartition("-")[2]
    return f"{project_digest}/{checkout.parent.name}/{checkout.name}"


def _take(checkout: Path, target: Path, made: Sequence[str], *, linked: bool) -> frozenset[str]:
    """Fill `target` from a checkout, and return the files that hold the checkout's path."""
    origin = _own_part(checkout).encode()
    rewritten = set()
    _make_parents(target, made)
    for name, found in products.walk(checkout, made):
        source, copy = f"{checkout}/{name}", f"{target}/{name}"
        if stat.S_ISDIR(found.st_mode):
            os.mkdir(copy)
        elif stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(source), copy)
        elif not stat.S_ISREG(found.st_mode):
            raise _NotMovable
        elif not _contains(source, origin):
            # A file with other links belongs to a package manager's cache too, which no agent's write may reach.
            _link_or_copy(source, copy, link=linked and found.st_nlink == 1 and not _is_written_in_use(name))
        elif _is_in_cache(name):
            continue  # The tool makes it again.
        elif found.st_size > _LARGEST_REWRITTEN or b"\0" in Path(source).read_bytes():
            raise _NotMovable
        else:
            shutil.copy2(source, copy)
            rewritten.add(name)
    return frozenset(rewritten)


def _reproduce(environment: Environment, stored: Path, target: Path, own_part: str) -> None:
    _make_parents(target, environment.products)
    for name, found in products.walk(stored, environment.products):
        source, copy = f"{stored}/{name}", f"{target}/{name}"
        if stat.S_ISDIR(found.st_mode):
            os.mkdir(copy)
        elif stat.S_ISLNK(found.st_mode):
            os.symlink(os.readlink(source).replace(environment.origin, own_part), copy)
        elif name in environment.rewritten:
            Path(copy).write_bytes(Path(source).read_bytes().replace(environment.origin.encode(), own_part.encode()))
            shutil.copymode(source, copy)
        else:
            _link_or_copy(source, copy, link=environment.linked and not _is_written_in_use(name))


def _make_parents(target: Path, names: Sequence[str]) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)


def _link_or_copy(source: str, target: str, *, link: bool) -> None:
    if link:
        with suppress(OSError):  # Not every file system has hard links.
            os.link(source, target)
            return
    shutil.copy2(source, target)


def _is_in_cache(name: str) -> bool:
    return not registry.TOOL_CACHES.isdisjoint(name.split("/"))


def _is_written_in_use(name: str) -> bool:
    """Caches, and the records that package managers keep at the top of an environment and rewrite in place."""
    return name.count("/") < 2 or _is_in_cache(name)


def _is_vacant(path: Path) -> bool:
    """A link that an agent made must not lead our writes out of its checkout."""
    return not os.path.lexists(path) and path.parent.is_dir() and path.parent.resolve() == path.parent


def _contains(path: str, text: bytes) -> bool:
    with open(path, "rb", buffering=0) as file:
        overlap = b""
        while chunk := file.read(_CHUNK):
            if text in overlap + chunk:
                return True
            overlap = chunk[-len(text) :]
    return False


def _digest_of_change_times(root: Path, names: Sequence[str]) -> str:
    times = [found.st_ctime_ns for _, found in products.walk(root, names)]
    return hashlib.sha256(msgspec.json.encode(times)).hexdigest()


def _digest_of_contents(root: Path, names: Sequence[str]) -> str:
    """With the modification times, so that a write which was undone is noticed too."""
    digest = hashlib.sha256()
    for name, found in products.walk(root, names):
        digest.update(os.fsencode(f"{name} {found.st_mode} {found.st_size} {found.st_mtime_ns}\0"))
        if stat.S_ISREG(found.st_mode):
            with open(f"{root}/{name}", "rb", buffering=0) as file:
                while chunk := file.read(_CHUNK):
                    digest.update(chunk)
    return digest.hexdigest()


def _newest_first(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: path.stat().st_mtime_ns, reverse=True)
