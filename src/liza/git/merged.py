"""Whether a branch's work has reached another: by a merge, a squash or a rebase."""

from liza.git.repo import Repo

_LOOKED_AT = 100  # Commits since the fork that touch the work's files, oldest first.
_MOST_PATHS = 200  # On one command line.


def is_merged(repo: Repo, work: str, *, into: str) -> bool:
    if repo.contains(into, work):
        return True
    fork = repo.merge_base(into, work)
    if fork is None:
        return False
    return (
        _adds_nothing(repo, work, into)
        or _was_replayed(repo, work, into)
        or any(_adds_nothing(repo, work, commit) for commit in _touching_the_same_files(repo, fork, work, into))
    )


def _adds_nothing(repo: Repo, work: str, commit: str) -> bool:
    merge = repo.git.run("merge-tree", "--write-tree", "--no-messages", commit, work, ok=(0, 1, 128))
    return merge.returncode == 0 and merge.stdout.strip() == repo.tree(commit)


def _was_replayed(repo: Repo, work: str, into: str) -> bool:
    """Where conflicts were resolved on the way, the content differs, and only the commits' own words tell."""
    if repo.git("rev-list", "-1", f"--grep=^commit {work}$", f"{work}..{into}"):  # As `git merge --squash` writes.
        return True
    ours, theirs = _authorship(repo, f"{into}..{work}"), _authorship(repo, f"{work}..{into}")
    return bool(ours) and ours.keys() <= theirs.keys() and all(ours[key] <= theirs[key] for key in ours)


def _authorship(repo: Repo, commits: str) -> dict[str, set[str]]:
    """What a rebase keeps of each commit: its author, time and subject, with the files that it touches."""
    listed = repo.git("log", "--no-merges", "--no-show-signature", "--name-only", "--format=%x00%at %ae %s", commits)
    touched: dict[str, set[str]] = {}
    for entry in listed.split("\0")[1:]:
        key, *paths = entry.splitlines()
        touched.setdefault(key, set()).update(filter(None, paths))
    return touched


def _touching_the_same_files(repo: Repo, fork: str, work: str, into: str) -> list[str]:
    """The work may have been whole in one of these, and been edited since."""
    paths = [f":(literal){path}" for path in repo.changed(fork, work)[:_MOST_PATHS]]
    return repo.git("rev-list", "--reverse", f"{fork}..{into}", "--", *paths).split()[:_LOOKED_AT]
