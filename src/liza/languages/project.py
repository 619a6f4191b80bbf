"""The files of a project at one commit, as detection reads them."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any


class Project:
    def __init__(self, files: Collection[str], read: Callable[[str], str]) -> None:
        self.files = files
        self._read = read

    @cached_property
    def near_top(self) -> list[str]:
        """The files at the top and in first-level folders: in a large project, few of all."""
        return [path for path in self.files if path.count("/") < 2]

    def ending_in(self, *ends: str) -> list[str]:
        """The files whose path has one of these ends, each of which includes an extension, as `_test.go` does."""
        extensions = dict.fromkeys(end.rpartition(".")[2] for end in ends)
        candidates = (path for extension in extensions for path in self._by_extension.get(extension, ()))
        return [path for path in candidates if path.endswith(ends)]

    def named(self, *names: str) -> list[str]:
        """The files with one of these names, in any folder. Each name has an extension."""
        return [path for path in self.ending_in(*names) if path.rpartition("/")[2] in names]

    @cached_property
    def _by_extension(self) -> dict[str, list[str]]:
        """Every language and runner looks for its files, and a pass over all paths for each is slow."""
        found = defaultdict(list)
        for path in self.files:
            found[path.rpartition(".")[2]].append(path)
        return found

    def has(self, *paths: str) -> bool:
        """Whether any of these is a file."""
        return any(path in self.files for path in paths)

    def text(self, path: str) -> str:
        """Empty for a file that does not exist."""
        if path not in self.files:
            return ""
        return self._read(path).removeprefix("\ufeff")

    def toml(self, path: str) -> dict[str, Any]:
        return parse_table(tomllib.loads, self.text(path))

    def json(self, path: str) -> dict[str, Any]:
        return parse_table(json.loads, self.text(path))

    def inside(self, folder: str) -> "Project":
        prefix = f"{folder}/"
        files = {path.removeprefix(prefix) for path in self.files if path.startswith(prefix)}
        return Project(files, lambda path: self._read(prefix + path))

    def without(self, folders: Collection[str]) -> "Project":
        if not folders:
            return self
        return Project({path for path in self.files if path.partition("/")[0] not in folders}, self._read)


def parse_table(loads: Callable[[str], Any], text: str) -> dict[str, Any]:
    try:
        value = loads(text)
    except ValueError:
        return {}  # The project's own tools will say what is wrong with it.
    return value if isinstance(value, dict) else {}
