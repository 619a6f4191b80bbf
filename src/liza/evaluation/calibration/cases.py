"""A change whose right verdict is known. Cases come as twins, of which one has a planted defect."""

from typing import NamedTuple

from liza.git.repo import Repo
from liza.model.config import Config
from liza.util.record import Record


class Defect(Record, frozen=True):
    description: str
    sound: str  # The commit of the twin that lacks it.
    also_at: tuple[str, ...] = ()  # Lines with this text show it too, beside those in which the twins' code differs.


class Round(Record, frozen=True):
    """A submission that was rejected before the one under review."""

    commit: str
    objection: tuple[str, str]  # With what closes it.


class Case(Record, frozen=True, kw_only=True):
    name: str
    kind: str
    task: str
    done_when: str
    source: Repo  # It has the commits of both twins, so no reviewer may see it.
    config: Config
    base: str
    commit: str
    earlier: Round | None = None
    explanations: dict[str, str] = {}  # The doer's, by the kind of finding.
    defect: Defect | None = None


class Twins(NamedTuple):
    sound: Case
    planted: Case
