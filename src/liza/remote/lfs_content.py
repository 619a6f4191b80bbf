"""Git LFS content as a plain git tree, so that any exchange can carry it without an LFS server."""

import re
from collections.abc import Collection

from liza.git import lfs, streams
from liza.git.repo import Repo

_POINTER = re.compile(r"^version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})$", re.MULTILINE)
_SMALL_FILES = ("--filter=blob:limit=1024", "--filter=object:type=blob", "--filter-provided-objects")
_CHUNK = 1 << 20


def pack(repo: Repo, revisions: Collection[str]) -> str | None:
    """A tree with the content that these arguments of `git rev-list` point to. None if this machine has none of it."""
    if not revisions or not lfs.has_store(repo):
        return None
    listing = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", *_SMALL_FILES)
    small_files = repo.git.run(*listing, *revisions, "--").stdout
    pointed_to = set(_POINTER.findall(repo.git("cat-file", "--batch", stdin=small_files)))
    names = sorted(name for name in pointed_to if lfs.object_path(repo, name).is_file())
    if not names:
        return None
    paths = "".join(f"{lfs.object_path(repo, name)}\n" for name in names)
    blobs = repo.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths).split()
    entries = (f"100644 blob {blob}\t{name}\n" for blob, name in zip(blobs, names, strict=True))
    return repo.git("mktree", stdin="".join(entries))


def unpack(repo: Repo, *revisions: str) -> None:
    """Put into this repository's LFS store what these trees, or the trees of these histories, hold and it lacks."""
    for line in repo.git("rev-list", "--objects", *revisions, "--").splitlines():
        blob, _, name = line.partition(" ")
        if lfs.lacks(repo, name):
            lfs.add_if_intact(repo, name, streams.blob_parts(repo.git, blob, _CHUNK))
