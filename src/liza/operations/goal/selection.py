"""Which of a project's goals a command is about."""

from pathlib import Path

from liza.git.goal_paths import CHECKOUTS_PREFIX, DEFAULT, GoalPaths
from liza.operations.goal import catalog
from liza.util.refusal import Refusal, suggestion
from liza.util.text import shortened_list

_LISTED = 12


def select(root: Path, cwd: Path, asked: str | None) -> GoalPaths:
    """The goal that was asked for, or that `cwd` is a worktree of; else the unnamed goal, or the only one."""
    if asked:
        return _by_name(root, asked)
    of_worktree = _owner_of_worktree(root, cwd)
    if of_worktree:
        return of_worktree
    unnamed = GoalPaths(root)
    if unnamed.board.exists():
        return unnamed
    goals = catalog.present(root)
    if not goals or unnamed in goals:
        return unnamed
    require_at_most_one(goals)
    return goals[0]


def require_at_most_one(goals: list[GoalPaths]) -> None:
    if len(goals) > 1:
        labels = [paths.label for paths in sorted(goals, key=_last_used, reverse=True)]
        raise Refusal(
            f"This repository has several goals: {', '.join(shortened_list(labels, _LISTED))}.",
            remedy=f"say which, as in `liza -g {labels[0]} COMMAND`, or set LIZA_GOAL. `liza ls` shows them.",
            details={"goals": labels},
        )


def _last_used(paths: GoalPaths) -> float:
    return paths.board.stat().st_mtime


def _by_name(root: Path, name: str) -> GoalPaths:
    if name == DEFAULT:
        return GoalPaths(root)
    named = catalog.names(root)
    if name in named:
        return GoalPaths(root, name)
    archived = catalog.archived(root)
    if name in archived:
        from liza.operations.goal import archive

        return archive.reopen(root, archived[name])
    raise Refusal(
        f"There is no goal '{name:.80}'.{suggestion(name, [*named, *archived])}",
        remedy="`liza ls` lists the goals. Their names go after -g, or in LIZA_GOAL.",
        code="not_found",
    )


def _owner_of_worktree(root: Path, cwd: Path) -> GoalPaths | None:
    checkout = next((folder for folder in (cwd, *cwd.parents) if (folder / ".git").exists()), root)
    if checkout == root or not checkout.parent.name.startswith(CHECKOUTS_PREFIX):
        return None
    return GoalPaths(root, checkout.parent.name.removeprefix(CHECKOUTS_PREFIX))
