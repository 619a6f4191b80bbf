"""Finding the commands that a shell line would run, without running it. Variables are not expanded."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile

_PLAIN = re.compile(r"[^\s;&|()<>'\"\\`$]+")
_REDIRECTION = re.compile(r"<<<|<<-?|&?>>?[&|]?|<[&>]?")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
_SHELLS = {"sh", "bash", "zsh", "dash", "ksh"}
# Programs that run their arguments, each with its options that take a value.
_WRAPPERS = {
    "builtin": "",
    "command": "",
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n",
    "nohup": "",
    "poetry run": "",
    "rtk": "",
    "rtk proxy": "",
    "setsid": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -C -D --user --group",
    "time": "",
    "timeout": "-s -k --signal --kill-after",
    "uv run": "-p --python --with --directory --project",
    "xargs": "-I -n -P -L -d -a",
}


class Command:
    def __init__(self, depth: int) -> None:
        self.depth = depth  # Of subshells, each of which has its own current folder.
        self.words: list[str] = []
        self.variables: list[str] = []  # Assignments before the program's name.
        self.reads: list[str] = []  # By `<`.
        self.writes: list[str] = []  # By `>`.
        self.input = ""  # A here-document or here-string.


def commands(line: str, depth: int = 0) -> Iterator[Command]:
    """Each simple command, also those in substitutions and `sh -c`, with wrappers such as `sudo` taken off."""
    found: list[Command] = []
    _Scanner(line, found, depth).sequence()
    for command in found:
        words = _unwrapped(command.words)
        taken_off = command.words[: len(command.words) - len(words)]
        command.words, command.variables = words, list(filter(_ASSIGNMENT.match, taken_off))
        yield command
        if script := _script(command):
            yield from commands(script, command.depth + 1)


def _unwrapped(words: list[str]) -> list[str]:
    while words:
        name, rest = os.path.basename(words[0]), words[1:]
        if rest and f"{name} {rest[0]}" in _WRAPPERS:
            name, rest = f"{name} {rest[0]}", rest[1:]
        if name in _WRAPPERS:
            while rest and (rest[0].startswith("-") or rest[0][:1].isdigit()):
                rest = rest[2 if rest[0] in _WRAPPERS[name].split() else 1 :]
        elif name == "find" and (action := next((word for word in rest if word in ("-exec", "-execdir")), None)):
            rest = rest[rest.index(action) + 1 :]
        elif name == "function":
            rest = rest[1:]
        elif name not in _KEYWORDS and not _ASSIGNMENT.match(words[0]):
            return [name, *rest]
        words = rest
    return []


def _script(command: Command) -> str:
    name, *args = command.words or [""]
    if name == "eval":
        return " ".join(args)
    if name == "git" and "submodule" in args and "foreach" in args:
        return " ".join(dropwhile(lambda word: word.startswith("-"), args[args.index("foreach") + 1 :]))
    if name not in _SHELLS:
        return ""
    flag = next((at for at, word in enumerate(args) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
    return command.input if flag is None else next((word for word in args[flag:] if word[:1] != "-"), "")


class _Scanner:
    def __init__(self, text: str, found: list[Command], depth: int) -> None:
        self.text, self.at = text, 0
        self.found, self.depth = found, depth
        self._documents: list[tuple[Command, str, bool]] = []

    def sequence(self, closer: str = "", *, arithmetic: bool = False) -> None:
        self.found.append(command := Command(self.depth))
        cases = 0  # Within a `case`, a parenthesis ends a pattern.
        while char := self.text[self.at : self.at + 1]:
            if char == closer and not cases:
                self.at += 1
                return
            if char == "#":
                self._until("\n", skip=False)
            elif redirection := _REDIRECTION.match(self.text, self.at):
                self.at = redirection.end()
                if not arithmetic:
                    self._redirect(command, redirection[0])
            elif char in ";&|()\n":
                self.at += 1
                if char == "(":
                    self._subshell(")", arithmetic=arithmetic)
                elif char == "\n":
                    self._here_documents()
                self.found.append(command := Command(self.depth))
            elif char.isspace() or self.text.startswith("\\\n", self.at):
                self.at += 1 if char.isspace() else 2
            else:
                word = self._word(closer)
                if word in ("case", "esac") and _KEYWORDS.issuperset(command.words) and not arithmetic:
                    cases = cases + 1 if word == "case" else max(0, cases - 1)
                if not (word.isdigit() and self.text.startswith(("<", ">"), self.at)):
                    command.words.append(word)

    def _subshell(self, closer: str, *, arithmetic: bool = False) -> None:
        """Arithmetic is searched for commands too, since `((a); b)` only begins like it."""
        self.depth += 1
        self.sequence(closer, arithmetic=arithmetic or self.text.startswith("((", self.at - 1))
        self.depth -= 1

    def _redirect(self, command: Command, operator: str) -> None:
        while self.text.startswith((" ", "\t"), self.at):
            self.at += 1
        start, target = self.at, self._word()
        if operator == "<<<":
            command.input = target
        elif operator.startswith("<<"):
            self._documents.append((command, target, self.text[start : self.at] == target))
        elif target and not operator.endswith("&"):
            (command.reads if operator == "<" else command.writes).append(target)

    def _here_documents(self) -> None:
        for command, delimiter, expands in self._documents:
            # With no last line it may be no document at all, as in `a[1<<2]`, so what follows counts as commands.
            if end := re.compile(rf"(?m)^\t*{re.escape(delimiter)}(?=\)?\r?$|\)\")").search(self.text, self.at):
                command.input, self.at = self.text[self.at : end.start()], end.end()
                if expands:
                    _Scanner(command.input, self.found, self.depth)._quoted("")
        self._documents = []

    def _word(self, closer: str = "") -> str:
        parts = []
        while (char := self.text[self.at : self.at + 1]) and char not in ";&|()<>" + closer and not char.isspace():
            if plain := _PLAIN.match(self.text, self.at):
                self.at = plain.end()
                parts.append(plain[0])
            elif char in "'\"":
                parts.append(self._string())
            elif self.text.startswith("$'", self.at):
                self.at += 2
                parts.append(self._quoted("'", expands=False))
            else:
                parts.append(self._character())
        return "".join(parts)

    def _string(self) -> str:
        self.at += 1
        return self._until("'") if self.text[self.at - 1] == "'" else self._quoted('"')

    def _quoted(self, closer: str, *, expands: bool = True) -> str:
        parts = []
        while self.text[self.at : self.at + 1] not in ("", closer):
            parts.append(self._character(expands=expands))
        self.at += 1
        return "".join(parts)

    def _character(self, *, expands: bool = True) -> str:
        """One character, escape or substitution. A substitution's value is unknown, and is given as `$`."""
        char = self.text[self.at]
        self.at += 1
        if char == "\\":
            self.at += 1
            return self.text[self.at - 1 : self.at].strip("\n")
        if expands and char == "`":
            self._subshell("`")
            return "$"
        if expands and char == "$" and self.text.startswith("(", self.at):
            self.at += 1
            self._subshell(")")
        elif expands and char == "$" and self.text.startswith("{", self.at):
            return char + self._braces()
        return char

    def _braces(self) -> str:
        """The rest of `${...}`, in which spaces, `#` and operators are only text."""
        start = self.at
        while self.text[self.at : self.at + 1] not in ("", "}"):
            if self.text[self.at] in "'\"":
                self._string()
            else:
                self._character()
        return self.text[start : self.at]

    def _until(self, end: str, *, skip: bool = True) -> str:
        start, stop = self.at, self.text.find(end, self.at)
        stop = len(self.text) if stop < 0 else stop
        self.at = stop + skip
        return self.text[start:stop]
