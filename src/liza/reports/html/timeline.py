"""Laying out turns along time, with idle stretches shortened so that one night's wait does not hide the work."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from liza.model.tally import Entry, merge_spans
from liza.reports.human_time import Wait

LEFT, RIGHT, LANE = 190, 1080, 20
_IDLE_SHARE = 0.03  # The most that one idle stretch takes, of the time that agents worked.
_TICKS = 7


class Timeline:
    def __init__(self, entries: Sequence[Entry], waits: Sequence[Wait], roles: Sequence[str]) -> None:
        rank = {role: index for index, role in enumerate(roles)}
        place_of_role = {entry.turn.agent: rank.get(entry.turn.role, len(rank)) for entry in entries}
        # By length first, so that coder-10 follows coder-9.
        agents = sorted(place_of_role, key=lambda agent: (place_of_role[agent], len(agent), agent))
        self.lanes = {agent: index * LANE for index, agent in enumerate(agents)}
        self.height = len(self.lanes) * LANE
        busy = merge_spans((entry.turn.started, entry.ended) for entry in entries)
        longest_idle = _IDLE_SHARE * sum(end - start for start, end in busy)
        last = max([busy[-1][1], *(wait.end for wait in waits)])
        self._moments = [moment for stretch in busy for moment in stretch] + [last]
        self.idle = []  # The stretches that are shortened.
        elapsed = [0.0]
        for index, (start, end) in enumerate(pairwise(self._moments)):
            length = end - start
            is_idle = index % 2 == 1  # Busy and idle stretches take turns.
            if is_idle and length > longest_idle:
                self.idle.append((start, end))
                length = longest_idle
            elapsed.append(elapsed[-1] + length)
        total = elapsed[-1] or 1
        self._places = [LEFT + seconds / total * (RIGHT - LEFT) for seconds in elapsed]

    def x(self, moment: float) -> float:
        return round(_interpolated(moment, self._moments, self._places), 2)

    def width(self, start: float, end: float) -> float:
        return round(max(0.6, self.x(end) - self.x(start)), 2)

    def ticks(self) -> list[tuple[float, str]]:
        form = _time_format(self._moments[-1] - self._moments[0])
        places = [LEFT + (RIGHT - LEFT) * step / (_TICKS - 1) for step in range(_TICKS)]
        return [(x, time.strftime(form, time.localtime(_interpolated(x, self._places, self._moments)))) for x in places]


def _time_format(seconds: float) -> str:
    if seconds < 3600:
        return "%H:%M:%S"
    if seconds < 12 * 3600:
        return "%H:%M"
    return "%d %b %H:%M"


def _interpolated(value: float, inputs: Sequence[float], outputs: Sequence[float]) -> float:
    """Linear interpolation, held at both ends."""
    index = bisect_right(inputs, value)
    if index == 0:
        return outputs[0]
    if index == len(inputs):
        return outputs[-1]
    fraction = (value - inputs[index - 1]) / (inputs[index] - inputs[index - 1])
    return outputs[index - 1] + fraction * (outputs[index] - outputs[index - 1])
