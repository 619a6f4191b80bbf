"""Finding the commands that a shell line would run, without running it. Variables are not expanded."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile

_PLAIN = re.compile(r"[^\s;&|()<>'\"\\`$]+")
_REDIRECTION = re.compile(r"<<<|<<-?|&?>>?[&|]?|<[&>]?")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
_FIND_ACTIONS = {"-exec", "-execdir"}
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
        command.words = words
        command.variables = list(filter(_ASSIGNMENT.match, taken_off))
        yield command
        script = _script(command)
        if script:
            yield from commands(script, command.depth + 1)


def _unwrapped(words: list[str]) -> list[str]:
    wrapper = ""
    while words:
        name = os.path.basename(words[0])
        rest = words[1:]
        if rest and f"{name} {rest[0]}" in _WRAPPERS:
            name = f"{name} {rest.pop(0)}"
        if name in _WRAPPERS:
            wrapper = name
            words = _without_options(rest, with_value=_WRAPPERS[name].split())
        elif name == "find" and not _FIND_ACTIONS.isdisjoint(rest):
            words = list(dropwhile(lambda word: word not in _FIND_ACTIONS, rest))[1:]
        elif name == "function":
            words = rest[1:]
        elif name in _KEYWORDS or _ASSIGNMENT.match(words[0]):
            words = rest
        else:
            return [name, *rest]
    return ["env"] if wrapper == "env" else []  # With nothing to run, it prints the environment.


def _without_options(words: list[str], *, with_value: list[str]) -> list[str]:
    """A leading number is an argument of the wrapper too, as in `timeout 5`."""
    while words and (words[0].startswith("-") or words[0][:1].isdigit()):
        length = 2 if words[0] in with_value else 1
        words = words[length:]
    return words


def _script(command: Command) -> str:
    name, *args = command.words or [""]
    if name == "eval":
        return " ".join(args)
    if name == "git" and "submodule" in args and "foreach" in args:
        return " ".join(dropwhile(lambda word: word.startswith("-"), args[args.index("foreach") + 1 :]))
    if name not in _SHELLS:
        return ""
    from_dash_c = list(dropwhile(lambda word: not re.fullmatch(r"-[a-z]*c[a-z]*", word), args))
    if not from_dash_c:
        return command.input
    return next((word for word in from_dash_c if not word.startswith("-")), "")


class _Scanner:
    def __init__(self, text: str, found: list[Command], depth: int) -> None:
        self.text = text
        self.at = 0
        self.found = found
        self.depth = depth
        self._documents: list[tuple[Command, str, bool]] = []  # With each one's delimiter, and whether it expands.

    def _peek(self) -> str:
        """The next character, or nothing at the end."""
        return self.text[self.at : self.at + 1]

    def _new_command(self) -> Command:
        command = Command(self.depth)
        self.found.append(command)
        return command

    def sequence(self, closer: str = "", *, arithmetic: bool = False) -> None:
        command = self._new_command()
        cases = 0  # Within a `case`, a parenthesis ends a pattern.
        while self._peek():
            char = self._peek()
            if char == closer and not cases:
                self.at += 1
                return
            redirection = _REDIRECTION.match(self.text, self.at)
            if char == "#":
                self._until("\n")
            elif redirection:
                self.at = redirection.end()
                if not arithmetic:
                    self._redirect(command, redirection[0])
            elif char in ";&|()\n":
                self.at += 1
                if char == "(":
                    self._subshell(")", arithmetic=arithmetic)
                elif char == "\n":
                    self._here_documents()
                command = self._new_command()
            elif char.isspace():
                self.at += 1
            elif self.text.startswith("\\\n", self.at):
                self.at += 2
            else:
                word = self._word(closer)
                starts_command = _KEYWORDS.issuperset(command.words) and not arithmetic
                if starts_command and word == "case":
                    cases += 1
                elif starts_command and word == "esac" and cases:
                    cases -= 1
                is_file_descriptor = word.isdigit() and self._peek() in ("<", ">")
                if not is_file_descriptor:
                    command.words.append(word)

    def _subshell(self, closer: str, *, arithmetic: bool = False) -> None:
        """Arithmetic is searched for commands too, since `((a); b)` only begins like it."""
        self.depth += 1
        self.sequence(closer, arithmetic=arithmetic or self.text.startswith("((", self.at - 1))
        self.depth -= 1

    def _redirect(self, command: Command, operator: str) -> None:
        while self._peek() in (" ", "\t"):
            self.at += 1
        start = self.at
        target = self._word()
        if operator == "<<<":
            command.input = target
        elif operator.startswith("<<"):
            is_unquoted = self.text[start : self.at] == target
            self._documents.append((command, target, is_unquoted))
        elif target and operator == "<":
            command.reads.append(target)
        elif target and not operator.endswith("&"):
            command.writes.append(target)

    def _here_documents(self) -> None:
        for command, delimiter, expands in self._documents:
            last_line = re.compile(rf"(?m)^\t*{re.escape(delimiter)}(?=\)?\r?$|\)\")")
            end = last_line.search(self.text, self.at)
            if not end:  # It may be no document at all, as in `a[1<<2]`, so what follows counts as commands.
                continue
            command.input = self.text[self.at : end.start()]
            self.at = end.end()
            if expands:
                _Scanner(command.input, self.found, self.depth)._quoted("")
        self._documents = []

    def _word(self, closer: str = "") -> str:
        parts = []
        while self._peek():
            char = self._peek()
            if char.isspace() or char in ";&|()<>" + closer:
                break
            plain = _PLAIN.match(self.text, self.at)
            if plain:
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
        quote = self._peek()
        self.at += 1
        if quote == '"':
            return self._quoted(quote)
        content = self._until(quote)
        self.at += 1
        return content

    def _quoted(self, closer: str, *, expands: bool = True) -> str:
        parts = []
        while self._peek() not in ("", closer):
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
        while self._peek() not in ("", "}"):
            if self.text[self.at] in "'\"":
                self._string()
            else:
                self._character()
        return self.text[start : self.at]

    def _until(self, end: str) -> str:
        """The text up to `end`, which is left unread, or all the rest."""
        start = self.at
        self.at = self.text.find(end, start)
        if self.at < 0:
            self.at = len(self.text)
        return self.text[start : self.at]
