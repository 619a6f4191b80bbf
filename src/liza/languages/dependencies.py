"""Ways to read the names of packages from a manifest, for `Language.dependency_readers`."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

Reader = Callable[[str], Iterable[str]]  # It may raise ValueError.

_REQUIREMENT = re.compile(r"\s*(?:-e\s+)?([a-z+]+://\S+|[A-Za-z0-9][\w.-]*)")
# The lists and tables of packages in a manifest of TOML or JSON, at any depth.
_LISTS_PACKAGES = re.compile(r".*dependencies|requires|dependency-groups|dev-packages", re.IGNORECASE)
_HOLDS_GROUPS = ("optional-dependencies", "dependency-groups")


def in_toml(text: str) -> Iterator[str]:
    return _in_tables(tomllib.loads(text))


def in_json(text: str) -> Iterator[str]:
    return _in_tables(json.loads(text))


def in_lines(text: str) -> Iterator[str]:
    return _requirements(text.splitlines())


def in_pipfile(text: str) -> Iterator[str]:
    tree = tomllib.loads(text)
    return _in_tables({"dependencies": tree.get("packages"), "dev-packages": tree.get("dev-packages")})


def matching(pattern: str) -> Reader:
    return re.compile(pattern, re.MULTILINE).findall


def _requirements(lines: Iterable[object]) -> Iterator[str]:
    for line in lines:
        found = _REQUIREMENT.match(line) if isinstance(line, str) else None
        if found:
            yield found[1] if "://" in found[1] else re.sub(r"[-_.]+", "-", found[1]).lower()


def _in_tables(tree: Any) -> Iterator[str]:
    if not isinstance(tree, dict):
        return
    for key, value in tree.items():
        if key in _HOLDS_GROUPS and isinstance(value, dict):
            for group in value.values():
                yield from _requirements(group if isinstance(group, list) else ())
        elif not _LISTS_PACKAGES.fullmatch(key):
            yield from _in_tables(value)
        elif isinstance(value, dict):
            yield from value
        elif isinstance(value, list):
            yield from _requirements(value)
