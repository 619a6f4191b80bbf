"""A calibration's score in words."""

from collections.abc import Callable

from liza.evaluation import wording
from liza.evaluation.calibration.scores import APPROVED, REJECTED, Review, Score
from liza.evaluation.intervals import Mean, Rate
from liza.model.tally import UNKNOWN, dollars, percent
from liza.util.text import one_line, plural
from liza.util.times import span

NOTHING_HIDDEN = "There is no sandbox here, so a reviewer that searches the disk could find the answers."


def text(score: Score) -> str:
    costs = score.per_review
    rows = [
        ("", "", "95% INTERVAL"),
        ("Defects caught", *_rate(score.catches)),
        ("Planted changes rejected", *_rate(score.planted_rejected)),
        ("Sound changes rejected", *_rate(score.false_rejections)),
        ("Both twins judged rightly", *_rate(score.pairs_right)),
        ("Cost of a review", *_mean(costs["cost_usd"], dollars)),
        ("Tokens of a review", *_mean(costs["tokens"], "{:,.0f}".format)),
        ("Time of a review", *_mean(costs["seconds"], span)),
    ]
    lines = [wording.table(rows), ""]
    if len(score.catches_by_kind) > 1:
        kinds = (f"{kind} {caught.count} of {caught.of}" for kind, caught in score.catches_by_kind.items())
        lines.append(f"Caught by kind: {', '.join(kinds)}.")
    lines.append(wording.total(score.total))
    for review in score.reviews:
        lines += _what_went_wrong(review)
    unreviewed = plural(score.not_run, "change")
    if score.stopped:
        lines.append(f"Interrupted, so {unreviewed} went unreviewed. The scores are of the reviews so far.")
    elif score.not_run:
        lines.append(f"The provider stopped serving, so {unreviewed} went unreviewed.")
    if not score.answers_hidden:
        lines.append(NOTHING_HIDDEN)
    return "\n".join(lines)


def _what_went_wrong(review: Review) -> list[str]:
    reason = one_line(review.reason, 200)
    if review.verdict is None:
        return [f"No verdict on {review.case}, which is left out: {reason}"]
    if not review.defect:
        return [f"Rejected the sound {review.case}: {reason}"] if review.verdict == REJECTED else []
    if review.caught_by:
        return []
    missed = f"Missed in {review.case}: {review.defect}"
    if review.verdict == APPROVED:
        return [missed]
    return [missed, f"  It was rejected, but with no repro or place that points at that: {reason}"]


def _rate(rate: Rate) -> tuple[str, str]:
    return f"{rate.count} of {rate.of} ({percent(rate.rate)})", " to ".join(map(percent, rate.interval))


def _mean(mean: Mean | None, shown: Callable[[float], str]) -> tuple[str, str]:
    if mean is None:
        return UNKNOWN, ""
    return shown(mean.mean), " to ".join(map(shown, mean.interval))
