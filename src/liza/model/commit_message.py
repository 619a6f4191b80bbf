"""The messages of the commits that Liza makes, written as the repository's own are."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import one_line, printable

DEFAULT_TEMPLATE = "{subject}\n\n{body}"
FIELDS = ("subject", "title", "type", "body", "task", "issue")
SUBJECT_WIDTH = 72

_FIX = "Fix: "
_FIELD = re.compile(r"\{(\w+)\}")
_TYPES = "feat|fix|docs|test|refactor|perf|style|build|ci|chore|revert"
_TYPED = re.compile(rf"(?P<type>{_TYPES})(\([^)]*\))?!?: +(?P<words>.+)")
_WITH_AREA = re.compile(r"(?P<area>[\w./-]+): +(?P<words>.+)")
_REPAIR = re.compile(r"(fix|repair|correct|stop|prevent|address)\b|.*\b(bug|crash(es)?|fails?|broken|wrong)\b", re.I)
_DOCUMENTS = (".md", ".rst", ".adoc")
_CONTAINERS = ("src", "lib", "pkg", "packages", "internal", "crates")  # Their names say nothing of what changed.
_FEWEST_SUBJECTS = 3


class Convention(Record, frozen=True):
    has_type: bool = False  # "fix: ...", as in Conventional Commits.
    has_area: bool = False  # "parser: ...", as in Go and Linux.
    is_lower_case: bool = False


class Change(Record, frozen=True):
    title: str
    body: str = ""
    paths: Sequence[str] = ()
    is_fix: bool = False
    task: str = ""
    issue: str = ""


def convention_of(subjects: Sequence[str]) -> Convention:
    """What more than half of these subjects do."""
    if len(subjects) < _FEWEST_SUBJECTS:
        return Convention()
    half = len(subjects) / 2
    has_type = sum(bool(_TYPED.match(subject)) for subject in subjects) > half
    has_area = sum(bool(_WITH_AREA.match(subject)) for subject in subjects) > half
    is_lower_case = sum(_without_prefix(subject)[:1].islower() for subject in subjects) > half
    return Convention(has_type, has_area and not has_type, is_lower_case)


def describe(convention: Convention) -> str:
    """One sentence, with an example."""
    example = subject(Change("Handle empty input", paths=("parser/input.py",), is_fix=True), convention)
    if convention.has_type:
        return f"Subjects follow Conventional Commits here: `{example}`."
    if convention.has_area:
        return f"Subjects begin with the area here: `{example}`."
    return f"Subjects read like `{example}`."


def title_of_fix(report: str) -> str:
    """For a task that has only the report of a fault, which alone would read as if the task brought that fault."""
    title = _title(Change(report))
    says_fix = title.lower().startswith(("fix ", "fix:"))
    return _shortened(title if says_fix else _FIX + title)


def subject(change: Change, convention: Convention) -> str:
    title = _title(change)
    if convention.has_type and title.startswith(_FIX):
        title = title.replace(_FIX, _FIX.lower(), 1)
    if _TYPED.match(title) or (convention.has_area and _WITH_AREA.match(title)):
        return _shortened(title)
    is_plain_word = title.partition(" ")[0][1:].islower()  # Not JSON or GitHub.
    if convention.is_lower_case and is_plain_word:
        title = title[:1].lower() + title[1:]
    if convention.has_type:
        title = f"{_type(change)}: {title}"
    elif convention.has_area:
        title = f"{_area(change.paths)}: {title}"
    return _shortened(title)


def message(change: Change, convention: Convention, template: str | None) -> str:
    values = {
        "subject": subject(change, convention),
        "title": _shortened(_title(change)),
        "type": _type(change),
        "body": printable(change.body),
        "task": change.task,
        "issue": change.issue,
    }
    form = (template or DEFAULT_TEMPLATE).replace("\\n", "\n")  # A line break is awkward to type in a shell.
    return _FIELD.sub(lambda field: values.get(field[1], field[0]), form).strip() + "\n"


def require_valid_template(template: str | None) -> None:
    unknown = [name for name in _FIELD.findall(template or "") if name not in FIELDS]
    if unknown:
        known = ", ".join(f"{{{name}}}" for name in FIELDS)
        raise Refusal(f"commit_template has no field {{{unknown[0]}}}.", remedy=f"use {known}.")


def _title(change: Change) -> str:
    return one_line(change.title.strip().partition("\n")[0], 400).lstrip("# ").rstrip(".")


def _shortened(line: str) -> str:
    """To its first sentence, or else to whole words."""
    if len(line) > SUBJECT_WIDTH:
        line = re.split(r"(?<=\w\w)[.;] ", line)[0]
    if len(line) <= SUBJECT_WIDTH:
        return line
    words = line[:SUBJECT_WIDTH].rpartition(" ")[0] or line[: SUBJECT_WIDTH - 1]
    return f"{words.rstrip(',:;')}…"


def _without_prefix(line: str) -> str:
    found = _TYPED.match(line) or _WITH_AREA.match(line)
    return found["words"] if found else line


def _type(change: Change) -> str:
    typed = _TYPED.match(change.title)
    if typed:
        return typed["type"]
    if change.paths and all(path.endswith(_DOCUMENTS) for path in change.paths):
        return "docs"
    if change.paths and all(_is_test(path) for path in change.paths):
        return "test"
    return "fix" if change.is_fix or _REPAIR.match(change.title) else "feat"


def _is_test(path: str) -> bool:
    return bool(re.search(r"(^|[/_.-])(tests?|spec)([/_.-]|$)", path))


def _area(paths: Sequence[str]) -> str:
    """The folder that has all of the change apart from its tests, or the name of its one file."""
    code = [PurePosixPath(path) for path in paths if not _is_test(path)] or [PurePosixPath(path) for path in paths]
    if not code:
        return "all"
    shared = [folder for folder in code[0].parents if all(folder in path.parents for path in code)]
    if shared and shared[0].name not in ("", *_CONTAINERS):
        return shared[0].name
    return code[0].stem if len(code) == 1 else "all"
