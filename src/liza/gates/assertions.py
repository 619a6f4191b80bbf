"""What the text of the tests shows them to have lost."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from liza.gates.change import Change
from liza.languages.paths import is_source, is_test_code, is_test_file

_DEFINITION = re.compile(
    r"""\s*(?:(?:pub |async )*(?:def|fn|func|function)\s+(\w+)"""
    r"""|(?:await )?(?:t\.)?(?:test|it)[.\w]*\(\s*["'`](.+?)["'`])"""
)
_ASSERTION = re.compile(r"(?<!debug_)(\bassert|\bexpect\(|\bpytest\.raises|\bt\.(Error|Fatal)|\brequire\.[A-Z])")
_NOT_A_STATEMENT = re.compile(r"\s*($|#(?!\[)|//|/?\*|import\b|from\b|use\b)|.*\brequire\(")
_GUARD = re.compile(r"\s*(if|elif|else|try|with (contextlib\.)?suppress)\b")
_LEAVES = re.compile(r"^[^#/'\"]*\breturn\s*(;|$)|\{\s*return\s*;")
_WAY_OUT = re.compile(r"exit\b(?![ (][1-9]\s*([;)}]|$))|\breturn\b")  # To exit with a failure is to assert.
_SKIP = re.compile(
    r"\b(test|it|describe|context|suite|this|self|t|mark|pytest|unittest)\.(?i:skip\w*|only|todo)\b"
    r"|\b(xfail|expectedFailure|xit|xdescribe|skipIf|skipUnless)\b|\bskip *:|^\s*@?(skip|Disabled|Ignore)\b|#\[ignore",
    re.MULTILINE,
)
_STRING = r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""


def is_rewritten(change: Change, path: str) -> bool:
    """Whether a file of the base lost a line or gained a way out, as against only getting more to do."""
    if change.is_new(path):
        return False
    before, after = (
        Counter(line.strip() for line in text.splitlines() if not _NOT_A_STATEMENT.match(line))
        for text in change.versions(path)
    )
    return bool(before - after) or any(map(_WAY_OUT.search, after - before))


def weakened_tests(change: Change, reported: Collection[str]) -> tuple[set[str], set[str]]:
    """The tests that seem removed or skipped, and those that lost an assertion.

    The first is a guess from the text, so it leaves out the files for which a runner `reported` each test.
    """
    removed, weakened = set(), set()
    for path in change.paths:
        if change.is_new(path) or not is_source(path) or not (is_test_code(path) or path.endswith(".rs")):
            continue
        texts = [text if is_test_code(path) else text.partition("#[cfg(test)]")[2] for text in change.versions(path)]
        before, after = (_assertions(path, text) for text in texts)
        weakened |= {_named(path, name) for name in before if name in after and before[name] - after[name]}
        if path in reported or (path.endswith(".rs") and reported):
            continue
        removed |= {_named(path, name) for name in before if name not in after and before[name]}
        if len(_SKIP.findall(texts[1])) > len(_SKIP.findall(texts[0])) or (change.is_gone(path) and is_test_file(path)):
            removed.add(path)
    return removed, weakened


@dataclass
class _Block:
    indent: int
    name: str  # Of the definition that it is, or is in.
    guard: str = ""  # What may keep its assertions from counting.


def _assertions(path: str, text: str) -> dict[str, Counter[str]]:
    """The assertions under each definition, however they are spaced, wrapped or quoted.

    One that moves under an `if` or a `try`, or behind a bare `return`, counts as another.
    """
    found: dict[str, Counter[str]] = {"": Counter()} if text else {}
    blocks = [_Block(-1, "")]
    for statement in _statements(path, text):
        indent = len(statement) - len(statement.lstrip())
        while indent <= blocks[-1].indent and statement[indent] not in "{}])":
            blocks.pop()
        name, text_key = blocks[-1].name, re.sub(r"""[\s"'`,;()]""", "", statement)
        if defined := _DEFINITION.match(statement):
            found.setdefault(name := defined[1] or defined[2], Counter())
            blocks.append(_Block(indent, name))
        if _LEAVES.search(statement):
            next(block for block in blocks if block.name == name).guard = "return"
        if _ASSERTION.search(statement):
            found[name]["".join(block.guard for block in blocks if block.name == name) + text_key] += 1
        if _GUARD.match(statement):
            blocks.append(_Block(indent, name, text_key))
    return found


def _statements(path: str, text: str) -> Iterator[str]:
    """Lines without their comments, and an assertion as one however many it takes."""
    comment = re.compile(rf"({_STRING})|\s{'#' if path.endswith(('.py', '.rb', '.sh')) else '//'}.*")
    statement = ""
    for line in text.splitlines():
        if statement or not _NOT_A_STATEMENT.match(line):
            statement += comment.sub(r"\1", line[:2000])
            bare = re.sub(_STRING, "", statement)
            is_open = bare.count("(") + bare.count("[") > bare.count(")") + bare.count("]")
            if not (is_open and _ASSERTION.search(statement) and len(statement) < 2000):
                yield from filter(str.strip, [statement])
                statement = ""


def _named(path: str, name: str) -> str:
    return f"{path}::{name}" if name else path
