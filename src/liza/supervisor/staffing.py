"""Deciding which turns to begin."""

from collections import Counter
from collections.abc import Iterator

from liza.model import graph
from liza.model.config import Route
from liza.model.task import FOR_DOER, FOR_REVIEWER, Stage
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
        self._workspace = workspace
        self._owner = owner
        self._fixed_seat = fixed_seat
        self._chains: dict[str, int] = {}
        self._version_of_chains = 0

    def claim(self) -> list[Turn]:
        """Begin every turn for which there is work, a seat and a provider."""
        workspace = self._workspace
        board = workspace.board
        begun: list[Turn] = []
        self.retry_at = None
        with board.transaction():
            in_use = seats.ids_in_use(board)
            free_seats = self._free_seats(board.live_turns(), in_use)
            wanted = list(self._wanted_turns(free_seats))
            if not wanted:
                return []
            readiness = Readiness(workspace, free_seats, self._fixed_seat.route if self._fixed_seat else None)
            for role, task_id in wanted:
                if free_seats[role] <= 0:
                    continue  # Without reading the task, since thousands may wait.
                task = board.task(task_id) if task_id else None
                answer = readiness.check(role, task)
                if isinstance(answer, Wait):
                    if answer.reason in _STOPS_ALL:
                        break
                    if answer.until:
                        self.retry_at = min(self.retry_at or answer.until, answer.until)
                else:
                    agent = self._fixed_seat.agent if self._fixed_seat else seats.free_id(role, in_use)
                    causes = [] if task else list(orchestration.causes(workspace))
                    begun.append(turns.begin(workspace, agent, task_id, answer, self._owner, causes))
                    in_use.add(agent)
                    readiness.note_started(role)
        return begun

    def _free_seats(self, live: list[Turn], in_use: set[str]) -> Counter[str]:
        pipeline = self._workspace.pipeline
        config = self._workspace.board.config
        seat = self._fixed_seat
        if seat:
            peers = [turn.agent for turn in live if turn.role == seat.role and turn.owner]
            is_free = seat.agent not in peers and len(peers) < pipeline.seats(seat.role, config)
            return Counter({seat.role: 1 if is_free else 0})
        held_by_hand = {turn.agent for turn in live if not turn.owner}
        occupied = Counter(agent.rpartition("-")[0] for agent in in_use - held_by_hand)
        return Counter({role: pipeline.seats(role, config) for role in pipeline.roles}) - occupied

    def _wanted_turns(self, room: Counter[str]) -> Iterator[tuple[str, str | None]]:
        """Role and task of all work that is ready: by priority, then work already begun, then the longest chain."""
        board = self._workspace.board
        pipeline = self._workspace.pipeline
        if room[pipeline.orchestrator] and orchestration.causes(self._workspace):
            yield pipeline.orchestrator, None
        chains = self._longest_chains()

        def urgency(row: tuple[str, str, int, Stage]) -> tuple[int, bool, int]:
            task_id, _, priority, stage = row
            return priority, stage == Stage.INITIAL, -chains.get(task_id, 0)

        pairs = pipeline.role_pairs.items()
        ready = board.ready(FOR_REVIEWER, [name for name, pair in pairs if room[pair.reviewer]])
        ready += board.ready(FOR_DOER, [name for name, pair in pairs if room[pair.doer]])
        for task_id, name, _, stage in sorted(ready, key=urgency):
            if stage in FOR_REVIEWER:
                yield pipeline.role_pairs[name].reviewer, task_id
            else:
                yield pipeline.role_pairs[name].doer, task_id

    def _longest_chains(self) -> dict[str, int]:
        board = self._workspace.board
        version = board.graph_version()
        if version != self._version_of_chains:
            self._chains = graph.longest_chains(board.edges())
            self._version_of_chains = version
        return self._chains
