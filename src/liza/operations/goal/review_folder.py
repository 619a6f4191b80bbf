"""`.worktrees/review`: the integration branch's files, for a person to read and edit at a checkpoint."""

from liza.model.graph import REVIEW_FOLDER as NAME
from liza.operations.workspace import Workspace
from liza.util import files
from liza.util.text import one_line


def folder(workspace: Workspace) -> str:
    return workspace.paths.worktree(NAME)


def exists(workspace: Workspace) -> bool:
    return workspace.checkouts.worktree_path(NAME).exists()


def edited(workspace: Workspace) -> list[str]:
    """The tracked files that differ from the branch as it was put here."""
    if not exists(workspace):
        return []
    config = workspace.board.config
    git = workspace.checkouts.checkout(NAME, config).private.git
    return git.names("diff", "--name-only", "--no-renames", "-z", f"refs/heads/{config.integration_branch}", "--")


def unsent_edits_warning(workspace: Workspace) -> str:
    """A further line for a person who goes on without their edits, if there are any."""
    paths = edited(workspace)
    if not paths:
        return ""
    return (
        f"\nAgents will not see your edit of {one_line(', '.join(paths), 200)} in {folder(workspace)}."
        f" To pass it on, commit it on your own branch and `{workspace.paths.liza} sync`."
    )


def snapshot(workspace: Workspace, tip: str) -> str | None:
    """All that the person changed here, committed or not, as a commit in the repository."""
    with files.locked(workspace.state / "review.lock"):
        return _snapshot(workspace, tip)


def _snapshot(workspace: Workspace, tip: str) -> str | None:
    from liza.git.snapshots import Snapshots  # Slow to load, and `liza status` does without it.

    repo, ref = workspace.repo, f"{workspace.paths.refs}/{NAME}"
    private = workspace.checkouts.checkout(NAME, workspace.board.config).private
    if not (exists(workspace) and Snapshots(private).salvage(ref, unless_in=tip)):
        return None
    head, tree = repo.git("rev-parse", f"{ref}^", f"{ref}^{{tree}}").split()
    repo.git("update-ref", "-d", ref)
    return head if tree == repo.tree(head) else repo.commit(tree, [head], f"Edit in {folder(workspace)}")


def bring_up_to_date(workspace: Workspace) -> None:
    """Show the tip, with the person's edits on top of it."""
    with files.locked(workspace.state / "review.lock"):
        config = workspace.board.config
        tip = workspace.board.goal.tip
        if exists(workspace):
            private = workspace.checkouts.checkout(NAME, config).private
            shown = private.git("rev-parse", f"refs/heads/{config.integration_branch}")
            if shown == tip and (workspace.root / folder(workspace)).exists():
                return  # The person may be at work in it.
            merged = _tip_with_edits(workspace, tip)
            if merged:
                private.check_out(merged, f"liza/{NAME}")
            else:
                remove(workspace)
        workspace.checkouts.worktree(NAME, config, tip=tip, branch=f"liza/{NAME}")


def _tip_with_edits(workspace: Workspace, tip: str) -> str | None:
    """None if they conflict."""
    repo = workspace.repo
    edits = _snapshot(workspace, tip)
    if not edits:
        return tip
    merged = repo.merge(tip, edits, f"Merge {workspace.board.config.integration_branch}").commit
    if merged and repo.tree(merged) == repo.tree(tip):
        return tip
    return merged


def remove(workspace: Workspace) -> None:
    board = workspace.board
    if not exists(workspace):
        return
    saved = workspace.checkouts.remove_worktree(NAME, board.config, merged=board.goal.tip)
    if saved:
        board.alert(
            saved,
            "EDITS SET ASIDE",
            f"Your edits in {folder(workspace)} never reached the branch. They are at {saved}.",
        )
