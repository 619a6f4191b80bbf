"""Making a repository that ends at a past commit, and so holds no answer to what came next."""

import shutil
from pathlib import Path

from liza.git import lfs, nested, partial
from liza.git.repo import Repo

_BRANCH = "main"


def create(source: Repo, commit: str, folder: Path) -> Repo:
    """A new repository with this commit checked out. It has no later object, no remote, and borrows nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    object_format = source.git("rev-parse", "--show-object-format")
    source.git("init", "-q", "--template=", f"--object-format={object_format}", "-b", _BRANCH, str(folder.resolve()))
    repo = Repo(folder.resolve())
    for key, value in source.identity.items():
        repo.git("config", key, value)
    partial.download_files(source, commit)
    lacks_old_files = bool(partial.private_settings(source))
    repo.fetch(source.root, "--depth=1" if lacks_old_files else "--update-shallow", commit)
    _copy_tags(source, repo, commit)
    _copy_large_files(source, repo, commit)
    repo.git("-c", "core.hooksPath=/dev/null", "checkout", "-q", "-B", _BRANCH, commit)
    _copy_submodules(source, repo, commit)
    return repo


def _copy_tags(source: Repo, repo: Repo, commit: str) -> None:
    """Builds take their version from these. An annotation may have been written later, so it stays behind."""
    columns = "--format=%(refname) %(objectname) %(*objectname)"
    present = set(repo.git("rev-list", commit).split())
    updates = ""
    for line in source.git("for-each-ref", "--merged", commit, columns, "refs/tags/").splitlines():
        name, *objects = line.split()
        tagged = objects[-1]  # An annotated tag is listed with its own id first.
        if tagged in present:
            updates += f"create {name} {tagged}\n"
    repo.git("update-ref", "--stdin", stdin=updates)


def _copy_large_files(source: Repo, repo: Repo, commit: str) -> None:
    if not lfs.has_store(source):
        return
    for line in source.git.run("lfs", "ls-files", "--long", commit, ok=(0, 1)).stdout.splitlines():
        name = line.split()[0]
        if not lfs.lacks(source, name):
            copy = lfs.object_path(repo, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(lfs.object_path(source, name), copy)


def _copy_submodules(source: Repo, repo: Repo, commit: str) -> None:
    for path in nested.gitlinks(repo.git):
        if not (source.root / path / ".git").exists():
            continue
        submodule = Repo(source.root / path)
        wanted = repo.git("rev-parse", f"{commit}:{path}")
        if submodule.resolve(wanted):
            create(submodule, wanted, repo.root / path)
