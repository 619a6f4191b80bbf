"""Laying out turns along time, with idle stretches shortened so that one night's wait does not hide the work."""

import time
from bisect import bisect_right
from collections.abc import Sequence

from liza.model.tally import Entry, merge_spans
from liza.reports.human_time import Wait

LEFT, RIGHT, LANE = 190, 1080, 20
_IDLE_SHARE = 0.03  # The most that one idle stretch takes, of the time that agents worked.
_TICKS = 7


class Timeline:
    def __init__(self, entries: Sequence[Entry], waits: Sequence[Wait], roles: Sequence[str]) -> None:
        rank = {role: index for index, role in enumerate(roles)}
        seats = {(rank.get(e.turn.role, len(rank)), len(e.turn.agent), e.turn.agent) for e in entries}
        self.lanes = {agent: index * LANE for index, (*_, agent) in enumerate(sorted(seats))}
        self.height = len(self.lanes) * LANE
        busy = merge_spans((entry.turn.started, entry.ended) for entry in entries)
        longest_idle = _IDLE_SHARE * sum(end - start for start, end in busy)
        last = max([busy[-1][1], *(wait.end for wait in waits)])
        self._moments = [moment for stretch in busy for moment in stretch] + [last]
        self._places = [0.0]
        shortened = []
        for index, (start, end) in enumerate(zip(self._moments, self._moments[1:], strict=False)):
            if cut := index % 2 and end - start > longest_idle:
                shortened.append((start, end))
            self._places.append(self._places[-1] + (longest_idle if cut else end - start))
        self._places = [LEFT + place / (self._places[-1] or 1) * (RIGHT - LEFT) for place in self._places]
        self.idle = shortened

    def x(self, moment: float) -> float:
        return round(_between(moment, self._moments, self._places), 2)

    def width(self, start: float, end: float) -> float:
        return round(max(0.6, self.x(end) - self.x(start)), 2)

    def ticks(self) -> list[tuple[float, str]]:
        elapsed = self._moments[-1] - self._moments[0]
        form = "%H:%M:%S" if elapsed < 3600 else "%H:%M" if elapsed < 43200 else "%d %b %H:%M"
        places = [LEFT + (RIGHT - LEFT) * step / (_TICKS - 1) for step in range(_TICKS)]
        return [(x, time.strftime(form, time.localtime(_between(x, self._places, self._moments)))) for x in places]


def _between(value: float, inputs: Sequence[float], outputs: Sequence[float]) -> float:
    """Linear interpolation, held at both ends."""
    index = bisect_right(inputs, value)
    if index in (0, len(inputs)):
        return outputs[0 if index == 0 else -1]
    fraction = (value - inputs[index - 1]) / (inputs[index] - inputs[index - 1])
    return outputs[index - 1] + fraction * (outputs[index] - outputs[index - 1])
