"""`new-dependency`: a manifest names a package that it did not name before."""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from liza.gates.change import Change
from liza.gates.results import format_list
from liza.model.evidence import Finding, Strength

_REQUIREMENT = re.compile(r"\s*(?:-e\s+)?([a-z+]+://\S+|[A-Za-z0-9][\w.-]*)")
# The lists and tables of packages in pyproject.toml, Pipfile, Cargo.toml and package.json, at any depth.
_LISTS_PACKAGES = re.compile(r".*dependencies|requires|dependency-groups|dev-packages", re.IGNORECASE)
_HOLDS_GROUPS = ("optional-dependencies", "dependency-groups")


def find(change: Change) -> Finding | None:
    new = []
    for path in change.paths:
        read = next((read for name, read in _READERS if re.search(rf"(^|/)({name})$", path)), None)
        if read is None or change.is_gone(path):
            continue
        before, after = (_names(read, text) for text in change.versions(path))
        new += [f"{name} ({path})" for name in after - before]
    return Finding("new-dependency", Strength.NOTE, f"It adds {format_list(new)}") if new else None


def _names(read: Callable[[str], Iterable[str]], text: str) -> set[str]:
    try:
        return set(read(text.removeprefix("\ufeff")))
    except (ValueError, RecursionError):
        return set()  # Setup reports a manifest that cannot be read.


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


def _pipfile(text: str) -> Iterator[str]:
    tree = tomllib.loads(text)
    return _in_tables({"dependencies": tree.get("packages"), "dev-packages": tree.get("dev-packages")})


def _matches(pattern: str) -> Callable[[str], list[str]]:
    return re.compile(pattern, re.MULTILINE).findall


_READERS: tuple[tuple[str, Callable[[str], Iterable[str]]], ...] = (
    (r"pyproject\.toml|Cargo\.toml", lambda text: _in_tables(tomllib.loads(text))),
    (r"Pipfile", _pipfile),
    (r"package\.json", lambda text: _in_tables(json.loads(text))),
    (r"[^/]*requirements[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)", lambda text: _requirements(text.splitlines())),
    (r"go\.mod", _matches(r"^[ \t]*(?:require[ \t]+)?(\S+\.\S+)[ \t]+v\d\S*[ \t]*$")),
    (r"Gemfile|[^/]*\.gemspec", _matches(r"""^[ \t]*(?:gem|\w+\.add_\w*dependency)[ (]+["']([^"']+)""")),
    (r"pom\.xml", _matches(r"<dependency>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>([^<]+)")),
    (r"build\.gradle(\.kts)?", _matches(r"""^[ \t]*\w+[ (]+["']([\w.-]+:[\w.-]+)[:"']""")),
)
