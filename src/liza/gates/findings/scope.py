"""`outside-scope`: where a task's scope names paths, the changed files that lie outside them."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from liza.gates.results import format_list
from liza.model.evidence import Finding, Strength

_EXCLUSION = re.compile(r"\b(?:not|never|except|excluding|without|don't)\s(.*?)(?=[;\n)]|\.\s|$)", re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(r"[,;\n]|\band\b|\bonly\b", re.IGNORECASE)
_FILE_NAME = re.compile(r"[\w-]{2,}\.[a-z]\w{0,5}$")


def find(scope: str, changed: Collection[str], tracked: Collection[str]) -> Finding | None:
    """`tracked` are the project's files, by which a path is told from a word."""
    names = {part for path in tracked for part in path.split("/")}
    suffixes = {PurePosixPath(path).suffix for path in tracked}
    allowed = _paths(_EXCLUSION.sub("", scope), names, suffixes)
    excluded = _paths(",".join(_EXCLUSION.findall(scope)), names, suffixes)
    outside = []
    for path in changed:
        is_allowed = not allowed or any(_holds(pattern, path) for pattern in allowed)
        if not is_allowed or any(_holds(pattern, path) for pattern in excluded):
            outside.append(path)
    if not outside:
        return None
    return Finding("outside-scope", Strength.NOTE, f"The task's scope does not include {format_list(outside)}")


def _paths(text: str, names: Collection[str], suffixes: Collection[str]) -> list[str]:
    found = []
    for item in _BETWEEN_ITEMS.split(text):
        words = [word.strip("`'\"()").rstrip(".:`").removeprefix("./") for word in item.split()]
        for word in filter(None, words):
            is_file = bool(_FILE_NAME.search(word)) and PurePosixPath(word).suffix in suffixes
            is_in_known_folder = "/" in word and word.partition("/")[0] in names
            is_a_name_alone = len(words) == 1 and word in names  # In a sentence, `tests` is only a word.
            if is_file or is_in_known_folder or is_a_name_alone or word.endswith("/") or "*" in word:
                found.append(word.rstrip("/"))
    return found


def _holds(pattern: str, path: str) -> bool:
    """A name may stand for a file or folder at any depth."""
    spellings = {pattern, pattern.replace("**/", "")}
    return any(fnmatchcase(f"/{path}/", f"*/{spelling}/*") for spelling in spellings) or f"/{pattern}/" in f"/{path}/"
