"""Telling a command that could not run from one that ran and failed."""

import re
import shlex

from liza.checkouts.checkout import CommandRun

_OPERATORS = "();|&"
_ASSIGNMENT = re.compile(r"\w+=")
_KEYWORDS = {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "time"}
_COMPOUND = {"for", "case", "esac", "function"}
_SHELL_ERRORS = {126: "its program cannot be executed", 127: "a program in it was not found"}
_KILLED = (-9, 137)
_SHELL_SYNTAX = re.compile(r"^sh: .*(syntax error|unexpected EOF).*", re.IGNORECASE | re.MULTILINE)
_NO_SUCH_TARGET = r"no module named|missing script|no rule to make target|no such command"
_NO_SUCH_FILE = r"can(?:'t|not) (?:open|find module)|no such file"
_FOUND_NO_TESTS = re.compile(
    r"^(ERROR: (file or directory )?not found|\W*no tests? (ran|found|files found)).*", re.IGNORECASE | re.MULTILINE
)


def simple_commands(command: str) -> list[list[str]]:
    """The words of each command in a list or a pipeline. None where the text is beyond a simple reading."""
    if "<<" in command:
        return []
    lexer = shlex.shlex(command, posix=True, punctuation_chars=f"{_OPERATORS}<>")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            is_before_program = not commands[-1] and (word in _KEYWORDS or _ASSIGNMENT.match(word))
            if word and not word.strip(_OPERATORS):
                commands.append([])
            elif not is_before_program:
                commands[-1].append(word)
    except ValueError:
        return []
    commands = [words for words in commands if words]
    return [] if any(words[0] in _COMPOUND for words in commands) else commands


def syntax_error(run: CommandRun) -> str:
    found = _SHELL_SYNTAX.search(run.output) if run.code == 2 else None
    return found[0] if found else ""


def missing_programs(run: CommandRun) -> list[str]:
    """By the shell's own words, since a pipeline hides its exit code."""
    programs = [words[0] for words in simple_commands(run.command)]
    said = r"^sh: .*(?<!\S){}: (command not found|not found|No such file or directory)"
    return [name for name in programs if re.search(said.format(re.escape(name)), run.output, re.MULTILINE)]


def missing_behind_wrappers(run: CommandRun) -> list[str]:
    """The programs that `env`, `timeout` or another shell did not find."""
    complaints = re.findall(r"([\w./+-]+)\W?: (?:command not found|not found|No such file)", run.output)
    return [name for name in complaints if name in run.command] if run.code == 127 else []


def missing_targets(run: CommandRun) -> list[str]:
    """The modules, scripts and build targets that a program was asked to run, and said that it does not have."""
    return _said_to_be_missing(run, _NO_SUCH_TARGET)


def why(run: CommandRun) -> str:
    """Empty if the command really ran, so that its exit code says something about the code."""
    if run.timed_out:
        return f"it {run.ending}"
    if run.ok:
        return ""
    if run.code in _KILLED:
        return "it was killed"
    missing = [*missing_programs(run), *missing_targets(run), *_said_to_be_missing(run, _NO_SUCH_FILE)]
    if missing:
        return f"{missing[0]} was not found"
    if _FOUND_NO_TESTS.search(run.output):
        return "it found no test to run"
    return _SHELL_ERRORS.get(run.code) or syntax_error(run)


def _said_to_be_missing(run: CommandRun, phrases: str) -> list[str]:
    """Only a program's first operand counts. A later one may be the very input that the code mishandles."""
    complaints = [line for line in run.output.splitlines() if re.search(phrases, line, re.IGNORECASE)]
    missing = []
    for words in simple_commands(run.command):
        operands = [word for word in words[1:] if not word.startswith("-") and word != "run"]
        name = operands[0].removeprefix("./") if operands else ""
        mention = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)")
        if name and any(mention.search(line) for line in complaints):
            missing.append(name)
    return missing
