"""The user's repository. Only objects and refs are written here: never its files, index, HEAD or stash."""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from liza.git import kept_refs
from liza.git.command import DIFF_TREE, Git, GitError
from liza.git.goal_paths import GoalPaths
from liza.util.files import scratch_folder, text_or_nothing
from liza.util.record import Record
from liza.util.refusal import Refusal

LARGEST_TEXT = 10_000_000  # Bytes. A larger file is taken for binary, since a patch takes ten times its size in memory.
PATCH_SETTINGS = ("-c", "core.quotePath=false", "-c", f"core.bigFileThreshold={LARGEST_TEXT}")
_UNREADABLE = re.compile(r"promisor remote|is corrupt|unable to (read|unpack)")


class Merge(Record, frozen=True):
    commit: str | None
    conflicts: tuple[str, ...] = ()


class ChangedPath(NamedTuple):
    """Where it does not exist, its mode and the id of its content are zeros."""

    path: str
    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    status: str  # A for added, D for deleted, and so on.


def find_root(start: Path) -> Path:
    """The project that a folder belongs to, also from inside one of our checkouts."""
    for folder in (start, *start.parents):
        if (pointer := folder / ".git" / "liza-project").is_file():
            return Path(pointer.read_text())
        if (folder / ".git").exists():
            return folder
    raise Refusal(
        f"{start} is not in a git repository.",
        remedy="change to your project, or create one: git init && git commit --allow-empty -m start",
        code="project_root",
    )


