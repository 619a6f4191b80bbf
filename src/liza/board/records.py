"""The small records on the board, each with its type. Kinds and keys are stored, so they stay."""

from typing import Generic, TypeVar

from liza.board.store import Store
from liza.model.anomaly import Discovery
from liza.model.evidence import PassedChecks
from liza.model.goal import Acceptance, Landing, Need, Sprint
from liza.model.turn import Outage, Queued, Seat

T = TypeVar("T")


class Single(Generic[T]):
    """A record of which a board has at most one."""

    def __init__(self, key: str, shape: type[T]) -> None:
        self._key = key
        self._shape = shape

    def get(self, board: Store) -> T | None:
        return board.get("state", self._key, self._shape)

    def put(self, board: Store, value: T) -> None:
        board.put("state", self._key, value)

    def delete(self, board: Store) -> None:
        board.delete("state", self._key)


class Keyed(Generic[T]):
    """Records of one kind, each under its own key."""

    def __init__(self, kind: str, shape: type[T]) -> None:
        self._kind = kind
        self._shape = shape

    def get(self, board: Store, key: str) -> T | None:
        return board.get(self._kind, key, self._shape)

    def all(self, board: Store) -> dict[str, T]:
        return board.all(self._kind, self._shape)

    def put(self, board: Store, key: str, value: T) -> None:
        board.put(self._kind, key, value)

    def delete(self, board: Store, key: str) -> None:
        board.delete(self._kind, key)

    def clear(self, board: Store) -> None:
        with board.transaction():
            board.rows("DELETE FROM records WHERE kind = ?", self._kind)


GRAPH_VERSION = Single("graph", int)  # Grows with each change of a dependency.
LANDING = Single("landing", Landing)
ACCEPTANCE = Single("acceptance", Acceptance)
LAST_PASS = Single("last_pass", PassedChecks)  # Of the base or a merge, and so usually of the tip.
MERGE_WAIT = Single("merge_wait", Need)
REFUSED_EDIT = Single("refused_edit", Need)  # `validate` fails on it until the settings next change.
NOTIFIED = Single("notified", list[Need])  # What `notify_cmd` was last told.
RUN_OPTIONS = Single("run_options", list[str])
LAST_ANALYZED_EVENT = Single("analyzed", int)
LAST_DIGEST_EVENT = Single("digest", int)

SEATS = Keyed("seat", Seat)
OUTAGES = Keyed("outage", Outage)
QUEUED = Keyed("queued", Queued)
PAST_SPRINTS = Keyed("sprint", Sprint)
DISCOVERIES = Keyed("discovery", Discovery)
FIXES_TRIED_ON = Keyed("fixes-tried", str)  # For a pair that scans: the commit on which its commands last ran.
HELD_SETTINGS = Keyed("held-setting", object)
SENT_ALERTS = Keyed("alerted", bool)
WAKE_CAUSES = Keyed("wake", str)
SEEN_WAKE_CAUSES = Keyed("woken", bool)
