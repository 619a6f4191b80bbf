"""The human's gates, and the steps from approved code to a removed worktree. Each step can be repeated after a kill."""

from msgspec.structs import replace

from liza.gates.examine import examine
from liza.gates.spec import CheckSpec
from liza.git.command import Git, GitError
from liza.model import evidence
from liza.model.evidence import Strength
from liza.model.turn import HUMAN
from liza.pairing import entries, guidance, moves, worktree
from liza.pairing.blackboard import Blackboard, now
from liza.pairing.increment import LANDING, Increment, Phase
from liza.util.refusal import Refusal


def approve(blackboard: Blackboard, text: str = "", *, seen: Increment | None = None) -> Increment:
    """The human's yes to the one gate at which the increment stands, which must be the one they have `seen`."""
    with blackboard.lock("work"):
        increment = worktree.refresh(blackboard).increment
        if seen and (seen.phase, seen.round) != (increment.phase, increment.round):
            return increment
        if increment.phase is Phase.READY_TO_COMMIT:
            return _commit(blackboard, "with the human's approval")
        if increment.phase is Phase.COMMITTED:
            return _merge(blackboard, increment, fast_forward=True)
        if increment.phase is Phase.MERGED:
            return clean_up(blackboard)
        with blackboard.editing() as page:
            asked = guidance.question(page.increment)
            if page.increment.phase is Phase.BLOCKED:
                page.increment = moves.unblock(page.increment)
                page.add("The human lifted the block", entries.quoted(text))
            elif asked:
                page.increment = moves.begin(page.increment)
                page.add(f"{asked} The human said yes", entries.quoted(text))
            else:
                raise moves.OutOfTurn(page.increment, "Nothing waits for the human's approval")
        return page.increment


def finish(blackboard: Blackboard, by: str) -> Increment:
    """Every remaining step but moving the user's branch."""
    with blackboard.lock("work"):
        increment = worktree.refresh(blackboard).increment
        if increment.phase not in LANDING:
            raise moves.OutOfTurn(increment, "There is no approved code to finish with")
        if by != HUMAN and not increment.yolo:
            raise moves.OutOfTurn(increment, "Without yolo, committing and cleaning up are the human's decisions")
        if increment.phase is Phase.READY_TO_COMMIT:
            increment = _commit(blackboard, "with the human's approval" if by == HUMAN else "under yolo")
        if increment.phase is Phase.COMMITTED:
            increment = _merge(blackboard, increment, fast_forward=False)
        if increment.phase in (Phase.COMMITTED, Phase.MERGED):
            return clean_up(blackboard)
        return increment


def stop(blackboard: Blackboard, text: str) -> Increment:
    with blackboard.editing() as page:
        if page.increment.phase is Phase.CLEANED_UP:
            raise moves.OutOfTurn(page.increment, "There is nothing to stop")
        if page.increment.phase is not Phase.STOPPED:
            page.increment = replace(page.increment, phase=Phase.STOPPED)
            page.add("Stopped", entries.quoted(text), level=2)
    with blackboard.lock("turns"), blackboard.lock("work"):  # A run ends its turns when it reads that.
        if page.increment.worktree_removed:
            return page.increment
        return clean_up(blackboard, Phase.STOPPED)


def _commit(blackboard: Blackboard, authority: str) -> Increment:
    with blackboard.editing() as page:
        increment = page.increment
        if increment.phase is not Phase.READY_TO_COMMIT or not increment.submitted_sha:
            raise moves.OutOfTurn(increment, "The approval no longer stands")
        _move_topic(blackboard, increment, increment.submitted_sha)
        page.increment = replace(increment, phase=Phase.COMMITTED, commit_sha=increment.submitted_sha)
        done = f"`{increment.submitted_sha:.12}` is on `{increment.topic_branch}`, {authority}."
        page.add("Committed", f"{done} Approved by {', '.join(increment.required_reviewers)}.", level=2)
    return page.increment


def _move_topic(blackboard: Blackboard, increment: Increment, new: str) -> None:
    """The branch only ever holds our commit or our merge of it. Anything else there is the user's."""
    repo = blackboard.repo
    branch = increment.topic_branch
    old = repo.branch_tip(branch)
    if old == new:
        return
    if old and (increment.commit_sha or "") not in (old, repo.resolve(f"{old}^2")):
        raise Refusal(
            f"{branch} has commits that the reviewers did not see.",
            remedy=f"keep them under another name (git branch -m {branch} NEW_NAME), and repeat the command.",
        )
    folder = repo.checked_out_at(branch)
    if folder:
        raise Refusal(f"{branch} is checked out in {folder}.", remedy="switch that to another branch, and repeat this.")
    repo.move_branch(branch, new, old=old)


