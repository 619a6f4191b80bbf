"""The plain data that crosses from a supervisor to whatever runs a turn, and back."""

from collections.abc import Awaitable, Callable

from liza.checkouts.role_hooks import RoleHooks
from liza.git.private import Work
from liza.model.config import Config
from liza.model.repro import SavedFile
from liza.model.turn import Session
from liza.util.record import Record


class TurnSpec(Record, frozen=True, kw_only=True):
    id: str
    agent: str
    role: str
    task: str | None
    tip: str  # Of the integration branch.
    commit: str | None = None  # To look at in a borrowed checkout. With none, the turn gets its task's worktree.
    catch_up: bool = False
    needs_setup: bool = True  # If not, its checkout gets an environment only where one is ready.
    cli: str
    model: str | None = None
    session: Session | None = None
    contract: str
    project_notes: dict[str, str] = {}  # The user's own AGENTS.md and CLAUDE.md.
    prompt: str
    attachments: dict[str, str] = {}  # Files that the prompt refers to, found under $LIZA_FILES.
    before: RoleHooks = RoleHooks()
    after: RoleHooks = RoleHooks()  # Only the orchestrator's. The others' run on what was submitted.
    timeout: float
    config: Config
    liza: str = "liza"  # How a command for the human begins. A worker's mirror does not know the goal's name.
    log: bool = True
    interactive: bool = False  # On the supervisor's terminal, with a person at it.


class Request(Record, frozen=True):
    """One `liza` command, as an agent typed it."""

    argv: list[str]
    files: dict[str, bytes] = {}
    work: Work | None = None  # The worktree at the moment of a submission, as the runner saw it.
    added: tuple[SavedFile, ...] = ()  # What a reviewer had added to its checkout when it gave a repro.


class Response(Record, frozen=True):
    code: int
    stdout: str = ""
    stderr: str = ""
    settled: bool = False  # The turn has nothing more to do.


Handle = Callable[[str, str, Request], Awaitable[Response]]
"""Takes a turn's id, the request's own id and the request."""
