"""The difference between two sides that were tried on the same cases."""

import math
import statistics
from collections.abc import Sequence

from msgspec import Struct

from liza.evaluation.intervals import Z_95

_STEPS = 1000
FEWEST = 6  # With fewer cases on which the sides differ, even a clean sweep may be chance.


class Difference(Struct, frozen=True):
    """Liza's share of the cases, less the bare CLI's."""

    only_bare: int
    only_liza: int
    difference: float
    interval: tuple[float, float]
    is_clear: bool  # The interval leaves out zero.


def of_shares(pairs: Sequence[tuple[bool, bool]]) -> Difference:
    """Each pair is (bare, Liza). The 95% interval is Tango's score interval, with a continuity correction."""
    only_bare, only_liza = pairs.count((True, False)), pairs.count((False, True))
    candidates = (step / _STEPS for step in range(-_STEPS, _STEPS + 1))
    plausible = [value for value in candidates if _is_plausible(value, only_liza, only_bare, len(pairs))]
    low, high = plausible[0], plausible[-1]
    difference = round((only_liza - only_bare) / len(pairs), 4)
    return Difference(only_bare, only_liza, difference, (low, high), is_clear=not low <= 0 <= high)


def of_amounts(pairs: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean of Liza's amount less the bare CLI's. None for too few pairs.

    A bootstrap is too narrow for the ten or twenty cases that people can afford.
    """
    if len(pairs) < FEWEST:
        return None
    differences = [liza - bare for bare, liza in pairs]
    mean = statistics.fmean(differences)
    margin = _student_quantile(len(pairs) - 1) * statistics.stdev(differences) / math.sqrt(len(pairs))
    return round(mean - margin, 6), round(mean + margin, 6)


def _student_quantile(freedom: int) -> float:
    """By Fisher's series, since the standard library has none. It is within 0.2% from 5 degrees of freedom on."""
    first = (Z_95**3 + Z_95) / 4
    second = (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96
    third = (3 * Z_95**7 + 19 * Z_95**5 + 17 * Z_95**3 - 15 * Z_95) / 384
    return Z_95 + first / freedom + second / freedom**2 + third / freedom**3


def _is_plausible(difference: float, gains: int, losses: int, cases: int) -> bool:
    """Whether a score test accepts it as the true difference."""
    # The likeliest chance of a loss, given that difference, is the root of a quadratic.
    a = 2 * cases
    b = (2 * cases - gains + losses) * difference - gains - losses
    c = -losses * difference * (1 - difference)
    chance_of_loss = (math.sqrt(max(0, b * b - 4 * a * c)) - b) / (2 * a)
    variance = cases * (2 * chance_of_loss + difference * (1 - difference))
    distance = abs(gains - losses - cases * difference) - 1
    return distance <= Z_95 * math.sqrt(max(0, variance))
