"""Reading a project's .env files, to learn which values to keep secret."""

import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from liza.util.text import decode

if TYPE_CHECKING:
    from dotenv.parser import Binding

_FILE_NAME = re.compile(r"\.env(\..*|rc)?|.*\.env")
_TEMPLATE = re.compile("example|sample|template|dist")
_VARIABLE = re.compile(r"[\w.-]+")
# Two spellings that Node's dotenv reads and Python's does not.
_WITH_COLON = re.compile(r"\A(\s*(?:export\s+)?[\w.-]+)[ \t]*:")
_IN_BACKTICKS = re.compile(r"=[ \t]*`([^`]*)`")
_UNQUOTED_WORD = re.compile(r"""[^=]*=[ \t]*([^\s'"`;#][^\s;#]*)""")
# Two that a shell reads: `NAME=${NAME:-value}`, and `export MODE=test NAME=value`.
_DEFAULT = re.compile(r"\$\{\w+:?[-=]([^}]+)\}")
_FURTHER_ASSIGNMENT = re.compile(r"""\s(\w+)=['"]?([^\s'";]+)""")
_SECRET_WORD = re.compile("key|token|secret|pass|://", re.IGNORECASE)


@dataclass
class Contents:
    assignments: list[tuple[str, str]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # Places only: what stands there may be a secret.


def paths(root: Path) -> list[Path]:
    names = (name for name in os.listdir(root) if _FILE_NAME.fullmatch(name))
    return [root / name for name in sorted(names) if (root / name).is_file()]


def read(root: Path) -> Contents:
    contents = Contents()
    for path in paths(root):
        if _TEMPLATE.search(path.name):
            continue
        try:
            text = decode(path.read_bytes(), errors="replace")
        except OSError:
            contents.unread.append(path.name)
            continue
        for binding in _parse(text):
            _add(contents, path, binding)
    return contents


def _parse(text: str) -> list["Binding"]:
    from dotenv.parser import parse_stream  # Most projects have no such file.

    return list(parse_stream(io.StringIO(text, newline=None)))


def _add(contents: Contents, path: Path, binding: "Binding") -> None:
    written = binding.original.string
    blank_lines = written.removesuffix(written.lstrip()).count("\n")
    place = f"{path.name}, line {binding.original.line + blank_lines}"
    if _WITH_COLON.match(written):
        binding = _parse(_WITH_COLON.sub(r"\1=", written))[0]
    if binding.key and binding.value:
        contents.assignments += [(binding.key, value) for value in _readings(binding.value, binding.original.string)]
        contents.assignments += [(binding.key, value) for value in _DEFAULT.findall(binding.value)]
        contents.assignments += _FURTHER_ASSIGNMENT.findall(binding.value)

    has_odd_name = binding.key is not None and not _VARIABLE.fullmatch(binding.key)
    has_open_backtick = (binding.value or "").startswith("`") and not _IN_BACKTICKS.search(binding.original.string)
    has_unknown_bytes = "\ufffd" in (binding.value or "")
    is_shell_code = path.name == ".envrc" and not _SECRET_WORD.search(written)
    if (binding.error or has_odd_name or has_open_backtick or has_unknown_bytes) and not is_shell_code:
        contents.unread.append(place)


def _readings(value: str, written: str) -> set[str]:
    """Programs differ on where a value ends, and any of them may print what it read."""
    if value.startswith("`"):
        quoted = _IN_BACKTICKS.search(written)
        return {quoted[1] if quoted else value[1:]}
    first_word = _UNQUOTED_WORD.match(written)
    return {value, first_word[1]} if first_word else {value}
