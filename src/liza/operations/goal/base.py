"""The commit that a new goal builds on, and the branch on which its work lands."""

from contextlib import closing

from liza.board import events
from liza.git.merged import is_merged
from liza.git.repo import Repo
from liza.model.goal import Goal
from liza.operations.goal import catalog
from liza.operations.workspace import Workspace, has_goal
from liza.util.record import Record
from liza.util.refusal import Refusal
from liza.util.text import plural


class Base(Record, frozen=True):
    commit: str
    note: str  # How it relates to HEAD.
    branch_was: str | None  # The tip of the goal's branch, if that exists already.
    from_branch: str = ""  # The person's branch that the work is meant for, where there is one.


def choose(repo: Repo, branch: str, ref: str | None) -> Base:
    """`ref` is what the person gave as --base."""
    _require_possible_branch(repo, branch)
    _require_branch_of_no_other_goal(repo, branch)
    if ref:
        start, note, from_branch = _commit_of(repo, ref), ref, _branch_named(repo, ref)
    else:
        start, note, from_branch = repo.head(), "your HEAD", repo.current_branch() or ""
    tip = repo.branch_tip(branch)
    if tip in (None, start):
        return Base(start, note, tip, from_branch)
    assert tip
    if is_merged(repo, tip, into=start) or _was_shipped_and_merged(repo, tip, start):
        _require_movable(repo, branch)
        if not repo.contains(start, tip):
            note += f", into which the earlier work on {branch} was merged"
        return Base(start, note, tip, from_branch)
    ahead, behind = repo.count(f"{start}..{tip}"), repo.count(f"{tip}..{start}")
    if ref or repo.paths.name:
        another = "--name" if branch == repo.paths.own_branch else "--branch"
        raise Refusal(
            f"The branch {branch} exists, and has {plural(ahead, 'commit')} that {ref or 'HEAD'} lacks.",
            remedy=f"give another {another}, or build on that work with --base {branch}.",
        )
    lacks = f" and lacks {plural(behind, 'commit')} of yours" if behind else ""
    note = f"{branch}, which has {plural(ahead, 'commit')} that HEAD lacks{lacks}"
    return Base(tip, f"{note}; to start from HEAD, use --branch NEW_NAME", tip, from_branch)


def is_base_of(repo: Repo, goal: Goal, ref: str | None) -> bool:
    """Whether this --base is the one that began the goal. A branch may have moved on since."""
    if ref is None or repo.resolve(ref) == goal.base_commit:
        return True
    return bool(goal.base_branch) and _branch_named(repo, ref) == goal.base_branch


def require_branch_name(repo: Repo, name: str, remedy: str = "give another.") -> None:
    if repo.git.run("check-ref-format", "--branch", name, ok=(0, 1, 128)).returncode:
        raise Refusal(f"'{name}' cannot be the name of a branch.", remedy=remedy)


def _commit_of(repo: Repo, ref: str) -> str:
    commit = repo.resolve(ref)
    if commit is None:
        raise Refusal(f"--base {ref} is not a commit here.", remedy="name a branch, tag or commit.", code="not_found")
    return commit


def _branch_named(repo: Repo, ref: str) -> str:
    """The branch that a ref names, here or on a remote. Empty for a tag or a commit."""
    found = repo.git.run("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", ref, ok=(0, 1, 128))
    full_name = found.stdout.strip()
    if full_name.startswith("refs/remotes/"):
        return full_name.split("/", 3)[-1]
    return full_name.removeprefix("refs/heads/") if full_name.startswith("refs/heads/") else ""


def _was_shipped_and_merged(repo: Repo, tip: str, start: str) -> bool:
    """What `liza ship` made of the last goal may differ from its branch: the plans can be left out."""
    if not has_goal(repo.root, repo.paths.name):
        return False
    with closing(Workspace(repo.root, repo.paths.name).board) as board:
        history = board.events(events.Shipped, events.Merged, events.HumanCommit)
        if board.goal.tip != tip or not history or not history[-1].is_a(events.Shipped):
            return False
    shipped = repo.resolve(history[-1].read(events.Shipped).commit)
    return shipped is not None and is_merged(repo, shipped, into=start)


def _require_movable(repo: Repo, branch: str) -> None:
    folder = repo.checked_out_at(branch)
    if folder:
        raise Refusal(
            f"{branch} is behind HEAD and is checked out in {folder}, so it cannot be moved.",
            remedy="switch that checkout to another branch, or name a new one with --branch.",
        )


def _require_branch_of_no_other_goal(repo: Repo, branch: str) -> None:
    for other in catalog.present(repo.root):
        summary = catalog.summary(other.board) if other != repo.paths else None
        if summary and summary.branch == branch:
            raise Refusal(f"{branch} is the branch of the goal {other.label}.", remedy="give another with --branch.")


def _require_possible_branch(repo: Repo, branch: str) -> None:
    remedy = "give another with --branch."
    require_branch_name(repo, branch, remedy)
    repo.require_no_branch_in_the_way(branch, remedy=remedy)
    if branch == "task":
        raise Refusal("Git cannot have a branch task beside the agents' task/ID.", remedy=remedy)
    if branch in ("liza", "liza/review"):
        raise Refusal(f"Git cannot have a branch {branch} beside liza/review, which shows you plans.", remedy=remedy)
