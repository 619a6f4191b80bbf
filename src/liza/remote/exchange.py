"""The git repository through which machines pass work, under `refs/liza/` and nowhere else.

A *message* is a commit whose text is JSON and whose parents are the commits that the JSON speaks of, so one fetch
brings all of it. Its tree has their new LFS content. Temporal is told only the message's ref,
`refs/liza/PROJECT/mail/JOB/COMMIT`.
"""

import asyncio
import os
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

import msgspec

from liza.git.command import GitError
from liza.git.repo import Repo
from liza.remote import lfs_content
from liza.util.files import scratch_folder
from liza.util.refusal import Refusal

T = TypeVar("T")

_SALVAGE = "refs/liza/salvage"
_MIRRORED_TIP = "refs/liza/tip"
_MIRRORED_LFS = "refs/liza/lfs"
_NAME = "refs/liza/exchange"
_LOGIN_VARIABLES = ("GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS")
_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")
_PAUSES = (1, 2, 4, 8, 15, 30)
_PUSH = ("push", "-q", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")


class Unreachable(Refusal):
    def __init__(self, error: GitError) -> None:
        super().__init__(
            _PASSWORD.sub("", f"The exchange cannot be used: {error.message}"),
            remedy="check that this machine can fetch from it and push to it without being asked for a password.",
            code="exchange",
        )
        self.complaint = error.complaint


async def with_retries(action: Callable[[], T]) -> T:
    """Run something that uses the exchange, and try again for a minute if it cannot be reached."""
    for pause in _PAUSES:
        with suppress(Unreachable):
            return await asyncio.to_thread(action)
        await asyncio.sleep(pause)
    return await asyncio.to_thread(action)


def name_of(url: str) -> str:
    """What every machine calls this exchange, by whichever URL it gets there. The first to ask makes it up."""
    with scratch_folder() as folder:
        repo = Repo(folder)
        repo.git("init", "-q", "--template=")
        exchange = Exchange(repo, url, "")
        listed = exchange.git("ls-remote", url, _NAME)
        if not listed:
            random_commit = repo.commit(repo.git("mktree"), [], uuid.uuid4().hex)
            try:
                exchange.push(f"{random_commit}:{_NAME}")
            except Unreachable:
                if not exchange.git("ls-remote", url, _NAME):  # Otherwise another machine was quicker.
                    raise
            listed = exchange.git("ls-remote", url, _NAME)
    return listed[:12]


def project_of(message_ref: str) -> str:
    return message_ref.split("/")[2]


def job_of(message_ref: str) -> str:
    return message_ref.split("/")[4]


class Exchange:
    """One project's part of the exchange, seen from one repository. Every method blocks."""

    def __init__(self, repo: Repo, url: str, project: str) -> None:
        self.repo = repo
        self.project = project
        self._url = url
        self._prefix = f"refs/liza/{project}"
        self._shared_tip = _MIRRORED_TIP  # The other side has the LFS content of its history.
        self._lfs_history: list[str] = []  # The newest commit of it, if this process has pushed one.

    def git(self, *args: str) -> str:
        try:
            return self.repo.git(*args, env={key: os.environ[key] for key in _LOGIN_VARIABLES if key in os.environ})
        except GitError as error:
            raise Unreachable(error) from None

    def push(self, *arguments: str) -> None:
        self.git(*_PUSH, self._url, *arguments)

    def fetch(self, *arguments: str) -> None:
        self.git("-c", "fetch.prune=false", *_FETCH, self._url, *arguments)

    @cached_property
    def _empty_tree(self) -> str:
        return self.repo.git("mktree")

    def send(self, job: str, content: object, commits: Iterable[str | None] = ()) -> str:
        """Push a message, with the commits that it speaks of. Returns its ref."""
        parents = list(dict.fromkeys(filter(None, commits)))
        tree = self._new_lfs_content(parents) or self._empty_tree
        commit = self.repo.commit(tree, parents, msgspec.json.encode(content).decode())
        message_ref = f"{self.folder(job)}/{commit}"
        self.push(f"{commit}:{message_ref}")
        return message_ref

    def _new_lfs_content(self, commits: Sequence[str]) -> str | None:
        return lfs_content.pack(self.repo, [*commits, f"^{self._shared_tip}"]) if commits else None

    def receive(self, message_ref: str, shape: type[T]) -> T:
        try:
            self.fetch(message_ref)
        except Unreachable as error:
            if "couldn't find remote ref" in error.complaint:  # No outage, so it is not worth waiting for.
                raise Refusal(
                    f"The exchange no longer has {message_ref}.", remedy="leave its refs/liza/ alone."
                ) from None
            raise
        commit = self.repo.git("cat-file", "commit", message_ref.rpartition("/")[2])
        tree = commit.split()[1]
        if tree != self._empty_tree:
            lfs_content.unpack(self.repo, tree)
        try:
            return msgspec.json.decode(commit.partition("\n\n")[2], type=shape)
        except msgspec.DecodeError as error:
            raise Refusal(
                f"Another machine has a different Liza, whose message cannot be read: {error}",
                remedy="install the same one everywhere.",
            ) from None

    def folder(self, job: str = "") -> str:
        return f"{self._prefix}/mail/{job}".rstrip("/")

    def discard(self, folder: str, *, salvage: str | None = None) -> None:
        """Delete a folder's refs, by pruning it to match one that is empty here."""
        refspecs = [f"refs/liza/nothing/*:{folder}/*"]
        if salvage:
            refspecs.append(f":{self._in_salvage(salvage)}")
        self.push("--prune", *refspecs)

    def push_tip(self, tip: str, base: str) -> None:
        """Push the integration branch to a ref that stays, so that no message needs to bring the history.

        The LFS content of `base` and of all that follows it goes first, in a history of its own.
        """
        if self._shared_tip == _MIRRORED_TIP:
            self._push_lfs_content(["--no-walk", base])
            self._shared_tip = base
        self._push_lfs_content([tip, f"^{self._shared_tip}"])
        self.push(f"+{tip}:{self._prefix}/tip")
        self._shared_tip = tip

    def _push_lfs_content(self, revisions: Sequence[str]) -> None:
        tree = lfs_content.pack(self.repo, revisions)
        if tree:
            commit = self.repo.commit(tree, self._lfs_history, "LFS content")
            self.push(f"+{commit}:{self._prefix}/lfs/tip")
            self._lfs_history = [commit]

    def push_tags(self, tip: str) -> None:
        """Builds often take their version from a tag."""
        names = self.repo.git("tag", "--merged", tip, "--sort=-creatordate").splitlines()[:100]
        if names:
            self.push(*(f"+refs/tags/{name}:{self._prefix}/tags/{name}" for name in names))

    def update_mirror(self) -> None:
        self.fetch(
            f"+{self._prefix}/tip:{_MIRRORED_TIP}",
            f"+{self._prefix}/tags/*:refs/tags/*",
            f"+{self._prefix}/lfs/*:{_MIRRORED_LFS}/*",
        )
        lfs_content.unpack(self.repo, f"--glob={_MIRRORED_LFS}")

    def push_salvage(self, task: str = "") -> None:
        """Move the salvage refs to the exchange. The user looks for them on the coordinator, and not on a worker."""
        saved = self.repo.refs(f"{_SALVAGE}/{task}")
        if not saved:
            return
        tree = self._new_lfs_content(list(saved.values()))
        if tree:
            content = self.repo.commit(tree, [], "LFS content")
            self.push(f"{content}:{self._prefix}/salvage-lfs/{content}")
        self.push(*(f"{commit}:{self._in_salvage(ref)}" for ref, commit in saved.items()))
        self.repo.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in saved))

    def fetch_salvage(self) -> None:
        contents = self._refs_under(f"{self._prefix}/salvage-lfs")
        if contents:
            self.fetch(*contents)
            lfs_content.unpack(self.repo, *(ref.rpartition("/")[2] for ref in contents))
            self.push(*(f":{ref}" for ref in contents))
        there = f"{self._prefix}/salvage"
        here = self.repo.paths.salvage_refs
        saved = self._refs_under(there)
        if saved:
            self.fetch(*(f"+{ref}:{ref.replace(there, here, 1)}" for ref in saved))
            self.push(*(f":{ref}" for ref in saved))

    def _refs_under(self, folder: str) -> list[str]:
        listing = self.git("ls-remote", self._url, f"{folder}/*")
        return [line.split()[1] for line in listing.splitlines()]

    def _in_salvage(self, ref: str) -> str:
        return ref.replace("refs/liza", self._prefix, 1)
