"""The working tree as a commit on no branch. The user's index, HEAD and files stay as they are."""

import os
import shutil
from pathlib import Path

from liza.git.command import Git
from liza.git.repo import Repo
from liza.languages.registry import TOOL_FILES
from liza.util.files import scratch_folder
from liza.util.record import Record

# With a split index, half of our copy would be written into the user's .git.
_OPTIONS = ("-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null", "-c", "core.safecrlf=false")
# Fixed, so that the same files give the same commit.
_AUTHORSHIP = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Liza"), ("EMAIL", "liza@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}


class Snapshot(Record, frozen=True):
    commit: str  # HEAD itself if nothing is uncommitted.
    nested_repositories: tuple[str, ...] = ()  # Untracked ones, which are left out.


def take(repo: Repo, head: str, *, alone: bool = False) -> Snapshot:
    """`head` becomes its parent, and unless that is to be so `alone`, also the commit that is being merged."""
    git = Git(repo.root, options=_OPTIONS)
    own_index = Path(git("rev-parse", "--path-format=absolute", "--git-path", "index"))
    # As in an agent's worktree, what test runners and package managers leave behind is no part of a change.
    leftovers = [f"--exclude={pattern}" for pattern in TOOL_FILES]
    untracked = git.exact_names("ls-files", "--others", "--exclude-standard", *leftovers, "-z")
    nested = tuple(os.fsencode(path).decode(errors="replace") for path in untracked if path.endswith("/"))
    new_files = "".join(f"{path}\0" for path in untracked if not path.endswith("/"))
    with scratch_folder() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        if own_index.exists():
            shutil.copy2(own_index, folder / "index")  # With its time, by which git knows which entries to trust.
        git("add", "--update", env=index)
        if new_files:
            git("update-index", "--add", "--replace", "-z", "--stdin", stdin=new_files, env=index)
        tree = git("write-tree", env=index)

    parents = ["-p", head]
    being_merged = None if alone else repo.resolve("MERGE_HEAD")
    if being_merged:
        parents += ["-p", being_merged]
    elif tree == repo.tree(head):
        return Snapshot(head, nested)
    commit = git("commit-tree", "--no-gpg-sign", *parents, "-m", "The working tree", tree, env=_AUTHORSHIP)
    return Snapshot(commit, nested)


if __name__ == "__main__":  # For the Stop hook, which cannot import this.
    here = Repo(Path.cwd())
    print(take(here, here.head()).commit)
