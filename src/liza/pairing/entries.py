"""The wording of the record."""

import re
from collections.abc import Iterable

from liza.model.evidence import Evidence
from liza.model.review import Objection, ObjectionStatus
from liza.pairing.increment import Increment

# The gates and the ledger word their remedies for a goal's commands.
_OUR_WORDS = {
    r"liza mark-blocked": "liza pair block",
    r"commit your work": "change the worktree's files",
    r"verdict REJECTED": "verdict CHANGES_REQUESTED",
    r"liza config set (\w+)": r"under `config` in the file's header, set \1 to",
}


def in_our_words(text: str) -> str:
    for theirs, ours in _OUR_WORDS.items():
        text = re.sub(theirs, ours, text)
    return text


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
    if item.harm:
        lines.append(f"The doer contests it: {item.harm}")
    if item.ruling:
        lines.append(f"Ruling ({item.ruling.answer}): {item.ruling.why}")
    return _bullet(*lines)


def evidence(found: Evidence) -> str:
    checks = (f"`{check.command}` exited with {check.exit_code}. {check.summary}".strip() for check in found.checks)
    lines = [_bullet(check) for check in checks]
    for finding in found.findings:
        first, _, output = finding.detail.partition("\n")
        more = [quoted(output), finding.explanation and f"The doer explains: {finding.explanation}"]
        lines.append(_bullet(f"**{finding.kind}** ({finding.strength}): {first}", *more))
    return "\n".join(lines)


def _bullet(*lines: str) -> str:
    return "- " + "\n  ".join(line for text in lines for line in text.splitlines())


def for_terminal(record: str) -> str:
    return re.sub(r" <!-- \d+ -->|\*\*", "", record).strip() + "\n"
