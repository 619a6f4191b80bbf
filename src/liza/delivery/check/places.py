"""The places of a report's findings, with the line of each test looked up."""

import re

from liza.checkouts.manager import CheckoutManager
from liza.delivery.check.report import Report
from liza.model.evidence import Finding
from liza.model.places import Place

Places = dict[Finding, list[Place]]


def of_findings(checkouts: CheckoutManager, report: Report) -> Places:
    return {finding: _of_finding(checkouts, report, finding) for finding in report.findings}


def _of_finding(checkouts: CheckoutManager, report: Report, finding: Finding) -> list[Place]:
    found = []
    for place in finding.places:
        if place.test:
            source = checkouts.project(report.target.commit).text(place.path)
            found.append(Place(place.path, line_of_test(source, place.test)))
        else:
            found.append(place)
    return list(dict.fromkeys(found))


def line_of_test(source: str, test: str) -> int | None:
    """The first line that has the last part of a test's name, without its parameters."""
    name = re.split(r"\[| \(|\. ", test)[0].rstrip(". ")
    name = re.split(r"::| > |#", name)[-1]
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source) if name else None
    return source.count("\n", 0, found.start()) + 1 if found else None
