"""The outcome of a calibration, as plain data for the table and JSON."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from liza.evaluation.calibration.case_review import CaseReview
from liza.evaluation.calibration.catches import CaughtBy
from liza.evaluation.calibration.history_cases import LeftOutReason
from liza.evaluation.calibration.run import Calibration
from liza.evaluation.intervals import Mean, Rate, mean, rate
from liza.evaluation.stopping import StopCause
from liza.model.tally import Tally, tally

APPROVED, REJECTED = "APPROVED", "REJECTED"


class Objection(Struct, frozen=True):
    text: str
    closes_when: str
    repro: str | None


class Review(Struct, frozen=True):
    case: str
    defect: str | None
    verdict: str | None
    reason: str
    kind: str
    caught_by: CaughtBy | None
    objections: list[Objection]


class Score(Struct, frozen=True):
    cli: str
    model: str | None
    answers_hidden: bool
    catches: Rate
    false_rejections: Rate
    planted_rejected: Rate  # For whatever reason.
    pairs_right: Rate  # The defect was caught, and its sound twin approved.
    catches_by_kind: dict[str, Rate]
    no_verdict: int
    not_run: int
    total: Tally
    per_review: dict[str, Mean | None]
    reviews: list[Review]
    left_out: dict[LeftOutReason, int]  # The commits that made no twins.
    stopped: StopCause | None


def of(calibration: Calibration, *, answers_hidden: bool, left_out: Mapping[LeftOutReason, int] = {}) -> Score:
    """A review with no verdict counts towards the cost, and towards no rate."""
    reviews = calibration.reviews
    judged = [item for item in reviews if item.approved is not None]
    planted = [item for item in judged if item.case.defect]
    sound = {item.case.name: item for item in judged if not item.case.defect}
    pairs = [(item, sound[item.case.name]) for item in planted if item.case.name in sound]
    kinds = sorted({item.case.kind for item in planted})
    costs = [tally(item.entries) for item in judged]
    return Score(
        cli=calibration.route.cli or "",
        model=calibration.route.model,
        answers_hidden=answers_hidden,
        catches=_catches(planted),
        false_rejections=rate([not item.approved for item in sound.values()]),
        planted_rejected=rate([not item.approved for item in planted]),
        pairs_right=rate([bool(item.caught_by and twin.approved) for item, twin in pairs]),
        catches_by_kind={kind: _catches([item for item in planted if item.case.kind == kind]) for kind in kinds},
        no_verdict=len(reviews) - len(judged),
        not_run=calibration.planned - len(reviews),
        total=tally(entry for item in reviews for entry in item.entries),
        per_review={key: mean([getattr(cost, key) for cost in costs]) for key in ("cost_usd", "tokens", "seconds")},
        reviews=[_review(item) for item in reviews],
        left_out=dict(left_out),
        stopped=calibration.stopped,
    )


def _catches(planted: Sequence[CaseReview]) -> Rate:
    return rate([item.caught_by is not None for item in planted])


def _review(review: CaseReview) -> Review:
    case = review.case
    return Review(
        case=case.name,
        defect=case.defect.description if case.defect else None,
        verdict={True: APPROVED, False: REJECTED, None: None}[review.approved],
        reason=review.reason,
        kind=case.kind,
        caught_by=review.caught_by,
        objections=[
            Objection(item.text, item.closes_when, item.repro.command if item.repro else None)
            for item in review.objections
        ],
    )
