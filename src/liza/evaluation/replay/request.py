"""What both sides are asked: the commit's message, and the interface that its tests rely on."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from liza.evaluation import parsing
from liza.evaluation.history import PastCommit
from liza.gates.change import Change
from liza.gates.findings import new_dependency
from liza.git.repo import Repo
from liza.languages.faults.nodes import descendants, start_of
from liza.languages.faults.source import Source
from liza.languages.registry import syntax_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_CONSTRUCTORS = ("__init__", "__new__", "constructor")  # A test calls these by the name of their class.
_NAMES = re.compile(r"identifier$|^constant$")  # Kinds of node.


def text(repo: Repo, past: PastCommit) -> str:
    change = Change(repo, past.parent, past.commit)
    used = _words("\n".join(change.added.get(path, "") for path in past.tests))
    lines = []
    for path in past.code:
        needed = _needed_in(change, path, used)
        if needed:
            lines.append(f"In {path} (a new file):" if change.is_new(path) else f"In {path}:")
            lines += [f"    {item}" for item in needed]
    parts = [past.message]
    if lines:
        parts.append("\n".join(["Other code will rely on these names and signatures.", *lines]))
    dependencies = new_dependency.find(change)
    if dependencies:
        parts.append(f"The change needs new packages. {dependencies.detail}.")
    return "\n\n".join(parts)


def _needed_in(change: Change, path: str, used: set[str]) -> list[str]:
    """The new signatures and names of a file that are among the words `used` by the tests."""
    file = change.file(path)
    if not file.after or not file.may_be_parsed:
        return []
    old = set(_signatures(path, file.before or ""))
    new = [(name, header) for name, header in _signatures(path, file.after) if (name, header) not in old]
    needed = [_with_owner(name, header) for name, header in new if _called_as(name) in used]
    candidates = (_identifiers(path, file.after) & used) - _words("\n".join(needed))
    return needed + sorted(name for name in candidates if not _is_in_parent(change, name))


def _signatures(path: str, code: str) -> Iterator[tuple[str, str]]:
    """Each function's full name, and its text up to its body."""
    source = parsing.parse(path, code)
    if source is None:
        return
    for function in source.functions:
        yield source.name_of(function), _header(source, function)


def _header(source: Source, function: "SgNode") -> str:
    """A function's text up to its body, without comments, which may explain the answer."""
    body = function.field("body")
    assert body
    header = source.text[start_of(function) : start_of(body)]
    for node in descendants(function):
        if node.kind() in source.faults.comments and start_of(node) < start_of(body):
            header = header.replace(node.text(), "")
    return " ".join(header.split()).removesuffix(":")


def _called_as(name: str) -> str:
    *owners, last = name.split(".")
    return owners[-1] if owners and last in _CONSTRUCTORS else last


def _with_owner(name: str, header: str) -> str:
    """A closure's header lacks its name, and a method's lacks its class."""
    return header if name in _words(header) else f"{name}: {header}"


def _identifiers(path: str, code: str) -> set[str]:
    """All names in the code. This works also in languages whose functions Liza cannot tell apart."""
    from ast_grep_py import SgRoot

    syntax = syntax_of(path)
    if syntax is None:
        return set()
    root = SgRoot(code, syntax.grammars[path[path.rfind(".") :]]).root()
    return {node.text() for node in descendants(root) if _NAMES.search(node.kind())}


def _is_in_parent(change: Change, name: str) -> bool:
    search = change.repo.git.run("grep", "-qIwF", "-e", name, change.base, ok=(0, 1))
    return search.returncode == 0


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))
