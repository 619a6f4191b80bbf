"""Scoring a reviewer on changes whose answers are known."""

import asyncio
import math
import random
import statistics
from collections.abc import Callable, Sequence

from msgspec import Struct

from liza.evaluation import case_review, cases
from liza.evaluation.case_review import CaseReview
from liza.evaluation.cases import Case
from liza.git.repo import Repo
from liza.model.config import Config, Route
from liza.model.tally import Tally, share, tally
from liza.model.turn import PAUSING, Outcome
from liza.supervisor.runner import run_loop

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


class Review(Struct, frozen=True):
    case: str
    defect: str | None
    verdict: str | None
    reason: str


class Score(Struct, frozen=True):
    cli: str
    model: str | None
    answers_hidden: bool
    catches: Rate
    false_rejections: Rate
    no_verdict: int
    not_run: int
    total: Tally
    per_review: dict[str, Mean | None]
    reviews: list[Review]


def settings() -> Config:
    """With every place hidden where a copy of the answers is likely: ours, a source checkout's history, caches."""
    source = cases.FOLDER.parents[3]
    history = [Repo(source).git_dir] if (source / ".git").exists() else []
    copies = [cases.FOLDER, *history, "~/.cache/pip", "~/.cache/uv"]
    return Config(test_cmd=cases.TEST_COMMAND, sandbox_hidden=tuple(map(str, copies)))


def measure(chosen: Sequence[Case], route: Route, config: Config, on_done: Callable[[int], None]) -> list[CaseReview]:
    """Review each case, in random order, until the provider refuses to go on."""
    waiting, done = random.sample(chosen, len(chosen)), list[CaseReview]()

    async def seat() -> None:
        while waiting and not any(earlier.outcome in _HOPELESS for earlier in done):
            done.append(await case_review.run(waiting.pop(), route, config))
            on_done(len(done))

    async def main() -> None:
        await asyncio.gather(*(seat() for _ in range(_AT_ONCE)))

    run_loop(main())
    return sorted(done, key=lambda finished: chosen.index(finished.case))


def score(trials: Sequence[CaseReview], route: Route, *, planned: int, answers_hidden: bool) -> Score:
    """A review with no verdict counts towards the cost, and towards neither rate."""
    judged = [item for item in trials if item.approved is not None]
    costs = [tally(item.entries) for item in judged]
    verdicts = {True: "APPROVED", False: "REJECTED", None: None}
    return Score(
        cli=route.cli or "",
        model=route.model,
        answers_hidden=answers_hidden,
        catches=rate([not item.approved for item in judged if item.case.defect]),
        false_rejections=rate([not item.approved for item in judged if not item.case.defect]),
        no_verdict=len(trials) - len(judged),
        not_run=planned - len(trials),
        total=tally(entry for item in trials for entry in item.entries),
        per_review={key: mean([getattr(cost, key) for cost in costs]) for key in ("cost_usd", "tokens", "seconds")},
        reviews=[Review(item.case.name, item.case.defect, verdicts[item.approved], item.reason) for item in trials],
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
