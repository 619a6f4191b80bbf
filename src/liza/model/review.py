"""The ledger of objections, which makes a disagreement end."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

from msgspec import field
from msgspec.structs import replace

from liza.model.evidence import Evidence, Strength
from liza.model.wording import GOAL, Wording
from liza.util.record import Record
from liza.util.refusal import Refusal


class ObjectionStatus(StrEnum):
    OPEN = "open"
    CLAIMED_FIXED = "claimed-fixed"
    CONTESTED = "contested"
    ESCALATED = "escalated"
    CLOSED = "closed"


class Answer(StrEnum):
    ACCEPT = "accept"
    COUNTER = "counter"
    REFUTE = "refute"
    ESCALATE = "escalate"


class Ruling(Record, frozen=True):
    answer: Answer
    why: str = ""


class Objection(Record, frozen=True):
    number: int
    text: str
    closes_when: str = ""
    reviewer: str = ""
    status: ObjectionStatus = field(default=ObjectionStatus.OPEN, name="standing")  # As released versions store it.
    harm: str = ""  # What the doer says the fix would break.
    ruling: Ruling | None = None


class Verdict(Record, frozen=True):
    approves: bool
    reason: str = ""
    objections: tuple[tuple[str, str], ...] = ()  # Each with what would close it.
    rulings: dict[int, Ruling] = {}
    accepts: tuple[str, ...] = ()  # Kinds of finding.


Objections = tuple[Objection, ...]

_AFTER_RULING = {
    Answer.ACCEPT: ObjectionStatus.CLOSED,
    Answer.COUNTER: ObjectionStatus.OPEN,
    Answer.REFUTE: ObjectionStatus.OPEN,
    Answer.ESCALATE: ObjectionStatus.ESCALATED,
}


def open_objections(ledger: Objections) -> list[Objection]:
    return [objection for objection in ledger if objection.status is not ObjectionStatus.CLOSED]


def disputes(ledger: Objections) -> tuple[str, ...]:
    """The question of each escalated objection."""
    escalated = (item for item in ledger if item.status is ObjectionStatus.ESCALATED)
    return tuple(f"Objection {item.number} ({item.text}): {item.ruling.why}" for item in escalated if item.ruling)


def respond(ledger: Objections, contests: Mapping[int, str], wording: Wording = GOAL) -> Objections:
    """The ledger as a resubmission leaves it: what is not contested counts as claimed fixed."""
    pending = {objection.number: objection for objection in open_objections(ledger)}
    _require_among(contests, pending, "open", "--contest")
    for number, harm in contests.items():
        if pending[number].ruling and pending[number].harm == harm:
            raise Refusal(
                f"The reviewer has already ruled on that argument against objection {number}.",
                remedy=f"fix it, contest it with a harm you have not named yet, or use `{wording.block}`.",
            )

    def answered(objection: Objection) -> Objection:
        if objection.number in contests:
            return replace(objection, status=ObjectionStatus.CONTESTED, harm=contests[objection.number], ruling=None)
        # A contest outlives a submission that the gates returned, since no reviewer has seen it.
        fixed = objection.number in pending and objection.status is not ObjectionStatus.CONTESTED
        return replace(objection, status=ObjectionStatus.CLAIMED_FIXED) if fixed else objection

    return tuple(map(answered, ledger))


def reject(ledger: Objections, verdict: Verdict, reviewer: str) -> Objections:
    """The ledger after a rejection. A claimed fix stands unless the reviewer raises the point again."""
    contested = [objection.number for objection in ledger if objection.status is ObjectionStatus.CONTESTED]
    _require_among(verdict.rulings, contested, "contested", "--rule")
    if missing := [number for number in contested if number not in verdict.rulings]:
        raise Refusal(
            f"The doer contested objection {_numbers(missing)}, and you have not ruled on it.",
            remedy=f"add --rule '{missing[0]}=accept|counter|refute|escalate:WHY' for each.",
        )

    def ruled(objection: Objection) -> Objection:
        if ruling := verdict.rulings.get(objection.number):
            return replace(objection, status=_AFTER_RULING[ruling.answer], ruling=ruling)
        fixed = objection.status is ObjectionStatus.CLAIMED_FIXED
        return replace(objection, status=ObjectionStatus.CLOSED) if fixed else objection

    points: Sequence[tuple[str, str]] = verdict.objections or ([(verdict.reason, "")] if verdict.reason else [])
    raised = (Objection(number, *point, reviewer) for number, point in enumerate(points, len(ledger) + 1))
    after = (*map(ruled, ledger), *raised)
    if not open_objections(after):
        raise Refusal(
            "A rejection must leave the doer something to fix.",
            remedy="add --objection 'WHAT IS WRONG::WHAT CLOSES IT', or approve.",
        )
    return after


def approve(
    ledger: Objections, evidence: Evidence, verdict: Verdict, reviewer: str, wording: Wording = GOAL
) -> tuple[Objections, Evidence]:
    """Close every objection, provided that the reviewer accepted each finding that needs an answer."""
    if verdict.objections or any(ruling.answer is not Answer.ACCEPT for ruling in verdict.rulings.values()):
        raise Refusal(
            "An approval closes every objection, so it cannot raise or uphold one.",
            remedy=f"give the verdict {wording.rejection}, or drop --objection and --rule.",
        )
    asked = [finding for finding in evidence.findings if finding.strength is Strength.ANSWER]
    if unaccepted := sorted({finding.kind for finding in asked} - set(verdict.accepts)):
        raise Refusal(
            f"You have not accepted the doer's explanation of: {', '.join(unaccepted)}.",
            remedy=f"if it holds, add {' '.join(f'--accept {kind}' for kind in unaccepted)}; otherwise reject.",
            details={"findings": [finding for finding in asked if finding.kind in unaccepted]},
        )
    findings = tuple(
        replace(finding, accepted_by=(*finding.accepted_by, reviewer)) if finding in asked else finding
        for finding in evidence.findings
    )
    closed = tuple(
        replace(
            objection, status=ObjectionStatus.CLOSED, ruling=verdict.rulings.get(objection.number, objection.ruling)
        )
        for objection in ledger
    )
    return closed, replace(evidence, findings=findings)


def reopen(ledger: Objections) -> Objections:
    """Hand escalated objections back to the doer, once someone has answered the question."""
    return tuple(
        replace(item, status=ObjectionStatus.OPEN, harm="") if item.status is ObjectionStatus.ESCALATED else item
        for item in ledger
    )


def _require_among(numbers: Collection[int], allowed: Collection[int], kind: str, flag: str) -> None:
    if invalid := [number for number in numbers if number not in allowed]:
        raise Refusal(
            f"There is no {kind} objection {_numbers(invalid)}.",
            remedy=f"use {flag} only with {_numbers(allowed)}." if allowed else f"leave out {flag}.",
        )


def _numbers(numbers: Collection[int]) -> str:
    return ", ".join(map(str, numbers))
