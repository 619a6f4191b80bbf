"""Deciding which turns to begin."""

import time
from collections import Counter
from collections.abc import Iterator

from liza.model import graph
from liza.model.config import Route
from liza.model.task import FOR_DOER, FOR_REVIEWER, Stage, Task
from liza.model.turn import Owner, Turn
from liza.operations.agent import orchestration, seats, turns
from liza.operations.agent.readiness import Readiness, Reason, Wait
from liza.operations.workspace import Workspace
from liza.util.record import Record

_STOPS_ALL = (Reason.HALTED, Reason.BUDGET, Reason.CAP_AT_RISK)


class FixedSeat(Record, frozen=True):
    """The one seat of `liza agent`."""

    agent: str
    role: str
    route: Route
    interactive: bool = False


class Staffing:
    def __init__(self, workspace: Workspace, owner: Owner, fixed_seat: FixedSeat | None) -> None:
        self.retry_at: float | None = None  # When work that is held back by the clock becomes due.
        self._workspace, self._owner, self._fixed_seat = workspace, owner, fixed_seat
        self._chains: tuple[int, dict[str, int]] = (0, {})

    def claim(self) -> list[Turn]:
        """Begin every turn for which there is work, a seat and a provider."""
        workspace, board = self._workspace, self._workspace.board
        begun: list[Turn] = []
        self.retry_at = None
        with board.transaction():
            in_use = seats.ids_in_use(board)
            free_seats = self._free_seats(board.live_turns(), in_use)
            readiness = Readiness(workspace, free_seats, self._fixed_seat.route if self._fixed_seat else None)
            for role, task_id in self._wanted_turns(+free_seats):
                if free_seats[role] <= 0:
                    continue  # Without reading the task, since thousands may wait.
                task = board.task(task_id) if task_id else None
                answer = readiness.check(role, task)
                if isinstance(answer, Wait):
                    if answer.reason in _STOPS_ALL:
                        break
                    self.retry_at = min(filter(None, [self.retry_at, answer.until]), default=None)
                elif not self._left_to_another_provider(role, task, answer):
                    agent = self._fixed_seat.agent if self._fixed_seat else seats.free_id(role, in_use)
                    causes = [] if task else list(orchestration.causes(workspace))
                    begun.append(turns.begin(workspace, agent, task_id, answer, self._owner, causes))
                    in_use.add(agent)
                    readiness.note_started(role)
        return begun

    def _free_seats(self, live: list[Turn], in_use: set[str]) -> Counter[str]:
        pipeline, config = self._workspace.pipeline, self._workspace.board.config
        if fixed_seat := self._fixed_seat:
            peers = [turn.agent for turn in live if turn.role == fixed_seat.role and turn.owner]
            return Counter(
                {
                    fixed_seat.role: int(
                        fixed_seat.agent not in peers and len(peers) < pipeline.seats(fixed_seat.role, config)
                    )
                }
            )
        occupied = Counter(
            agent.rpartition("-")[0] for agent in in_use - {turn.agent for turn in live if not turn.owner}
        )
        return Counter({role: pipeline.seats(role, config) for role in pipeline.roles}) - occupied

    def _wanted_turns(self, room: Counter[str]) -> Iterator[tuple[str, str | None]]:
        """Role and task of all work that is ready: by priority, then work already begun, then the longest chain."""
        board, pipeline = self._workspace.board, self._workspace.pipeline
        if room[pipeline.orchestrator] and orchestration.causes(self._workspace):
            yield pipeline.orchestrator, None
        if self._chains[0] != (version := board.graph_version()):
            self._chains = version, graph.longest_chains(board.edges())
        chains = self._chains[1]
        pairs = pipeline.role_pairs.items()
        ready = board.ready(FOR_REVIEWER, [name for name, pair in pairs if room[pair.reviewer]])
        ready += board.ready(FOR_DOER, [name for name, pair in pairs if room[pair.doer]])
        for task_id, name, _, stage in sorted(
            ready, key=lambda row: (row[2], row[3] == Stage.INITIAL, -chains.get(row[0], 0))
        ):
            if stage in FOR_REVIEWER:
                yield pipeline.role_pairs[name].reviewer, task_id
            else:
                yield pipeline.role_pairs[name].doer, task_id

    def _left_to_another_provider(self, role: str, task: Task | None, route: Route) -> bool:
        if not (task and task.stage in FOR_REVIEWER and route.cli == task.doer_provider and self._fixed_seat):
            return False
        board = self._workspace.board
        down = board.outages(time.time())
        others = (
            seat for seat in board.seats().values() if seat.role == role and seat.provider not in (route.cli, *down)
        )
        return bool(self._workspace.pipeline.pair(task.role_pair).review_policy.provider_diversity) and any(others)