def _merge(blackboard: Blackboard, increment: Increment, *, fast_forward: bool) -> Increment:
    """Put on the topic branch the very tree that a fast-forward would land, once it has passed the gates."""
    repo = blackboard.repo
    commit = increment.commit_sha
    assert commit
    branch = increment.base_branch or ""
    tip = repo.branch_tip(branch) if branch else None
    if tip and repo.contains(tip, commit):
        return _record_merge(blackboard, increment)
    if tip and not repo.contains(tip, increment.base_sha):
        tip = None  # The branch was rewritten, so the work stays on its own base.
    onto = tip or increment.base_sha
    result = commit
    if onto != increment.base_sha:
        merge = repo.merge(onto, commit, f"Merge {increment.topic_branch}\n")
        if merge.commit is None:
            why = f"It conflicts with {branch} in {', '.join(merge.conflicts)}."
            return _send_back(blackboard, increment, onto, why)
        result = merge.commit
    spec = CheckSpec.for_merge(onto, result, worktree.settings(increment), reviewed=increment.findings)
    found = examine(blackboard.checkouts, spec)
    failures = [finding for finding in found.findings if finding.strength is Strength.REFUSE]
    if failures:
        return _send_back(blackboard, increment, onto, f"The merged tree fails:\n{evidence.describe(failures)}")
    with blackboard.editing() as page:
        _require_unchanged(page.increment, increment)
        _move_topic(blackboard, increment, result)
        page.add(f"The merge onto {onto:.12} passed the gates", entries.evidence(found))
        if not fast_forward:
            return page.increment
        obstacle = _fast_forward(blackboard, branch, tip, result)
        if obstacle:
            command = guidance.landing_command(blackboard, increment)
            page.add("Your branch was not moved", f"That is because {obstacle}. To take the work: `{command}`")
            return page.increment
    return _record_merge(blackboard, increment)


def _fast_forward(blackboard: Blackboard, branch: str, tip: str | None, result: str) -> str | None:
    """Returns why not, if it was not done."""
    if tip is None:
        return "it is gone or was rewritten"
    repo = blackboard.repo
    try:
        folder = repo.checked_out_at(branch)
        if folder is None:
            repo.move_branch(branch, result, old=tip)
            return None
        git = Git(repo.root / folder)
        if git("status", "--porcelain", "--untracked-files=no"):
            return "your checkout has uncommitted changes"
        git("merge", "-q", "--ff-only", "--no-overwrite-ignore", result)
    except GitError as error:
        return " ".join(error.message.split())
    return None


def _record_merge(blackboard: Blackboard, merged: Increment) -> Increment:
    with blackboard.editing() as page:
        _require_unchanged(page.increment, merged)
        page.increment = replace(page.increment, phase=Phase.MERGED, merged_into=merged.base_branch, merged_at=now())
        page.add(f"Merged into {merged.base_branch}", level=2)
    return page.increment


def _send_back(blackboard: Blackboard, increment: Increment, tip: str, why: str) -> Increment:
    with blackboard.editing() as page:
        _require_unchanged(page.increment, increment)
        page.increment = moves.fail_merge(page.increment, tip)
        task = f"`{tip:.12}` is being merged in the worktree. The doer puts that right and submits the code again."
        page.add("The merge failed", entries.quoted(why), task, level=2)
        worktree.begin_base_merge(blackboard, page.increment)
    return page.increment


def _require_unchanged(increment: Increment, checked: Increment) -> None:
    if (increment.phase, increment.commit_sha) != (checked.phase, checked.commit_sha):
        raise moves.OutOfTurn(increment, "Someone moved it on while the merge was being checked")


def clean_up(blackboard: Blackboard, phase: Phase = Phase.CLEANED_UP) -> Increment:
    with blackboard.editing() as page:
        page.add("Cleaned up", worktree.remove(blackboard, page.increment), level=2)
        page.increment = replace(page.increment, phase=phase, worktree_removed=True)
    return page.increment
