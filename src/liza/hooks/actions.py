"""What a tool call would do: its commands, and the files that each reads, writes and removes."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from liza.hooks import shell, variables

_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_PRINTS = re.compile(r"cat|tac|nl|head|tail|less|more|bat|cut|sort|uniq|diff|strings|xxd|od|hexdump|base64")
_SEARCHES = re.compile(r"[ef]?grep|rg|ag|sed|g?awk|jq|yq")  # Some operands are patterns, such as `process.env`.
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_IN_PLACE = re.compile(r"-[a-zA-HJ-LN-Z0-9]*i|--in-place")  # Perl's -I and -M are followed by a name.
_FIND_FILTER = re.compile(r"-i?(name|path|regex|wholename)|-empty|-[acm](time|min)|-newer|-size")
_BRACES = re.compile(r"(?<!\$)\{([^{},]*,[^{}]*)\}")
_UNKNOWN = "/$"  # A folder that only the shell knows.


class Action(NamedTuple):
    """One simple command, or one call of a file tool. Paths are as the agent wrote them."""

    cwd: str
    words: Sequence[str] = ()
    variables: Sequence[str] = ()  # Set for this command, as in `HUSKY=0`.
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    removes: Sequence[str] = ()

    def resolve(self, path: str) -> str:
        return os.path.realpath(_absolute(path, self.cwd))

    def locate(self, path: str) -> str:
        """The same, but a link at the end is not followed: removing one leaves its target alone."""
        folder, name = os.path.split(_absolute(path, self.cwd))
        return os.path.normpath(os.path.join(os.path.realpath(folder), name))

    def changed(self) -> list[tuple[str, str]]:
        """Each file that is written or removed, as it was named and as an absolute path."""
        written = [(path, self.resolve(path)) for path in self.writes]
        return written + [(path, self.locate(path)) for path in self.removes]


def of_call(event: dict[str, Any], cwd: str) -> Iterator[Action]:
    tool, given = event["tool_name"], event["tool_input"]
    named = [given[key] for key in ("file_path", "notebook_path", "path", "glob") if given.get(key)]
    if tool == "Bash":
        yield from _of_shell(given["command"], cwd)
    elif tool == "apply_patch":
        yield Action(cwd, writes=_PATCHED.findall(given["command"]))
    elif tool in _EDITORS:
        yield Action(cwd, writes=named)
    else:
        yield Action(cwd, reads=named)


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _absolute(path: str, cwd: str) -> str:
    path = re.sub(r"^\$\{?PWD\b\}?", ".", path)
    return os.path.join(cwd, os.path.expandvars(os.path.expanduser(path)))


def _of_shell(line: str, cwd: str) -> Iterator[Action]:
    folders = [cwd]  # The current one of the shell, and of each subshell within it.
    sourced: list[tuple[str, int]] = []  # Each file that was loaded, with the depth of the shell that has it.
    for command in shell.commands(line):
        sourced = [(file, depth) for file, depth in sourced if depth <= command.depth]
        folders = (folders + folders[-1:] * command.depth)[: command.depth + 1]
        cwd = folders[-1]
        name, *args = command.words or [""]
        if name == "cd" and args:
            folders[-1] = os.path.realpath(_absolute(_UNKNOWN if args == ["-"] else args[-1], cwd))
        if name in ("source", ".") and args:
            sourced.append((os.path.normpath(_absolute(args[0], cwd)), command.depth))
        reads = [*command.reads, *_shown(name, args, cwd)]
        reads += [file for file, _ in sourced if variables.prints_from(file, command.words)]
        writes = [*command.writes, *_written(name, args, cwd)]
        if name == "apply_patch":
            writes += _PATCHED.findall("\n".join([command.input, *args]))
        yield Action(cwd, command.words, command.variables, reads, writes, _removed(name, args, cwd))


def _shown(name: str, args: list[str], cwd: str) -> list[str]:
    """The files whose content a command would print, copy or send."""
    operands = _operands(args)
    if _SEARCHES.fullmatch(name):
        return _existing(operands[1:], cwd)
    if name in ("cp", "scp", "rsync"):
        return operands[:-1]
    if name == "curl":
        uploaded = [word for before, word in pairwise(args) if before in ("-T", "--upload-file")]
        return uploaded + [word.partition("@")[2] for word in args if re.match(r"(\w+=|-d)?@", word)]
    if name == "git" and operands[:1] in (["show"], ["diff"], ["blame"]):
        return [word.rpartition(":")[2] for word in operands if not word.startswith(":!")]
    return operands + _existing(operands, cwd) if _PRINTS.fullmatch(name) else []


def _written(name: str, args: list[str], cwd: str) -> list[str]:
    operands = _operands(args)
    if name in ("sed", "perl") and any(map(_IN_PLACE.match, args)):
        return _existing(operands, cwd)
    if name in ("tee", "touch"):
        return operands
    if name in ("truncate", "chmod"):
        return _existing(operands, cwd)
    if name == "dd":
        return [word.removeprefix("of=") for word in operands if word.startswith("of=")]
    if name not in ("cp", "mv") or len(operands) < 2:
        return []
    *sources, destination = operands
    if os.path.isdir(_absolute(destination, cwd)):
        return [os.path.join(destination, os.path.basename(source.rstrip("/"))) for source in sources]
    replaces_link = name == "mv" and os.path.islink(_absolute(destination, cwd))
    return [] if replaces_link else [destination]


def _removed(name: str, args: list[str], cwd: str) -> list[str]:
    operands = _operands(args)
    if name == "git" and operands[:1] in (["rm"], ["mv"]) and "--cached" not in args:
        name, operands = operands[0], operands[1:]
    if name == "mv":
        operands = operands[:-1]
    elif name == "ln":  # It takes the place of its last operand, unless that is a folder.
        operands = [word for word in operands[1:][-1:] if not os.path.isdir(_absolute(word, cwd))]
    elif name == "find" and "-delete" in args and not any(map(_FIND_FILTER.fullmatch, args)):
        operands = list(takewhile(lambda word: not word.startswith("-"), args)) or ["."]
    elif name not in ("rm", "unlink", "shred"):
        return []
    operands = [path for word in operands for path in _braces_expanded(word)]
    return list(dict.fromkeys([*operands, *_existing(operands, cwd)]))


def _braces_expanded(word: str) -> list[str]:
    """The first list only, as in `./{.git,dist}`."""
    found = _BRACES.search(word)
    if not found:
        return [word]
    return [word[: found.start()] + choice + word[found.end() :] for choice in found[1].split(",")]


def _operands(args: list[str]) -> list[str]:
    pairs = zip(["", *args], args, strict=False)
    return [word for before, word in pairs if word and before != "--exclude" and not word.startswith("-")]


def _existing(words: list[str], cwd: str) -> list[str]:
    return [path for word in words for path in glob.glob(os.path.expandvars(os.path.expanduser(word)), root_dir=cwd)]
