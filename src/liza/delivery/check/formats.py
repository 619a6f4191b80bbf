"""A report for a terminal, a pull request, GitHub's annotations or a SARIF reader."""

import json
import textwrap
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote

from msgspec.structs import replace

from liza.delivery.check.places import Places
from liza.delivery.check.report import Report, next_steps
from liza.model.evidence import Check, Finding, Strength
from liza.model.places import Place
from liza.util.text import fenced, one_line, printable

_FIRST_LINES, _LAST_LINES = 2, 10  # Of a long detail. A runner's summary is at the end.


def text(report: Report, places: Places, *, to_agent: bool = False) -> str:
    blocks = [report.headline]
    for finding in (*report.blocking, *report.remarks):
        lines = [f"{_label(finding)} [{finding.kind}] {', '.join(map(str, places[finding][:3]))}".rstrip()]
        steps = next_steps(finding, to_agent=to_agent)
        lines += [textwrap.indent(part, "  ") for part in (_shortened(finding.detail), *steps)]
        blocks.append("\n".join(lines))
    for title, items in _lists(report):
        blocks.append("\n".join([f"{title}:", *(f"  - {one_line(item, 500)}" for item in items)]))
    return "\n\n".join(blocks)


def for_stop_hook(report: Report, places: Places) -> dict[str, str]:
    """Of a pass, the human needs only the verdict, what was explained and what was not checked."""
    if report.passed:
        notes = [finding for finding in report.remarks if finding.strength is Strength.NOTE]
        kept = tuple(finding for finding in report.findings if finding not in notes)
        return {"for_human": printable(text(replace(report, findings=kept, checks=()), places))}
    return {
        "for_human": printable(text(report, places)),
        "for_agent": printable(text(report, places, to_agent=True)),
    }


def markdown(report: Report, places: Places) -> str:
    """Whatever came from the branch is in a code block, where it cannot link, mention or hide anything."""
    blocks = [f"## Liza check: {report.verdict}", _fenced(report.headline)]
    for finding in (*report.blocking, *report.remarks):
        where = [f"at {place}" for place in places[finding]]
        blocks.append(f"### {_label(finding)}: `{finding.kind}`")
        blocks.append(_fenced("\n".join([_shortened(finding.detail), *where, *next_steps(finding)])))
    for title, items in _lists(report):
        blocks += [f"### {title}", _fenced("\n".join(f"- {one_line(item, 500)}" for item in items))]
    return "\n\n".join(blocks)


def github(report: Report, places: Places) -> str:
    """Workflow commands. Every line is one of ours, so that no output of the branch can pass for one."""
    lines = []
    for finding in (*report.blocking, *report.remarks):
        level = "error" if finding in report.blocking else "notice"
        message = "\n".join([_shortened(finding.detail), *next_steps(finding)])
        for place in places[finding] or [Place("")]:
            lines.append(_annotation(level, message, title=f"Liza: {finding.kind}", file=place.path, line=place.line))
    if report.not_checked:
        lines.append(_annotation("notice", "\n".join(report.not_checked), title="Liza: not checked"))
    lines.append(_annotation("notice" if report.passed else "error", report.headline, title="Liza check"))
    return "\n".join(lines)


def sarif(report: Report, places: Places) -> str:
    kinds = sorted({finding.kind for finding in report.findings})
    notifications = [{"level": "note", "message": {"text": f"Not checked: {gap}"}} for gap in report.gaps]
    run = {
        "tool": {"driver": {"name": "Liza", "rules": [{"id": kind} for kind in kinds]}},
        "invocations": [
            {"executionSuccessful": not report.could_not_judge, "toolExecutionNotifications": notifications}
        ],
        "results": [_sarif_result(report, finding, places[finding]) for finding in report.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


BY_NAME = {"text": text, "markdown": markdown, "github": github, "sarif": sarif}


def _sarif_result(report: Report, finding: Finding, places: list[Place]) -> dict[str, object]:
    # GitHub rejects a result that has no location, so one about the whole change goes on its first file.
    places = places or [Place(path) for path in report.changed[:1]]
    locations = [
        {"physicalLocation": {"artifactLocation": {"uri": quote(place.path)}, "region": {"startLine": place.line or 1}}}
        for place in places
    ]
    return {
        "ruleId": finding.kind,
        "level": "error" if finding in report.blocking else "note",
        "message": {"text": "\n".join([finding.detail, *next_steps(finding)])},
        "locations": locations,
    }


def _label(finding: Finding) -> str:
    if finding.strength is Strength.ANSWER:
        return "Explained" if finding.explanation else "Fix or explain"
    return "Fix" if finding.strength is Strength.REFUSE else "Note"


def _lists(report: Report) -> Iterator[tuple[str, list[str]]]:
    if report.review:
        verdict = "approved" if report.review.approved else "rejected"
        yield "Review", [f"{one_line(report.review.cli, 40)} {verdict} the change. {report.review.reason}"]
    if report.checks:
        yield "Ran", [_run(check) for check in report.checks]
    if report.not_checked:
        yield "Not checked", report.not_checked


def _run(check: Check) -> str:
    notes = ["stored result" if check.cached else f"{check.duration:.1f} s"]
    if check.exit_code:
        notes.append(f"exit {check.exit_code}")
    return f"{check.summary} `{one_line(check.command, 60)}` ({', '.join(notes)})"


def _shortened(detail: str) -> str:
    lines = [line for line, _ in groupby(printable(detail).splitlines())]  # A line that repeats is shown once.
    if len(lines) <= _FIRST_LINES + _LAST_LINES + 1:
        return "\n".join(lines)
    return "\n".join([*lines[:_FIRST_LINES], "… (--json has more, and names the log)", *lines[-_LAST_LINES:]])


def _fenced(content: str) -> str:
    return fenced(printable(content))


def _annotation(level: str, message: str, **properties: str | int | None) -> str:
    given = {key: _escaped(str(value)) for key, value in properties.items() if value}
    listed = ",".join(f"{key}={value.replace(':', '%3A').replace(',', '%2C')}" for key, value in given.items())
    return f"::{level} {listed}::{_escaped(message)}"


def _escaped(value: str) -> str:
    return value.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
