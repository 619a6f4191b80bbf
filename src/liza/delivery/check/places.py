"""The files and lines that a finding speaks of."""

import re

from liza.checkouts.manager import CheckoutManager
from liza.delivery.check.report import Report
from liza.model.evidence import Finding
from liza.util.record import Record

_MOST_PLACES = 10
_MENTION = re.compile(r"([^\s:,;()`'\"]+)(?:::([^,\n]+)|:(\d{1,9}))?")


class Place(Record, frozen=True):
    path: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


Places = dict[Finding, list[Place]]


def of_findings(checkouts: CheckoutManager, report: Report) -> Places:
    return {finding: _of_finding(checkouts, report, finding) for finding in report.findings}


def _of_finding(checkouts: CheckoutManager, report: Report, finding: Finding) -> list[Place]:
    project = checkouts.project(report.target.commit)
    present = checkouts.files(report.target.commit)
    # The output of a failed suite names many files that are not at fault.
    text = "\n".join(finding.tests) or finding.detail
    places: dict[Place, None] = {}
    for word, test, line in _MENTION.findall(text):
        path = word.removeprefix("./").rstrip(".")
        if path not in present and path not in report.changed:
            continue
        if test:
            places[Place(path, line_of_test(project.text(path), test))] = None
        else:
            places[Place(path, int(line or 0) or None)] = None
        if len(places) == _MOST_PLACES:
            break
    return list(places)


def line_of_test(source: str, test: str) -> int | None:
    """The first line that has the last part of a test's name, without its parameters."""
    name = re.split(r"\[| \(|\. ", test)[0].rstrip(". ")
    name = re.split(r"::| > |#", name)[-1]
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source) if name else None
    return source.count("\n", 0, found.start()) + 1 if found else None
