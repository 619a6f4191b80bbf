"""Which of a linter's messages, and which of a formatter's rewrites, a change brought. No disk and no git."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

_FILE_HEADER = re.compile(r'diff --git "?a/(.*?)"? "?b/(.*?)"?$')
_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")

_LEADING_PLACE = re.compile(r"\s*(?:--> )?(.+?):(\d+)")  # The only form in which a path may hold spaces.
_PLACE = re.compile(r"""([^\s:"'(]+)(?::|\(|"?,? line )(\d+)""")
_PLACE_UNDER_HEADING = re.compile(r"\s+(\d+):\d+\s")  # As eslint and yamllint print it, below the file's name.
_WORD = re.compile(r"""[^\s:"'`(),]+""")
_SAYS_ERROR = re.compile(r"\b(error|failed|cannot|would reformat)\b", re.IGNORECASE)
_NUMBER = re.compile(r"\b\d+(\.\d+)?(m?s)?\b")
_QUOTED_SOURCE = re.compile(r"\s*>?\s*\d*\s*[|│]")
_COUNT = re.compile(
    r"\W*((found|fixed|checked) )?\d+ (\w+ )?(file|error|warning|problem|issue|fixable|fix|passed|failed)(e?s)?\b",
    re.IGNORECASE,
)
_PROGRESS = re.compile(r"^(checking|processing|linting|scanning) |(\(unchanged\)|\bok|\bpassed)$", re.IGNORECASE)


@dataclass
class Hunk:
    old: range  # For an insertion it is empty, and starts at the line before.
    new: range
    lines: list[str] = field(default_factory=list)


@dataclass
class FilePatch:
    old_path: str
    hunks: list[Hunk] = field(default_factory=list)

    def added_lines(self) -> set[int]:
        return {number for hunk in self.hunks for number in hunk.new}


Patch = Mapping[str, FilePatch]  # By the path after the change.


@dataclass(frozen=True)
class Message:
    text: str
    path: str = ""
    line: int = 0


def read_patch(text: str) -> Patch:
    """From a diff without context lines."""
    patch: dict[str, FilePatch] = {}
    current = FilePatch("")
    for line in text.split("\n"):
        file_header = _FILE_HEADER.match(line)
        hunk_header = _HUNK_HEADER.match(line)
        if file_header:
            current = FilePatch(file_header[1])
            patch[file_header[2]] = current
        elif hunk_header:
            old_start, old_count, new_start, new_count = map(int, hunk_header.groups("1"))
            current.hunks.append(Hunk(range(old_start, old_start + old_count), range(new_start, new_start + new_count)))
        elif current.hunks and line:
            current.hunks[-1].lines.append(line)
    return patch


def new_rewrites(before: Patch, after: Patch, change: Patch) -> list[str]:
    """Of what a formatter did to the change's files (`after`), the parts that the change must answer for."""
    found = []
    for path, rewrite in after.items():
        changed = change.get(path, FilePatch(path))
        on_base = before.get(changed.old_path)
        hunks = rewrite.hunks  # If the base's file needed nothing, even a rewrite of an old line has a new cause.
        if on_base:
            hunks = _on_own_lines(hunks, on_base.hunks, changed.added_lines())
        elif not hunks:
            found.append(f"{path}: the hook rewrites this file")
        for hunk in hunks:
            found.append("\n".join([f"{path}:{max(hunk.old.start, 1)}: the hook rewrites this:", *hunk.lines]))
    return found


def _on_own_lines(hunks: list[Hunk], on_base: list[Hunk], own_lines: set[int]) -> list[Hunk]:
    def touches_own_line(hunk: Hunk) -> bool:
        neighbours = (hunk.old.start, hunk.old.start + 1)
        return not own_lines.isdisjoint(hunk.old or neighbours)

    # A blank line that the base lacks too may be missing next to a changed line.
    known = Counter(tuple(hunk.lines) for hunk in on_base)
    known.subtract(tuple(hunk.lines) for hunk in hunks if not touches_own_line(hunk))
    found = []
    for hunk in filter(touches_own_line, hunks):
        known[tuple(hunk.lines)] -= 1
        if known[tuple(hunk.lines)] < 0:
            found.append(hunk)
    return found


def new_messages(before: str, after: str, change: Patch, paths: Collection[str]) -> list[str]:
    """The messages that a linter prints more often than it did on the base, wherever their lines have moved.

    `paths` are the files of both commits.
    """
    for path, changed in change.items():
        if changed.old_path != path:
            before = _with_new_name(before, changed.old_path, path)
    messages = read_messages(after, paths)
    if any(message.line for message in messages):
        # This tool says where its errors are, so its other lines are headings, hints and totals.
        messages = [message for message in messages if _is_about_a_file(message)]
    own_lines = {path: changed.added_lines() for path, changed in change.items()}

    def is_on_own_line(index: int) -> bool:
        return messages[index].line in own_lines.get(messages[index].path, ())

    known = Counter(map(_identity, read_messages(before, paths)))
    new = []
    for index in sorted(range(len(messages)), key=is_on_own_line):  # Of equal messages, those on old lines are old.
        identity = _identity(messages[index])
        known[identity] -= 1
        if known[identity] < 0:
            new.append(index)
    return [messages[index].text for index in sorted(new)]


def read_messages(output: str, paths: Collection[str]) -> list[Message]:
    messages: list[Message] = []
    heading = ""
    in_diff = False
    for line in output.splitlines():
        in_diff = bool(_HUNK_HEADER.match(line)) or (in_diff and line[:1] in " +-\\")
        is_diff_context = in_diff and not line.startswith(("+", "-"))
        if is_diff_context or _is_noise(line):
            continue
        if line.removeprefix("./") in paths:
            heading = line.removeprefix("./")
        message = _located(line, heading, paths)
        if line.lstrip().startswith("--> ") and messages:  # Ruff and rustc put the place below the message.
            message = Message(f"{messages.pop().text}\n{line}", message.path, message.line)
        messages.append(message)
    return messages


def _is_noise(line: str) -> bool:
    """It differs between two runs that find the same errors."""
    if not line.strip() or _QUOTED_SOURCE.match(line) or _COUNT.match(line):
        return True
    if ": note: " in line:
        return True
    return bool(_PROGRESS.search(line)) and not _SAYS_ERROR.search(line) and not _PLACE.search(line)


def _located(line: str, heading: str, paths: Collection[str]) -> Message:
    for place in (_LEADING_PLACE.match(line), *_PLACE.finditer(line)):
        if place and place[1].removeprefix("./") in paths:
            return Message(line, place[1].removeprefix("./"), int(place[2]))
    under_heading = _PLACE_UNDER_HEADING.match(line)
    if heading and under_heading:
        return Message(f"{heading}:{line.strip()}", heading, int(under_heading[1]))
    for word in _WORD.findall(line):
        if word.removeprefix("./") in paths:
            return Message(line, word.removeprefix("./"))
    return Message(line)


def _is_about_a_file(message: Message) -> bool:
    return bool(message.line or (message.path and _SAYS_ERROR.search(message.text)))


def _identity(message: Message) -> tuple[str, str]:
    """Numbers are left out: they are lines, columns, lengths and times."""
    return message.path, " ".join(_NUMBER.sub("#", message.text).split())


def _with_new_name(output: str, old: str, new: str) -> str:
    whole_path = rf"(?<![\w./-])(\./)?{re.escape(old)}(?![\w/-]|\.\w)"
    return re.sub(whole_path, lambda found: (found[1] or "") + new, output)
