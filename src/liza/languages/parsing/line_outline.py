"""A rough outline of tests, line by line, for a file that no grammar covers or that does not parse."""

import re

from liza.languages.parsing.outline import Check, Definition

_LONGEST_LINE = 2000
_DEFINITION = re.compile(r"""\b(?:def|fn|func|function|void)\s+(\w+)|^@?(?:test|it)\b[ (]*["'`](.+?)["'`]""")
_ASSERTION = re.compile(r"(?i:assert)|\b(expect|refute|should)|\bt\.(Error|Fatal)|^\[\[? ")
_SKIP = re.compile(r"(?i)^[@\[#]*(x?skip|ignore|disabled)|\.(skip|only|todo)|markTest(Skipped|Incomplete)|@tag :skip")
_NOT_A_STATEMENT = re.compile(r"$|#(?![\[a-z])|//|/?\*|(import|from|use|using)\b")


def statements(text: str) -> list[str]:
    """The lines that are not blank, a comment or an import."""
    lines = [line.strip() for line in text.splitlines()]
    return [line for line in lines if not _NOT_A_STATEMENT.match(line)]


def line_outline(text: str) -> list[Definition]:
    file = Definition("")
    definitions = [file]
    for whole_line in statements(text):
        line = whole_line[:_LONGEST_LINE]
        defined = _DEFINITION.search(line)
        if defined:
            definitions.append(Definition(defined[1] or defined[2]))
        current = definitions[-1]
        if not defined:
            current.words |= {line}
        if _ASSERTION.search(line):
            current.checks.append(Check(re.sub(r"""[\s"'`,;]""", "", whole_line)))
            current.is_test = current is not file
        if _SKIP.search(line):
            file.skips.add(f"{len(file.skips)}")  # Lines do not show which test a skip belongs to, so they are counted.
    return definitions