class Repo:
    def __init__(self, root: Path, goal: str = "") -> None:
        """`goal` names the goal whose refs and folders are used."""
        self.root = root
        self.paths = GoalPaths(root, goal)
        self.git = Git(root)
        self.kept = kept_refs.RecordedRefs(self.git, self.paths.refs)
        self._in_use = kept_refs.InUseRefs(self.git)
        # These take only full commit ids, whose answers never change.
        self.changed_paths = lru_cache(maxsize=16)(self._changed_paths)
        self.last_subjects = lru_cache(maxsize=1)(self._last_subjects)

    @cached_property
    def git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git's configuration as it applies here."""
        entries = (entry.partition("\n") for entry in self.git.names("config", "--list", "-z"))
        return {key: value if has_value else "true" for key, has_value, value in entries}

    @cached_property
    def identity(self) -> dict[str, str]:
        """In git's own order of precedence."""
        settings = self.settings
        name = os.environ.get("GIT_AUTHOR_NAME") or settings.get("author.name") or settings.get("user.name")
        email = os.environ.get("GIT_AUTHOR_EMAIL") or settings.get("author.email") or settings.get("user.email")
        return {"user.name": name or "Liza", "user.email": email or os.environ.get("EMAIL") or "liza@localhost"}

    def resolve(self, name: str) -> str | None:
        found = self.git.run("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", ok=(0, 1, 128))
        return found.stdout.strip() or None

    def head(self) -> str:
        if (commit := self.resolve("HEAD")) is None:
            self.git("rev-parse", "--git-dir")  # If git cannot use the repository at all, this says why.
            remedy = "git add -A && git commit --allow-empty -m start"
            raise Refusal("This repository has no commit yet.", remedy=remedy)
        return commit

    def branch_tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def require_no_branch_in_the_way(self, branch: str, *, remedy: str) -> None:
        for ref in self.refs(f"refs/heads/{branch.partition('/')[0]}"):
            yours = ref.removeprefix("refs/heads/")
            if yours.startswith(f"{branch}/") or branch.startswith(f"{yours}/"):
                raise Refusal(f"Git cannot have a branch {branch} beside your {yours}.", remedy=remedy)

    def current_branch(self) -> str | None:
        return self.git("branch", "--show-current") or None

    def contains(self, commit: str, ancestor: str) -> bool:
        return (
            commit == ancestor
            or not self.git.run("merge-base", "--is-ancestor", ancestor, commit, ok=(0, 1)).returncode
        )

    def merge_base(self, one: str, other: str) -> str | None:
        return one if one == other else self.git.run("merge-base", one, other, ok=(0, 1)).stdout.strip() or None

    def count(self, commits: str) -> int:
        return int(self.git("rev-list", "--count", commits))

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def files(self, commit: str) -> dict[str, str]:
        """Each path with the id of its content."""
        entries = (entry.partition("\t") for entry in self.git.names("ls-tree", "-r", "-z", commit))
        return {path: info.rpartition(" ")[2] for info, _, path in entries}

    def read(self, commit: str, path: str) -> str | None:
        found = self.git.run("cat-file", "blob", f"{commit}:{path}", ok=(0, 128))
        if found.returncode and _UNREADABLE.search(found.stderr):
            raise GitError(["cat-file", "blob", f"{commit}:{path}"], self.root, found.stderr)
        return None if found.returncode else found.stdout

    def changed(self, base: str, commit: str) -> list[str]:
        """Only the paths. It is not cached, so the two may be given by name."""
        return [changed.path for changed in self._changed_paths(base, commit)]

    def _changed_paths(self, base: str, commit: str) -> list[ChangedPath]:
        if base == commit:
            return []
        fields = self.git.names(*DIFF_TREE, "-z", "--raw", base, commit)
        entries = zip(fields[::2], fields[1::2], strict=True)
        return [ChangedPath(path, *info.removeprefix(":").split()) for info, path in entries]

    def _last_subjects(self, commit: str, count: int) -> list[str]:
        """Without those of merges."""
        listed = self.git(
            "rev-list", "--no-merges", f"--max-count={count}", "--no-commit-header", "--format=%s", commit
        )
        return listed.splitlines()

    def diff(self, base: str, commit: str, *options: str) -> str:
        return self.git(*PATCH_SETTINGS, *DIFF_TREE, "-p", "-M", base, commit, *options)

    def tree_with(self, commit: str, paths: Collection[str], *, source: str) -> str:
        """The tree of a commit, with these paths as `source` has them or lacks them."""
        wanted = [changed for changed in self._changed_paths(commit, source) if changed.path in paths]
        entries = "".join(f"{changed.new_mode} {changed.new_id}\t{changed.path}\0" for changed in wanted)
        return self._edited_tree(commit, entries)

    def tree_with_texts(self, tree: str, texts: Mapping[str, str]) -> str:
        """A tree in which these paths are plain files with these texts."""
        entries = ""
        for path, text in texts.items():
            blob = self.git("hash-object", "-w", "--stdin", stdin=text)
            entries += f"100644 {blob}\t{path}\0"
        return self._edited_tree(tree, entries)

    def _edited_tree(self, tree: str, entries: str) -> str:
        git = Git(self.root, options=("-c", "core.splitIndex=false"))  # Or half of it is written into the user's .git.
        with scratch_folder() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            git("read-tree", "--no-sparse-checkout", tree, env=index)
            git("update-index", "--replace", "-z", "--index-info", stdin=entries, env=index)
            return git("write-tree", env=index)

    def commit(self, tree: str, parents: list[str], message: str) -> str:
        identity = [part for key, value in self.identity.items() for part in ("-c", f"{key}={value}")]
        lineage = [part for parent in parents for part in ("-p", parent)]
        commit = self.git(*identity, "commit-tree", "--no-gpg-sign", *lineage, tree, stdin=message)
        self._in_use.add(commit)
        return commit

    def merge(self, ours: str, theirs: str, message: str) -> Merge:
        """A merge commit on no branch."""
        done = self.git.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs, ok=(0, 1))
        if not done.stdout:  # It exits with 1 for a conflict, and also for a commit that it cannot read.
            raise GitError(["merge-tree", ours, theirs], self.root, done.stderr)
        tree, *conflicts = done.stdout.split("\0")[:-1]
        if done.returncode:
            return Merge(None, tuple(dict.fromkeys(conflicts)))
        return Merge(self.commit(tree, [ours, theirs], message))

    def move_branch(self, branch: str, new: str, *, old: str | None) -> None:
        """Compare and swap. With no `old`, the branch must not exist."""
        self.git("update-ref", "-m", "liza", f"refs/heads/{branch}", new, old or "")

    def checked_out_at(self, branch: str) -> str | None:
        return self.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}") or None

    def fetch(self, source: Path | str, *refspecs: str) -> None:
        quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--no-prune")
        self.git("-c", "protocol.file.allow=always", "fetch", *quiet, str(source), *refspecs)

    def refs(self, prefix: str) -> dict[str, str]:
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.split(" ") for line in lines)

    def exclude(self, *patterns: str) -> None:
        """Keep our folders out of `git status` without touching a tracked file."""
        path = self.git_dir / "info" / "exclude"
        known = text_or_nothing(path)
        missing = [pattern for pattern in patterns if pattern not in known.splitlines()]
        if not missing:
            return
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            if known and not known.endswith("\n"):
                file.write("\n")
            file.writelines(f"{pattern}\n" for pattern in missing)
