"""Scoring a reviewer on changes whose answers are known."""

import asyncio
import math
import random
import statistics
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from liza.evaluation import case_review
from liza.evaluation.case_review import CaseReview
from liza.evaluation.cases import Case, Twins
from liza.evaluation.catches import CaughtBy
from liza.evaluation.replay import hiding
from liza.model.config import Route
from liza.model.tally import Tally, share, tally
from liza.model.turn import PAUSING, Outcome
from liza.supervisor.runner import run_loop
from liza.util.files import scratch_folder

_AT_ONCE = 3
_Z = statistics.NormalDist().inv_cdf(0.975)
_RESAMPLES = 2000
_HOPELESS = (Outcome.LOGIN_FAILED, *PAUSING)

Interval = tuple[float, float]


class Rate(Struct, frozen=True):
    count: int
    of: int
    rate: float | None
    interval: Interval


class Mean(Struct, frozen=True):
    mean: float
    interval: Interval


class Point(Struct, frozen=True):
    """One objection."""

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
    objections: list[Point]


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
    left_out: dict[str, int]  # The commits that made no twins, by why.


def measure(
    chosen: Sequence[Twins], route: Route, on_done: Callable[[int], None], *, of_one_project: bool = False
) -> list[CaseReview]:
    """Review each case, in random order, until the provider refuses to go on. Twins are never reviewed at once.

    In one project, a later commit holds the answer to an earlier one. So those reviews take turns, and share no cache.
    """
    waiting, done = random.sample(chosen, len(chosen)), list[CaseReview]()
    review = _with_own_cache if of_one_project else case_review.run

    async def seat() -> None:
        while waiting:
            for case in random.sample(waiting.pop(), 2):
                if any(earlier.outcome in _HOPELESS for earlier in done):
                    return
                done.append(await review(case, route))
                on_done(len(done))

    async def main() -> None:
        await asyncio.gather(*(seat() for _ in range(1 if of_one_project else _AT_ONCE)))

    run_loop(main())
    in_order = [case for twins in chosen for case in twins]
    return sorted(done, key=lambda finished: in_order.index(finished.case))


async def _with_own_cache(case: Case, route: Route) -> CaseReview:
    with scratch_folder() as folder, hiding.own_cache(folder):
        return await case_review.run(case, route)


def score(
    trials: Sequence[CaseReview], route: Route, *, planned: int, answers_hidden: bool, left_out: Mapping[str, int] = {}
) -> Score:
    """A review with no verdict counts towards the cost, and towards no rate."""
    judged = [item for item in trials if item.approved is not None]
    planted = [item for item in judged if item.case.defect]
    sound = {item.case.name: item for item in judged if not item.case.defect}
    pairs = [(item, sound[item.case.name]) for item in planted if item.case.name in sound]
    kinds = sorted({item.case.kind for item in planted})
    costs = [tally(item.entries) for item in judged]
    return Score(
        cli=route.cli or "",
        model=route.model,
        answers_hidden=answers_hidden,
        catches=_catches(planted),
        false_rejections=rate([not item.approved for item in sound.values()]),
        planted_rejected=rate([not item.approved for item in planted]),
        pairs_right=rate([bool(item.caught_by and twin.approved) for item, twin in pairs]),
        catches_by_kind={kind: _catches([item for item in planted if item.case.kind == kind]) for kind in kinds},
        no_verdict=len(trials) - len(judged),
        not_run=planned - len(trials),
        total=tally(entry for item in trials for entry in item.entries),
        per_review={key: mean([getattr(cost, key) for cost in costs]) for key in ("cost_usd", "tokens", "seconds")},
        reviews=[_review(item) for item in trials],
        left_out=dict(left_out),
    )


def _catches(planted: Sequence[CaseReview]) -> Rate:
    return rate([item.caught_by is not None for item in planted])


def _review(trial: CaseReview) -> Review:
    case = trial.case
    return Review(
        case=case.name,
        defect=case.defect.description if case.defect else None,
        verdict={True: "APPROVED", False: "REJECTED", None: None}[trial.approved],
        reason=trial.reason,
        kind=case.kind,
        caught_by=trial.caught_by,
        objections=[
            Point(item.text, item.closes_when, item.repro.command if item.repro else None) for item in trial.objections
        ],
    )


def rate(outcomes: Sequence[bool]) -> Rate:
    """With Wilson's 95% interval, which stays honest for few cases and at 0% and 100%."""
    count, of = sum(outcomes), len(outcomes)
    if not of:
        return Rate(0, 0, None, (0, 1))
    centre = (count + _Z**2 / 2) / (of + _Z**2)
    margin = _Z * math.sqrt(count * (of - count) / of + _Z**2 / 4) / (of + _Z**2)
    return Rate(count, of, share(count, of), (round(max(0.0, centre - margin), 4), round(centre + margin, 4)))


def mean(amounts: Sequence[float | None]) -> Mean | None:
    """With a 95% bootstrap interval, since costs are skewed. Unknown unless every amount is known."""
    known = [amount for amount in amounts if amount is not None]
    if not known or len(known) < len(amounts):
        return None
    draw = random.Random(0)
    means = [statistics.fmean(draw.choices(known, k=len(known))) for _ in range(_RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    return Mean(round(statistics.fmean(known), 6), (round(low, 6), round(high, 6)))
