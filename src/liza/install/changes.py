"""The four things that we do to a user's files. Each can be repeated, and undone."""

import json
import os
import re
import shutil
import tomllib
from pathlib import Path
from typing import Any

from liza.util import files
from liza.util.record import Record

_KEY_BEFORE_NEXT_TABLE = re.compile(r"(\s|#.*\n)*[^\s#\[]")


class LeftAlone(Exception):
    """The file is the user's, or cannot be read. The message completes a sentence that begins with its path."""


class _Change(Record, frozen=True):
    """The tag of each subclass is stored in users' receipts, so it must outlast any renaming."""

    path: str

    @property
    def file(self) -> Path:
        return Path(self.path)


class Link(_Change, frozen=True, tag="Link"):
    target: str

    def is_applied(self) -> bool:
        return self.file.is_symlink() and os.readlink(self.path) == self.target

    def apply(self) -> None:
        if os.path.lexists(self.path):
            raise LeftAlone("is your own")
        self.file.symlink_to(self.target)

    def undo(self) -> None:
        self.file.unlink()


class File(_Change, frozen=True, tag="File"):
    text: str

    def is_applied(self) -> bool:
        return self.file.is_file() and self.file.read_bytes() == self.text.encode()

    def apply(self) -> None:
        if os.path.lexists(self.path):
            raise LeftAlone("has your edits")
        files.replace(self.file, self.text)

    def undo(self) -> None:
        self.file.unlink()


class Lines(_Change, frozen=True, tag="Lines"):
    """Text added to a file, so that its comments and layout stay. A TOML file must parse before and after."""

    text: str
    first: bool = False

    def is_applied(self) -> bool:
        if self.file.suffix == ".toml":
            return _includes(parse(self.file), tomllib.loads(self.text))
        return f"\n{self.text}" in f"\n{read(self.file)}"

    def apply(self) -> None:
        old = read(self.file)
        if self.first:
            new = self.text + old
        elif old and not old.endswith("\n"):
            new = f"{old}\n{self.text}"
        else:
            new = old + self.text
        if self.file.suffix == ".toml":
            try:
                tomllib.loads(new.removeprefix("\ufeff"))
            except ValueError:
                key = self.text.split()[0]
                raise LeftAlone(f"has its own value for {key}") from None
        rewrite(self.file, new)

    def undo(self) -> None:
        # With a newline in front, the text is found only at the start of a line, and also on the first.
        before, found, after = f"\n{read(self.file)}".partition(f"\n{self.text}")
        if not found:
            raise LeftAlone("has been reformatted; remove Liza's part by hand")
        is_toml_table = self.file.suffix == ".toml" and not self.first
        if is_toml_table and _KEY_BEFORE_NEXT_TABLE.match(after):
            raise LeftAlone("has your additions to a table that Liza made")
        rewrite(self.file, f"{before}\n{after}".removeprefix("\n"))


class Setting(_Change, frozen=True, tag="Setting"):
    """One value in a JSON file, or with `listed`, one item of a list there."""

    keys: tuple[str, ...]
    value: Any
    listed: bool = True

    def is_applied(self) -> bool:
        found = self._parent(parse(self.file)).get(self.keys[-1])
        if self.listed:
            return isinstance(found, list) and self.value in found
        return bool(found == self.value)

    def apply(self) -> None:
        settings = parse(self.file)
        parent = self._parent(settings)
        key = self.keys[-1]
        if key not in parent:
            parent[key] = [self.value] if self.listed else self.value
        elif self.listed and isinstance(parent[key], list):
            parent[key].append(self.value)
        else:
            raise LeftAlone(f"has its own value for {'.'.join(self.keys)}")
        self._save(settings)

    def undo(self) -> None:
        settings = parse(self.file)
        parent = self._parent(settings)
        key = self.keys[-1]
        if self.listed:
            parent[key].remove(self.value)
        if not self.listed or not parent[key]:
            del parent[key]
        if not parent and len(self.keys) > 1:
            del settings[self.keys[0]]
        self._save(settings)

    def _parent(self, settings: dict[str, Any]) -> dict[str, Any]:
        parent = settings.setdefault(self.keys[0], {}) if len(self.keys) > 1 else settings
        if not isinstance(parent, dict):
            raise LeftAlone(f"has a value for {self.keys[0]} that is not an object")
        return parent

    def _save(self, settings: dict[str, Any]) -> None:
        old = read(self.file)
        indent = re.search(r"^[ \t]+", old, re.MULTILINE)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        rewrite(self.file, text.replace("\n", "\r\n") if "\r\n" in old else text)


Change = Link | File | Lines | Setting


def _includes(whole: object, part: object) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_includes(whole.get(key), value) for key, value in part.items())
    return whole == part


def read(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeError) as error:
        raise LeftAlone(f"cannot be read ({error})") from None


def parse(path: Path, text: str | None = None) -> dict[str, Any]:
    """A JSON or TOML settings file. One that is absent or empty has no settings."""
    if text is None:
        text = read(path)
    text = text.removeprefix("\ufeff")
    if not text.strip():
        return {}
    loads = tomllib.loads if path.suffix == ".toml" else json.loads
    try:
        settings = loads(text)
    except (ValueError, RecursionError) as error:
        raise LeftAlone(f"is not valid {path.suffix[1:].upper()} ({error})") from None
    if not isinstance(settings, dict):
        raise LeftAlone("is not a JSON object")
    return settings


def rewrite(path: Path, text: str) -> None:
    """Replace a file's text and keep its permissions. A link, as into a dotfiles repository, is followed."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.liza")
    try:
        if path.exists():
            draft.touch(0o600)
            shutil.copymode(path, draft)
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
