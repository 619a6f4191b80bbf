"""An increment's worktree, and holding the record to what is in it."""

from contextlib import suppress

from msgspec.structs import replace

from liza.checkouts.checkout import Checkout
from liza.git.command import DIFF_TREE, GitError
from liza.git.private import PrivateRepo
from liza.git.snapshots import Snapshots
from liza.model.config import Config
from liza.pairing import moves
from liza.pairing.blackboard import Blackboard, Page
from liza.pairing.increment import OVER, Increment, Phase
from liza.util.refusal import Refusal


def settings(increment: Increment) -> Config:
    """The user's branch stands where a goal has its integration branch."""
    return replace(increment.config, integration_branch=increment.base_branch or "base")


def checkout(blackboard: Blackboard, increment: Increment) -> Checkout:
    """One that is missing, after a kill or an `rm`, is made again with the files last submitted."""
    checkouts = blackboard.checkouts
    name = increment.name
    config = settings(increment)
    path = checkouts.worktree_path(name)
    link = checkouts.links / name
    if link.is_symlink() and checkouts.folder.name not in link.readlink().parts:  # Nobody would review those files.
        raise Refusal(
            f"{link} leads to {link.readlink()}, which belongs to the project that this one was copied from.",
            remedy="save what you need from there and remove the link. It is remade with the files last submitted.",
        )
    if path.exists() and link.exists():
        return checkouts.checkout(name, config)
    with blackboard.lock("worktree"):
        if increment.submitted_sha and not path.exists():
            checkouts.repo.git("update-ref", checkouts.work_ref(name), increment.submitted_sha)
        return checkouts.worktree(name, config, tip=increment.base_sha, branch=increment.topic_branch)


def refresh(blackboard: Blackboard) -> Page:
    """Read the file, first voiding a round whose code has been edited since it was submitted."""
    with blackboard.editing() as page:
        verify(blackboard, page)
    return page


def verify(blackboard: Blackboard, page: Page) -> None:
    page.increment = increment = moves.tally(page.increment)
    if increment.phase in (*OVER, Phase.MERGED, Phase.COMMITTED):
        return
    private = checkout(blackboard, increment).private
    if increment.binds_tree and increment.submitted_sha:
        edited = private.git.names(*DIFF_TREE, "-z", "--name-only", increment.submitted_sha, Snapshots(private).tree())
        if edited:
            page.add(f"Void: {increment.round}", f"Edited after it was submitted: {', '.join(edited[:20])}.")
            page.increment = moves.void(increment)


def holds(private: PrivateRepo, commit: str) -> bool:
    """Whether the worktree builds on a commit, or is in the middle of merging it."""
    heads = ["HEAD"]
    if (private.git_dir / "MERGE_HEAD").exists():
        heads.append("MERGE_HEAD")
    return not private.git("rev-list", "-1", commit, "--not", *heads)


def begin_base_merge(blackboard: Blackboard, increment: Increment) -> None:
    """Begin to merge the base into the doer's files. If this fails, the next submission says how to do it."""
    private, branch = checkout(blackboard, increment).private, settings(increment).integration_branch
    with suppress(GitError):
        private.git("add", "--all")
        private.git("commit", "-q", "--allow-empty", "-m", "Work so far")
        private.set_branch(branch, increment.base_sha)
        private.start_merge(increment.base_sha, branch)


def remove(blackboard: Blackboard, increment: Increment) -> str:
    """Says where anything that the result lacks was saved."""
    checkouts, commit = blackboard.checkouts, increment.commit_sha
    if commit and checkouts.worktree_path(increment.name).exists():
        private = checkouts.checkout(increment.name, increment.config).private
        private.drop_locks()
        if Snapshots(private).tree() == checkouts.repo.tree(commit):
            private.git("reset", "-q", commit)  # These very files are committed, so they are not loose.
    result = checkouts.repo.branch_tip(increment.topic_branch) if commit else None
    saved = checkouts.remove_worktree(increment.name, increment.config, merged=result or increment.base_sha)
    text = "The worktree is removed."
    return f"{text} What was not committed is in `{saved}`." if saved else text
