"""What a back end is told, and what it must offer."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal

from liza.util.record import Record

Access = Literal["read", "write", "none"]


class Policy(Record, frozen=True, kw_only=True):
    """A path has the access of the nearest rule above it. With no rule, it can be read."""

    access: dict[Path, Access]  # By real path.
    # Rules that a back end may leave out, if keeping them would close the writable folder that they are in.
    expendable: frozenset[Path] = frozenset()
    needed_in_tmp: frozenset[Path] = frozenset()  # To be read even where the rest of /tmp is hidden.
    temporary: Path | None = None  # A writable folder of the command's own, for where /tmp cannot be that.
    variables: dict[str, str | None] = {}  # To set, or with None to remove.
    network: bool = True  # Otherwise only loopback.
    is_turn: bool = False


class Unavailable(Exception):
    """Why a back end cannot be used on this machine."""


class Sandbox(ABC):
    name: str
    platform: str  # As `sys.platform` has it.
    ends_descendants = False  # Otherwise a command needs the keeper.
    has_own_tmp = False  # Otherwise a command needs `Policy.temporary`.
    hides_sockets = False  # Whether a socket in a hidden folder is out of reach.
    protects_inside_writable = True  # Whether a file can be read-only in a folder that takes new files.

    @abstractmethod
    def prefix(self, policy: Policy) -> list[str]:
        """What to put before a command to confine it. Raises `Unavailable` if the back end is not installed."""

    @abstractmethod
    def remedy(self, error: str) -> str:
        """What to do about the error with which it failed its self-test."""
