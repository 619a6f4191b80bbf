"""Where one goal's things are. Task ids repeat from goal to goal, so no two goals share a folder or a ref."""

from pathlib import Path

from liza.util.record import Record

STATE = ".liza"
LINKS = ".worktrees"
BOARD = "board.db"
NAMED_GOALS = f"{STATE}/goals"
DEFAULT = "default"  # What `-g` and `liza ls` call the goal that was given no name.
CHECKOUTS_PREFIX = "goal-"


class GoalPaths(Record, frozen=True):
    root: Path
    name: str = ""  # Empty for the unnamed goal.

    @classmethod
    def of_board(cls, board: Path) -> "GoalPaths":
        state = board.parent
        if state.parent.match(NAMED_GOALS):
            return cls(state.parents[2], state.name)
        return cls(state.parent)

    @property
    def label(self) -> str:
        """Its name for `-g`."""
        return self.name or DEFAULT

    @property
    def liza(self) -> str:
        """How a suggested command begins, so that it works as typed in a repository with several goals."""
        return f"liza -g {self.name}" if self.name else "liza"

    @property
    def relative_state(self) -> str:
        return f"{NAMED_GOALS}/{self.name}" if self.name else STATE

    @property
    def state(self) -> Path:
        """The folder of its board, views and logs."""
        return self.root / self.relative_state

    def state_file(self, name: str) -> str:
        """From the top of the project."""
        return f"{self.relative_state}/{name}"

    @property
    def board(self) -> Path:
        return self.state / BOARD

    @property
    def board_backup(self) -> Path:
        records = records_folder(self.root)
        return records / "goals" / self.name / BOARD if self.name else records / BOARD

    @property
    def relative_links(self) -> str:
        return f"{LINKS}/@{self.name}" if self.name else LINKS  # No task id begins with @.

    @property
    def links(self) -> Path:
        """The folder of the links to its worktrees."""
        return self.root / self.relative_links

    def worktree(self, task_id: str) -> str:
        """From the top of the project."""
        return f"{self.relative_links}/{task_id}"

    @property
    def checkouts_folder(self) -> str:
        """Among the project's checkouts in the home folder, the one with its worktrees."""
        return f"{CHECKOUTS_PREFIX}{self.name}" if self.name else "tasks"

    @property
    def own_branch(self) -> str:
        """Where a named goal's work lands, unless it is given another."""
        return f"liza/{self.name}"

    @property
    def refs(self) -> str:
        return f"refs/liza/goals/{self.name}" if self.name else "refs/liza"

    @property
    def salvage_refs(self) -> str:
        """All saved work is under one prefix, whichever goal it is from."""
        return f"refs/liza/salvage/@{self.name}" if self.name else "refs/liza/salvage"


def records_folder(root: Path) -> Path:
    """Where we keep what must outlive `git clean` and move with the project. Each linked worktree has its own."""
    git_dir = root / ".git"
    if git_dir.is_file():
        git_dir = root / git_dir.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
    return git_dir / "liza"
