"""A project with a goal: its board, pipeline and repository."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from liza.board import events, pipeline_hold, records
from liza.board.board import Board
from liza.git.goal_paths import BOARD, STATE, GoalPaths
from liza.git.repo import Repo
from liza.model.pipeline import Pipeline
from liza.model.turn import HUMAN, Turn
from liza.operations import board_backup
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

if TYPE_CHECKING:
    from liza.checkouts.manager import CheckoutManager

PIPELINE = "pipeline.yaml"


class Caller(Record, frozen=True):
    """Who asks for an operation: an agent through its turn, or a person."""

    name: str = HUMAN
    turn: Turn | None = None

    @property
    def human(self) -> bool:
        return self.turn is None


class FrozenPipeline(Record, frozen=True):
    source: bytes
    pipeline: Pipeline


STORED_PIPELINE = records.Single("pipeline", FrozenPipeline)


def has_goal(root: Path, name: str = "") -> bool:
    paths = GoalPaths(root, name)
    if paths.board.exists():
        return True
    if name:
        return board_backup.restore(paths)
    # `git clean` takes both folders. Whoever deleted only ours may begin a new goal.
    if not paths.links.exists() and board_backup.restore(paths):
        return True
    if (root / STATE / "state.yaml").exists():
        raise Refusal(
            f"{root / STATE} has a state.yaml and no {BOARD}: the Go original made it, or its board was deleted.",
            remedy=f"finish that goal with the tool that began it, or move the folder aside: mv {STATE} {STATE}.old",
            code="state_schema",
        )
    return False


class Workspace:
    def __init__(self, root: Path, name: str = "") -> None:
        """Without a `name`, the unnamed goal."""
        self.root = root
        self.repo = Repo(root, name)
        self.paths = self.repo.paths
        self.state = self.paths.state
        restored = not self.paths.board.exists() and board_backup.restore(self.paths)
        if not has_goal(root, name):
            remedy = 'liza do "TEXT", or liza run "GOAL" --spec FILE'
            raise Refusal(f"There is no goal in {root}.", remedy=remedy, code="not_found")
        self.warnings: list[str] = []  # For the person at the terminal.
        if restored:
            self.warnings.append(
                f"{STATE}/ was deleted, and the goal is restored. `{self.paths.liza} cleanup` gives it up."
            )
        self.board = Board(self.paths.board)
        board_backup.link(self.paths)

    @cached_property
    def checkouts(self) -> "CheckoutManager":
        from liza.checkouts.manager import CheckoutManager  # Most commands never touch a checkout.

        return CheckoutManager(self.repo)

    @cached_property
    def pipeline(self) -> Pipeline:
        """As it stood when this process first asked. The file is parsed again only after an edit."""
        frozen = STORED_PIPELINE.get(self.board)
        if frozen is None:
            raise self.board.damaged("it has no pipeline")
        path = self.state / PIPELINE
        source = path.read_bytes() if path.exists() else frozen.source
        if source == frozen.source:
            return frozen.pipeline
        if pipeline_hold.holds(self.board, source, self.warnings.append):
            return frozen.pipeline
        from liza.model import pipeline_file

        shown = self.paths.state_file(PIPELINE)
        edited = pipeline_file.load(source, shown)
        lost = {pair for pair, _ in self.board.counts()} - edited.role_pairs.keys()
        if lost:
            raise Refusal(
                f"{shown} no longer has {', '.join(sorted(lost))}, which tasks on the board use.",
                remedy="put it back, or delete the file to return to the last good pipeline.",
                code="pipeline_config",
            )
        if self.is_supervised():  # That process could not run a task of a pair that it does not know.
            self.warnings.append(f"Your edit of {shown} takes effect once all runs and agents have ended.")
            return frozen.pipeline
        with self.board.transaction():
            STORED_PIPELINE.put(self.board, FrozenPipeline(source, edited))
            self.board.log(events.PipelineEdited(), HUMAN)
        return edited

    @property
    def leader_lock(self) -> Path:
        return self.state / "leader.lock"

    @property
    def base_check_lock(self) -> Path:
        """Held while setup and tests run on the base."""
        return self.state / "base.lock"

    def is_testing_base(self) -> bool:
        return files.is_owned(self.base_check_lock)

    def is_supervised(self) -> bool:
        return files.is_owned(self.leader_lock)
