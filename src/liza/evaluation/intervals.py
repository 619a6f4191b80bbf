"""Rates and means, each with its 95% interval."""

import math
import random
import statistics
from collections.abc import Sequence

from msgspec import Struct

from liza.model.tally import share

Z_95 = statistics.NormalDist().inv_cdf(0.975)
_RESAMPLES = 2000

Interval = tuple[float, float]


class Rate(Struct, frozen=True):
    count: int
    of: int
    rate: float | None
    interval: Interval


class Mean(Struct, frozen=True):
    mean: float
    interval: Interval


def rate(outcomes: Sequence[bool]) -> Rate:
    """The share that is true, with Wilson's interval, which holds also for few cases and at 0% and 100%."""
    count = sum(outcomes)
    of = len(outcomes)
    if not of:
        return Rate(0, 0, None, (0, 1))
    centre = (count + Z_95**2 / 2) / (of + Z_95**2)
    margin = Z_95 * math.sqrt(count * (of - count) / of + Z_95**2 / 4) / (of + Z_95**2)
    low = round(max(0.0, centre - margin), 4)
    high = round(centre + margin, 4)
    return Rate(count, of, share(count, of), (low, high))


def mean(amounts: Sequence[float | None]) -> Mean | None:
    """With a bootstrap interval, since costs are skewed. Unknown unless every amount is known."""
    known = [amount for amount in amounts if amount is not None]
    if not known or len(known) < len(amounts):
        return None
    draw = random.Random(0)
    means = [statistics.fmean(draw.choices(known, k=len(known))) for _ in range(_RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    return Mean(round(statistics.fmean(known), 6), (round(low, 6), round(high, 6)))
