"""Partial clones, which download an object only when it is needed."""

from liza.git.repo import Repo

_DEEPEST_ROUNDS = 3  # A missing tree hides the missing files in it.


def _promisor(repo: Repo) -> str | None:
    """The remote that has the missing objects."""
    for key, value in repo.settings.items():
        if key.startswith("remote.") and key.endswith(".promisor") and value == "true":
            return key.removeprefix("remote.").removesuffix(".promisor")
    return repo.settings.get("extensions.partialclone")


def private_settings(repo: Repo) -> dict[str, str]:
    """With these, a private repository downloads old files too, as `git blame` needs. It cannot push by that name."""
    remote = _promisor(repo)
    if not remote:
        return {}
    return {
        "remote.missing-objects.url": repo.git("ls-remote", "--get-url", remote),
        "remote.missing-objects.pushurl": "/dev/null",
        "remote.missing-objects.promisor": "true",
        "remote.missing-objects.partialclonefilter": "blob:none",
    }


def download_files(repo: Repo, commit: str) -> None:
    """Into the user's repository, once for all checkouts, and outside the sandbox, where their login works."""
    remote = _promisor(repo)
    if not remote:
        return
    for _ in range(_DEEPEST_ROUNDS):
        listed = repo.git("rev-list", "--objects", "--no-walk", "--missing=print", commit).splitlines()
        missing = "".join(f"{line[1:]}\n" for line in listed if line.startswith("?"))
        if not missing:
            return
        quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        by_id = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none", "--stdin")
        repo.git(*by_id, *quiet, remote, stdin=missing)
