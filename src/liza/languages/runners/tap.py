"""The runners that speak TAP: node-tap and tape. A test is a `test(...)`, and not each assertion in it."""

import json
import re
from dataclasses import dataclass, field

from liza.languages.runners import node_probes, probes
from liza.languages.runners.base import Case, Run, Runner
from liza.languages.runners.repeated_names import numbered

_TOP_LEVEL = "(top level)"  # Stands for the assertions that are in no test.
_INDENT = 4
_POINT = re.compile(r"( *)(not )?ok\b(?: \d+)?(?: -)? ?(.*)")
_SUBTEST = re.compile(r"( *)# Subtest\b")
_DIRECTIVE = re.compile(r"(?:^|\s)# (SKIP|TODO)\b\S* ?(.*)", re.IGNORECASE)
_TIME = re.compile(r"\s*# time=\S+")
_SKIPS_ALL = re.compile(r"^1\.\.0\b(?: # (?:SKIP )?(.*))?", re.MULTILINE)
_ERROR = re.compile(r"^\w*Error\b")


class Tap(Runner):
    name = "tap"
    language = "javascript"
    own_variables = ("TAP_CHILD_ID", "TAP_JOB_ID")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._last_error = ""
        self._errors: dict[str, str] = {}
        self._path = re.compile(rf"{re.escape(str(run.checkout))}/([^\s:'\")]+)")

    def watch(self, line: str) -> None:
        """The error of a file that crashed is not in its TAP. The file is named in the lines that follow the error."""
        if _ERROR.match(line):
            self._last_error = line
        if self._last_error:
            for file in self._path.findall(line):
                self._errors.setdefault(file, self._last_error)

    def install(self) -> None:
        self.run.copy_probe("tap.cjs")
        self.run.copy_probe("tape.cjs")

    def report(self) -> list[Case] | None:
        cases = node_probes.read_cases(self.run, "tape")
        # The halves of a run cost more than they tell where each file has a process, as under node-tap.
        self.shares_process = cases is not None
        for path in probes.reports_of(self.run, self.name):
            report = json.loads(path.read_bytes())
            file = report["file"]
            found = cases_of_file(file, report["output"], ok=report["ok"], error=self._errors.get(file, ""))
            cases = [*(cases or []), *found]
        return cases


@dataclass
class _Point:
    """One `ok` or `not ok` line: an assertion, or the end of a test."""

    title: str
    ok: bool
    skip_reason: str | None
    is_test: bool
    children: list["_Point"] = field(default_factory=list)


def cases_of_file(file: str, output: str, *, ok: bool, error: str = "") -> list[Case]:
    """From what one file's process printed, and whether it ended with success."""
    points = _parse(output)
    cases = _cases(file, points)
    assertions = [point for point in points if not point.is_test]
    if assertions:
        cases.append(_case(f"{file}::{_TOP_LEVEL}", assertions, ok=True))
    if not ok and all(case.outcome != "failed" for case in cases):
        cases.append(Case(file, "failed", error))
    elif not cases:
        skip = _SKIPS_ALL.search(output)
        cases.append(Case(file, "skipped", skip[1] or "") if skip else Case(file, "passed"))
    return numbered(cases)


def _parse(output: str) -> list[_Point]:
    """A test's assertions are indented, and come before its own line."""
    waiting: dict[int, list[_Point]] = {}
    announced: set[int] = set()
    diagnostics_end = None
    for line in output.splitlines():
        if diagnostics_end:
            if line == diagnostics_end:
                diagnostics_end = None
            continue
        if line.strip() == "---" and line.startswith(" "):
            diagnostics_end = line.replace("---", "...")
            continue
        subtest = _SUBTEST.match(line)
        if subtest:
            announced.add(len(subtest[1]) // _INDENT)
        match = _POINT.fullmatch(line)
        if not match:
            continue
        depth = len(match[1]) // _INDENT
        point = _point(match[3], ok=not match[2], children=waiting.pop(depth + 1, []), announced=depth in announced)
        announced.discard(depth)
        waiting.setdefault(depth, []).append(point)
    return waiting.get(0, [])


def _point(text: str, *, ok: bool, children: list[_Point], announced: bool) -> _Point:
    text = _TIME.sub("", text)
    skip_reason = None
    directive = _DIRECTIVE.search(text)
    if directive:
        text = text[: directive.start()]
        skip_reason = directive[2] or ("todo" if directive[1].upper() == "TODO" else "")
    # A skipped test is printed just as a skipped assertion is.
    is_test = announced or bool(children) or directive is not None
    return _Point(text.replace("\\#", "#").strip(), ok, skip_reason, is_test, children)


def _cases(prefix: str, points: list[_Point]) -> list[Case]:
    cases = []
    for test in points:
        if not test.is_test:
            continue
        name = f"{prefix}::{test.title}"
        if test.skip_reason is not None:
            cases.append(Case(name, "skipped", test.skip_reason))
            continue
        inner = _cases(name, test.children)
        is_explained = any(case.outcome == "failed" for case in inner)
        assertions = [point for point in test.children if not point.is_test]
        if assertions or not is_explained:
            cases.append(_case(name, assertions, ok=test.ok or is_explained))
        cases += inner
    return cases


def _case(name: str, assertions: list[_Point], *, ok: bool) -> Case:
    for assertion in assertions:
        if not assertion.ok:
            return Case(name, "failed", assertion.title)
    return Case(name, "passed" if ok else "failed")
