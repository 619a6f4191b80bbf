"""The record of what we changed, which makes setup, upgrade and uninstall one operation: `Receipt.sync`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from liza.install import changes
from liza.install.changes import Change, File, LeftAlone, Lines, Link, Setting
from liza.util import files
from liza.util.refusal import Refusal


@dataclass
class Report:
    """What a command did, for the person who ran it. The fields appear in JSON."""

    written: dict[str, str] = field(default_factory=dict)  # With a link's target.
    removed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # With the reason.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Installed(msgspec.Struct, omit_defaults=True):
    """The content of a receipt's file. Its fields and the names of its groups are stored, so keep their spelling."""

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

    def changes(self) -> list[Change]:
        """Of all groups. One that several groups share is listed for each."""
        return [change for group in self.groups.values() for change in group]


def load(path: Path) -> Installed:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Installed)
    except FileNotFoundError:
        return Installed()
    except msgspec.DecodeError as error:
        raise Refusal(
            f"{path}, the record of what Liza installed, is damaged: {error}",
            remedy="delete it and repeat the command. Files from before will then count as your own.",
            code="state_schema",
        ) from None


@contextmanager
def opened(path: Path, report: Report) -> Iterator["Receipt"]:
    """The receipt, locked. It is saved afterwards, also after an error."""
    with files.locked(path.with_suffix(".lock")):
        receipt = Receipt(load(path), report)
        before = msgspec.json.encode(receipt.installed)
        try:
            yield receipt
        finally:
            after = msgspec.json.encode(receipt.installed)
            installed = receipt.installed
            is_empty = not (installed.groups or installed.providers or installed.projects)
            if is_empty:
                path.unlink(missing_ok=True)
                path.with_suffix(".lock").unlink(missing_ok=True)
            elif after != before:
                path.touch(0o600)  # It has copies of settings, which may have keys.
                changes.rewrite(path, after.decode())


class Receipt:
    def __init__(self, installed: Installed, report: Report) -> None:
        self.installed = installed
        self.report = report

    def sync(self, group: str, wanted: Iterable[Change]) -> None:
        """Undo what the group made and no longer wants, unless another shares it. Then make what is missing."""
        wanted = list(wanted)
        owned = self.installed.groups.setdefault(group, [])
        unwanted = [change for change in reversed(owned) if change not in wanted]
        for change in unwanted:
            with self._reporting_failure(change):
                is_shared = self.installed.changes().count(change) > 1
                if not is_shared:
                    self._undo(change)
                owned.remove(change)
        for change in wanted:
            with self._reporting_failure(change):
                is_ours = change in self.installed.changes()
                if not change.is_applied():
                    self._apply(change)
                    is_ours = True
                if is_ours and change not in owned:
                    owned.append(change)
        if not owned:
            del self.installed.groups[group]
        self._clean_up()

    def relocate(self, root: str) -> None:
        """Follow a project that was moved or copied, so as not to act on the old one."""
        installed = self.installed
        old = f"{installed.root or root}/"

        def moved(path: str) -> str:
            return f"{root}/{path.removeprefix(old)}" if path.startswith(old) else path

        for group in installed.groups.values():
            group[:] = [msgspec.structs.replace(change, path=moved(change.path)) for change in group]
        installed.originals = {moved(path): text for path, text in installed.originals.items()}
        installed.folders = [moved(folder) for folder in installed.folders]
        installed.root = root

    @contextmanager
    def _reporting_failure(self, change: Change) -> Iterator[None]:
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
                self.installed.folders.append(str(folder))
        adds_to_file = isinstance(change, Lines | Setting)
        original = changes.read(change.file) if adds_to_file and change.file.exists() else None
        change.apply()
        if adds_to_file:
            self.installed.originals.setdefault(change.path, original)
        self.report.written[change.path] = change.target if isinstance(change, Link) else ""
        self.report.removed = [path for path in self.report.removed if path != change.path]

    def _undo(self, change: Change) -> None:
        if change.is_applied():
            change.undo()
            if change.path not in self.report.removed:
                self.report.removed.append(change.path)
        elif isinstance(change, File | Link) and os.path.lexists(change.path):
            self.report.kept[change.path] = "has your edits"

    def _clean_up(self) -> None:
        """Give a file that we have left its exact bytes back, and remove the empty folders that we made."""
        still_changed = {change.path for change in self.installed.changes()}
        for name in self.installed.originals.keys() - still_changed:
            with suppress(LeftAlone):
                _restore_if_same(Path(name), self.installed.originals.pop(name))
        for name in self.installed.folders[::-1]:
            with suppress(OSError):
                os.rmdir(name)
            if not os.path.exists(name):
                self.installed.folders.remove(name)


def _restore_if_same(path: Path, original: str | None) -> None:
    if not path.exists() or _content(path, changes.read(path)) != _content(path, original or ""):
        return
    if original is None:
        path.resolve().unlink()
    else:
        changes.rewrite(path, original)


def _content(path: Path, text: str) -> object:
    """Equal for two texts that differ only in what adding and removing our part leaves behind."""
    if path.suffix == ".json":
        return _without_empties(changes.parse(path, text))
    return text.rstrip("\n")


def _without_empties(value: object) -> object:
    if not isinstance(value, dict):
        return value
    cleaned = {key: _without_empties(item) for key, item in value.items()}
    return {key: item for key, item in cleaned.items() if item not in ({}, [])}
