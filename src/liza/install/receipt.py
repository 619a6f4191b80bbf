"""The record of what we changed, which makes setup, upgrade and uninstall one operation: settle on a wanted list."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from liza.install import changes
from liza.install.changes import Change, File, LeftAlone, Lines, Link, Setting
from liza.util import files
from liza.util.refusal import Refusal


class Report:
    """What a command did, for the person who ran it."""

    def __init__(self) -> None:
        self.written: dict[str, str] = {}  # With a link's target.
        self.removed: list[str] = []
        self.kept: dict[str, str] = {}  # With the reason.
        self.notes: list[str] = []
        self.warnings: list[str] = []


class Stored(msgspec.Struct, omit_defaults=True):
    groups: dict[str, list[Change]] = {}  # Only what we made: what was there already is the user's.
    originals: dict[str, str | None] = {}  # Files that we added to, as they were. None: there was no file.
    folders: list[str] = []
    # A project's place and choices.
    root: str = ""
    providers: list[str] = []
    project_only: bool = False
    consent_pending: bool = False  # It is `project_only` only because nobody could be asked.
    system_prompt: bool = False
    features: list[str] = []  # The optional hooks that are on.
    # The home folder's list of projects.
    projects: list[str] = []


def load(path: Path) -> Stored:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Stored)
    except FileNotFoundError:
        return Stored()
    except msgspec.DecodeError as error:
        raise Refusal(
            f"{path}, the record of what Liza installed, is damaged: {error}",
            remedy="delete it and repeat the command. Files from before will then count as your own.",
            code="state_schema",
        ) from None


@contextmanager
def opened(path: Path, report: Report) -> Iterator["Receipt"]:
    with files.locked(path.with_suffix(".lock")):
        receipt = Receipt(load(path), report)
        before = msgspec.json.encode(receipt.stored)
        try:
            yield receipt
        finally:
            after = msgspec.json.encode(receipt.stored)
            if not (receipt.stored.groups or receipt.stored.providers or receipt.stored.projects):
                path.unlink(missing_ok=True)
                path.with_suffix(".lock").unlink(missing_ok=True)
            elif after != before:
                path.touch(0o600)  # It has copies of settings, which may have keys.
                changes.rewrite(path, after.decode())


class Receipt:
    def __init__(self, stored: Stored, report: Report) -> None:
        self.stored = stored
        self.report = report

    def made(self) -> list[Change]:
        return [change for group in self.stored.groups.values() for change in group]

    def settle(self, group: str, wanted: Iterable[Change]) -> None:
        """Undo what the group made and no longer wants, unless another shares it. Then make what is missing."""
        wanted = list(wanted)
        owned = self.stored.groups.setdefault(group, [])
        for change in [change for change in reversed(owned) if change not in wanted]:
            with self._sparing(change):
                if self.made().count(change) == 1:
                    self._undo(change)
                owned.remove(change)
        for change in wanted:
            with self._sparing(change):
                ours = change in self.made()
                if not change.holds():
                    self._apply(change)
                    ours = True
                if ours and change not in owned:
                    owned.append(change)
        if not owned:
            del self.stored.groups[group]
        self._tidy()

    def relocate(self, root: str) -> None:
        """Follow a project that was moved or copied, so as not to act on the old one."""
        stored = self.stored
        old = f"{stored.root or root}/"

        def moved(path: str) -> str:
            return f"{root}/{path.removeprefix(old)}" if path.startswith(old) else path

        for group in stored.groups.values():
            group[:] = [msgspec.structs.replace(change, path=moved(change.path)) for change in group]
        stored.originals = {moved(path): text for path, text in stored.originals.items()}
        stored.folders = [moved(folder) for folder in stored.folders]
        stored.root = root

    @contextmanager
    def _sparing(self, change: Change) -> Iterator[None]:
        try:
            yield
        except LeftAlone as reason:
            self.report.kept[change.path] = str(reason)
        except OSError as error:
            self.report.kept[change.path] = f"cannot be written ({error.strerror})"

    def _apply(self, change: Change) -> None:
        for folder in reversed(change.file.parents):
            if not folder.exists():
                folder.mkdir()
                self.stored.folders.append(str(folder))
        original = changes.read(change.file) if isinstance(change, Lines | Setting) and change.file.exists() else None
        change.apply()
        if isinstance(change, Lines | Setting):
            self.stored.originals.setdefault(change.path, original)
        self.report.written[change.path] = change.target if isinstance(change, Link) else ""
        self.report.removed = [path for path in self.report.removed if path != change.path]

    def _undo(self, change: Change) -> None:
        if change.holds():
            change.undo()
            if change.path not in self.report.removed:
                self.report.removed.append(change.path)
        elif isinstance(change, File | Link) and os.path.lexists(change.path):
            self.report.kept[change.path] = "has your edits"

    def _tidy(self) -> None:
        """Give a file that we have left its exact bytes back, and remove the empty folders that we made."""
        for name in self.stored.originals.keys() - {change.path for change in self.made()}:
            with suppress(LeftAlone):
                _restore_if_same(Path(name), self.stored.originals.pop(name))
        for name in self.stored.folders[::-1]:
            with suppress(OSError):
                os.rmdir(name)
            if not os.path.exists(name):
                self.stored.folders.remove(name)


def _restore_if_same(path: Path, original: str | None) -> None:
    if not path.exists() or _meaning(path, changes.read(path)) != _meaning(path, original or ""):
        return
    if original is None:
        path.resolve().unlink()
    else:
        changes.rewrite(path, original)


def _meaning(path: Path, text: str) -> object:
    return _without_empties(changes.parse(path, text)) if path.suffix == ".json" else text.rstrip("\n")


def _without_empties(value: object) -> object:
    if not isinstance(value, dict):
        return value
    cleaned = {key: _without_empties(item) for key, item in value.items()}
    return {key: item for key, item in cleaned.items() if item not in ({}, [])}
