"""How much disk a project's checkouts and stored test results take."""

from liza.checkouts.manager import CheckoutManager
from liza.util import files
from liza.util.record import Record


class DiskUse(Record, frozen=True, omit_defaults=False):
    """In bytes. It is part of a JSON reply, so every field is written."""

    worktrees: int = 0
    pool: int = 0  # With the environments that its checkouts share.
    evidence: int = 0  # Without the logs, which stay with the board.

    def minus(self, later: "DiskUse") -> "DiskUse":
        return DiskUse(
            max(0, self.worktrees - later.worktrees),
            max(0, self.pool - later.pool),
            max(0, self.evidence - later.evidence),
        )

    def describe(self) -> str:
        return (
            f"{_size(self.worktrees + self.pool + self.evidence)}: {_size(self.worktrees)} of worktrees,"
            f" {_size(self.pool)} of pooled checkouts and environments, {_size(self.evidence)} of test results"
        )


def measure(checkouts: CheckoutManager) -> DiskUse:
    worktrees = [checkouts.worktree_path(name) for name in checkouts.worktrees()]
    of_worktrees = files.size_on_disk(*worktrees)
    of_all = files.size_on_disk(*worktrees, checkouts.pool.folder, checkouts.store.folder)  # They share files.
    results = (path for path in checkouts.state.glob("evidence/*") if path.suffix != ".log")
    return DiskUse(of_worktrees, of_all - of_worktrees, sum(path.stat().st_blocks * 512 for path in results))


def _size(count: int) -> str:
    if count >= 10**9:
        return f"{count / 10**9:.1f} GB"
    if count >= 10**6:
        return f"{count / 10**6:.1f} MB"
    return f"{count / 1000:.0f} kB"
