"""The wording of the record."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from liza.model.evidence import Evidence
from liza.model.review import Objection, ObjectionStatus
from liza.model.wording import Wording
from liza.pairing.increment import Increment
from liza.reports import review_evidence

_LONGEST_REPRO = 3000  # Characters of its output and files. The header has all of the files.

IN_SESSIONS = Wording(
    set_setting="under `config` in the file's header, set {key} to {value}",
    block="liza pair block",
    rejection="CHANGES_REQUESTED",
    add_work="change the worktree's files",
)
IN_A_RUN = replace(IN_SESSIONS, set_setting="--set {key}={value}")


def quoted(text: str) -> str:
    """Set apart, so that nothing an agent writes can pass for an entry."""
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())


def preamble(increment: Increment) -> str:
    return (
        f"\n# Adversarial pairing: {increment.name}\n\n"
        "`liza pair` keeps the header above and adds to the record below. Type notes anywhere below: they stay.\n\n"
        f"## Goal\n\n{quoted(increment.goal)}\n"
    )


def objections(ledger: Iterable[Objection]) -> str:
    return "\n".join(map(_objection, ledger))


def changes(before: Increment, after: Increment) -> str:
    """The objections that a move raised, answered or closed."""
    return objections(item for item in after.objections if item not in before.objections)


def _objection(item: Objection) -> str:
    lines = [f"**Objection {item.number}** of {item.reviewer}, {item.status}: {item.text}"]
    if item.closes_when and item.status is not ObjectionStatus.CLOSED:
        lines.append(f"Closed by: {item.closes_when}")
    if item.repro and item.repro.latest:
        latest = item.repro.latest
        ending = "passed" if item.repro.has_passed else latest.detail
        lines.append(f"Its repro `{item.repro.command}` {ending} on {latest.commit:.8}.")
        lines.append(quoted(review_evidence.repro_details(item)[:_LONGEST_REPRO]))
    if item.harm:
        lines.append(f"The doer contests it: {item.harm}")
    if item.ruling:
        lines.append(f"Ruling ({item.ruling.answer}): {item.ruling.why}")
    return _bullet(*lines)


def evidence(found: Evidence) -> str:
    lines = review_evidence.checks(found.checks).splitlines()
    for finding in found.findings:
        first, _, output = finding.detail.partition("\n")
        more = [quoted(output), finding.explanation and f"The doer explains: {finding.explanation}"]
        lines.append(_bullet(f"**{finding.kind}** ({finding.strength}): {first}", *more))
    return "\n".join(lines)


def _bullet(*lines: str) -> str:
    return "- " + "\n  ".join(line for text in lines for line in text.splitlines())


def for_terminal(record: str) -> str:
    """Without the marks of the file's format. Stars in an agent's own words, as in `**kwargs`, stay."""
    without_revisions = re.sub(r"(?m)^(#+ .*) <!-- \d+ -->", r"\1", record)
    without_bold = re.sub(r"(?m)^- \*\*(.+?)\*\*", r"- \1", without_revisions)
    return without_bold.strip() + "\n"
