"""One invocation: who calls, from where, and what they get back."""

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from liza.git.goal_paths import GoalPaths
from liza.git.repo import find_root
from liza.model.evidence import Evidence
from liza.model.repro import SavedFile
from liza.model.task import Task
from liza.model.turn import Turn
from liza.operations.goal import catalog, selection
from liza.operations.workspace import Caller, Workspace, has_goal
from liza.util import documents
from liza.util.record import Record
from liza.util.refusal import Refusal

if TYPE_CHECKING:
    from liza.gates.spec import CheckSpec
    from liza.git.private import Work

NEEDS_HUMAN, INTERRUPTED = 3, 130  # Exit codes.


class Reply(Record, frozen=True):
    result: object  # What `--json` prints.
    text: str = ""
    code: int = 0


class Call:
    """A person's call. A turn's call overrides where files, identity and work come from."""

    def __init__(self, cwd: Path, caller: Caller | None = None) -> None:
        self.cwd = cwd
        self.caller = caller or Caller()
        self.json = False
        self.refusal_file: Path | None = None  # It gets a refusal as `--json` has it, whatever is printed.
        self.asked_goal: str | None = None  # By -g or LIZA_GOAL.
        self.warnings: list[str] = []  # Printed on standard error, whether the command succeeds or not.
        self.repeated = False  # A process began on this very call, and died before it answered.
        self.added_files: tuple[SavedFile, ...] = ()  # What a reviewer has added to its checkout, for a repro.

    @cached_property
    def root(self) -> Path:
        return find_root(self.cwd)

    @cached_property
    def goal(self) -> GoalPaths:
        """The goal that the command is about, which need not exist yet."""
        return selection.select(self.root, self.cwd, self.asked_goal)

    @property
    def liza(self) -> str:
        """How a suggested command begins. It names a goal once one is chosen, and never for an agent."""
        is_chosen = "goal" in vars(self)
        return self.goal.liza if is_chosen and self.caller.human else "liza"

    def has_goal(self) -> bool:
        return has_goal(self.root, self.goal.name)

    def require_certain_goal(self) -> None:
        """Before work is added or published: among several goals, the unnamed one is not taken for granted."""
        if not (self.asked_goal or self.goal.name):
            selection.require_at_most_one(catalog.present(self.root))

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace(self.root, self.goal.name)

    @property
    def interactive(self) -> bool:
        return not self.json and bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()

    def read(self, name: str) -> bytes:
        try:
            if name == "-":
                return sys.stdin.buffer.read(documents.MAX_BYTES + 1)
            with (self.cwd / name).open("rb") as file:
                return file.read(documents.MAX_BYTES + 1)
        except OSError:
            raise unreadable(name) from None

    def turn_on(self, task_id: str, agent: str | None) -> Turn:
        """The turn through which the caller acts on a task: for a person, their claim by hand."""
        board = self.workspace.board
        task = board.task(task_id)
        turn = board.turn(task.turn) if task.turn else None
        if turn is None or turn.owner or agent not in (None, turn.agent):
            holder = (
                f"is held by {turn.agent}" if turn else f"is {self.workspace.pipeline.status(task)}, and not claimed"
            )
            raise Refusal(
                f"{task_id} {holder}.",
                remedy=f"to do it by hand, first `{self.liza} claim-task {task_id} AGENT-ID`.",
                code="permission_denied",
            )
        return turn

    def work(self, turn: Turn) -> "Work":
        """What the turn's worktree holds, with its commit now in the repository."""
        raise NotImplementedError

    def await_gates(self, turn: Turn, task: Task) -> None:
        """Return once a submission has left the gates, or the caller should wait no longer."""
        raise NotImplementedError

    def run_gates(self, spec: "CheckSpec") -> Evidence:
        """Run a check while the caller waits. A turn's goes to its runner, and has a time limit."""
        from liza.gates.examine import examine

        return examine(self.workspace.checkouts, spec)


def unreadable(name: str) -> Refusal:
    return Refusal(
        f"The file {name} cannot be read.", remedy="check the path, or give - for standard input.", code="not_found"
    )


def task_reply(call: Call, task: Task, text: str, **more: object) -> Reply:
    return Reply({"task_id": task.id, "status": call.workspace.pipeline.status(task), **more}, text)
