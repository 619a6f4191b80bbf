"""What Liza needs of a forge. There is no way to merge here, and that is meant."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import ClassVar

from liza.util.record import Record


class Project(Record, frozen=True):
    """A repository on a forge."""

    host: str  # With its port, if it has one.
    path: str  # Such as owner/name.


class Ticket(Record, frozen=True):
    number: int
    title: str
    body: str
    url: str


class State(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class PullRequest(Record, frozen=True):
    number: int
    url: str
    state: State
    title: str
    body: str
    author: str
    base_branch: str
    head_commit: str
    is_from_fork: bool
    is_draft: bool


class NewPullRequest(Record, frozen=True):
    source: Project  # Where the branch is: the project itself, or a fork of it.
    branch: str
    base_branch: str
    title: str
    body: str
    is_draft: bool


class Comment(Record, frozen=True):
    id: str  # Unique within the pull request.
    author: str
    author_id: str  # What the forge needs to look up the author's access. Empty for a bot or a deleted account.
    body: str


class Thread(Record, frozen=True):
    """Comments that one reply answers."""

    id: str
    comments: tuple[Comment, ...]
    is_resolved: bool = False
    path: str = ""
    line: int | None = None
    url: str = ""


class FailedCheck(Record, frozen=True):
    name: str
    url: str = ""
    summary: str = ""
    log_path: str = ""  # In the forge's API. Empty where another service ran the check.


class Forge(ABC):
    """One project on one forge. Every method raises `ForgeError` when the forge fails or refuses."""

    NAME: ClassVar[str]
    PROGRAM: ClassVar[str]
    HOST_VARIABLE: ClassVar[str]  # With which the user tells the program of a host.
    PROJECT_VARIABLE: ClassVar[str]  # And of a project, where no remote names it.
    PUBLIC_HOST: ClassVar[str]

    def __init__(self, project: Project) -> None:
        self.project = project

    @abstractmethod
    def ticket(self, number: int) -> Ticket: ...

    @abstractmethod
    def default_branch(self) -> str: ...

    @abstractmethod
    def find(self, source: Project, branch: str) -> PullRequest | None:
        """The open pull request from this branch."""

    @abstractmethod
    def pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    def create(self, new: NewPullRequest) -> PullRequest: ...

    @abstractmethod
    def update(self, pull: PullRequest, *, title: str, body: str) -> None:
        """A draft stays one."""

    @abstractmethod
    def mark_ready(self, pull: PullRequest) -> None:
        """For a draft."""

    @abstractmethod
    def threads(self, pull: PullRequest) -> list[Thread]:
        """All of them, resolved ones too."""

    @abstractmethod
    def can_write(self, pull: PullRequest, comment: Comment) -> bool:
        """Whether its author may push to the project. False where the forge does not tell."""

    @abstractmethod
    def reply(self, pull: PullRequest, thread: Thread, text: str) -> None: ...

    @abstractmethod
    def failed_checks(self, pull: PullRequest) -> list[FailedCheck]:
        """Those of its head commit."""

    @abstractmethod
    def log(self, check: FailedCheck) -> str:
        """Up to the failure. Empty where there is none, or it has expired."""

    @abstractmethod
    def create_command(self, branch: str, base: str | None, title: str, body_file: str, *, is_draft: bool) -> str:
        """The shell command with which a person opens the pull request."""
