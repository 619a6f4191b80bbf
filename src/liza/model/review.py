"""The ledger of objections, which makes a disagreement end."""

from collections.abc import Collection, Mapping
from enum import StrEnum

from msgspec import field
from msgspec.structs import replace

from liza.model.evidence import Evidence, Finding, Strength, describe
from liza.model.repro import Attempt, Ending, Repro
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
    repro: Repro | None = None  # It failed on the commit that was rejected.


class Verdict(Record, frozen=True):
    approves: bool
    reason: str = ""
    objections: tuple[tuple[str, str], ...] = ()  # Each with what would close it.
    rulings: dict[int, Ruling] = {}
    accepts: tuple[str, ...] = ()  # Kinds of finding.
    reservations: tuple[str, ...] = ()  # What falls short, and is not worth another round.
    repros: dict[int, Repro] = {}  # By the place of their objection in this verdict, from 1.

    @property
    def points(self) -> tuple[tuple[str, str], ...]:
        """What a rejection raises: a plain reason is one objection."""
        if self.objections or not self.reason:
            return self.objections
        return ((self.reason, ""),)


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
    missing = [number for number in contested if number not in verdict.rulings]
    if missing:
        raise Refusal(
            f"The doer contested objection {_numbers(missing)}, and you have not ruled on it.",
            remedy=f"add --rule '{missing[0]}=accept|counter|refute|escalate:WHY' for each.",
        )

    def ruled(objection: Objection) -> Objection:
        ruling = verdict.rulings.get(objection.number)
        if ruling:
            return replace(objection, status=_AFTER_RULING[ruling.answer], ruling=ruling)
        fixed = objection.status is ObjectionStatus.CLAIMED_FIXED
        return replace(objection, status=ObjectionStatus.CLOSED) if fixed else objection

    raised = [
        Objection(len(ledger) + place, text, closes_when, reviewer, repro=verdict.repros.get(place))
        for place, (text, closes_when) in enumerate(verdict.points, 1)
    ]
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
    asked = [finding for finding in asked if not finding.accepted_earlier]
    unaccepted = sorted({finding.kind for finding in asked} - set(verdict.accepts))
    if unaccepted:
        raise Refusal(
            f"You have not accepted the doer's explanation of: {', '.join(unaccepted)}.",
            remedy=f"if it holds, add {' '.join(f'--accept {kind}' for kind in unaccepted)}; otherwise reject.",
            details={"findings": [finding for finding in asked if finding.kind in unaccepted]},
        )

    def closed(objection: Objection) -> Objection:
        ruling = verdict.rulings.get(objection.number, objection.ruling)
        return replace(objection, status=ObjectionStatus.CLOSED, ruling=ruling)

    return tuple(map(closed, ledger)), with_accepted(evidence, verdict, reviewer)


def with_accepted(evidence: Evidence, verdict: Verdict, reviewer: str) -> Evidence:
    def judged(finding: Finding) -> Finding:
        is_asked = finding.strength is Strength.ANSWER and not finding.accepted_earlier
        if is_asked and finding.kind in verdict.accepts:
            return replace(finding, accepted_by=(*finding.accepted_by, reviewer))
        return finding

    return replace(evidence, findings=tuple(map(judged, evidence.findings)))


def with_earlier_acceptances(evidence: Evidence, earlier: Evidence, changed: Collection[str], quorum: int) -> Evidence:
    """What was accepted stays so, unless its words differ or it names a file that has `changed` since."""
    accepted = {(old.kind, old.detail): old for old in earlier.findings if len(old.accepted_by) >= quorum}

    def carried(finding: Finding) -> Finding:
        old = accepted.get((finding.kind, finding.detail))
        if old is None or any(path in finding.detail for path in changed):
            return finding
        return replace(finding, explanation=old.explanation, accepted_by=old.accepted_by, accepted_earlier=True)

    return replace(evidence, findings=tuple(map(carried, evidence.findings)))


def confirmed(verdict: Verdict, found: Evidence) -> Verdict:
    """The verdict, with how each of its repros failed on the commit. Refuses it unless all of them did."""
    repros = {}
    for number, repro in verdict.repros.items():
        attempt = found.attempts.get(number)
        if attempt is None:
            raise Refusal(
                f"The repro of objection {number} could not be run, so your verdict is not recorded.\n"
                + describe(found.findings),
                remedy="give the verdict again, or without --repro.",
            )
        if attempt.ending is not Ending.FAILED:
            raise Refusal(
                f"The repro of objection {number} does not show a defect, so your verdict is not recorded."
                f" On {attempt.commit:.8}, `{repro.command}` {attempt.detail}.\n{attempt.output}".strip(),
                remedy="give a command that fails while the defect is there, or leave out --repro. It runs in a clean"
                " checkout with the files that you added to yours, and without your edits or files elsewhere.",
                details={"objection": number, "attempt": attempt},
            )
        repros[number] = replace(repro, latest=attempt)
    return replace(verdict, repros=repros)


def repros_to_run(ledger: Objections) -> dict[int, Repro]:
    """Those of objections that were fixed too, since later work can undo a fix. Not those that were conceded."""
    repros = {}
    for item in ledger:
        if item.repro is None:
            continue
        was_fixed = item.repro.has_passed and not (item.ruling and item.ruling.answer is Answer.ACCEPT)
        if item.status is not ObjectionStatus.CLOSED or was_fixed:
            repros[item.number] = item.repro
    return repros


def shown_fixed(ledger: Objections) -> list[int]:
    """The objections that wait for a reviewer, and whose repro now passes."""
    return [item.number for item in open_objections(ledger) if item.repro and item.repro.has_passed]


def with_attempts(ledger: Objections, attempts: Mapping[int, Attempt]) -> Objections:
    """The ledger once its repros have run. An objection whose repro does not pass is open, unless it is contested."""

    def attempted(item: Objection) -> Objection:
        attempt = attempts.get(item.number)
        if attempt is None or item.repro is None:
            return item
        item = replace(item, repro=replace(item.repro, latest=attempt))
        stands = attempt.ending is not Ending.PASSED and item.status is not ObjectionStatus.CONTESTED
        return replace(item, status=ObjectionStatus.OPEN) if stands else item

    return tuple(map(attempted, ledger))


def reopen(ledger: Objections) -> Objections:
    """Hand escalated objections back to the doer, once someone has answered the question."""
    return tuple(
        replace(item, status=ObjectionStatus.OPEN, harm="") if item.status is ObjectionStatus.ESCALATED else item
        for item in ledger
    )


def _require_among(numbers: Collection[int], allowed: Collection[int], kind: str, flag: str) -> None:
    invalid = [number for number in numbers if number not in allowed]
    if invalid:
        raise Refusal(
            f"There is no {kind} objection {_numbers(invalid)}.",
            remedy=f"use {flag} only with {_numbers(allowed)}." if allowed else f"leave out {flag}.",
        )


def _numbers(numbers: Collection[int]) -> str:
    return ", ".join(map(str, numbers))
