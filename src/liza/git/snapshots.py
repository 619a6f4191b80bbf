"""Commits of a checkout's files as they are, committed or not: to salvage work, to move it, or to judge it."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from liza.git import nested
from liza.git.command import GitError
from liza.git.private import NO_COMMIT, PrivateRepo, Work, has_files
from liza.util import files

_SNAPSHOT = "refs/liza/snapshot"
_DEEPEST_NESTING = 8
# Where git notes the uncommitted changes that `--autostash` has put away until a rebase or a merge ends.
_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH")
_MERGING = "Merging: "
_TOO_LARGE = "Too large to save: "
_LARGEST_IGNORED = 50_000_000  # Bytes in one ignored file or folder. More is taken for a build or a download.


class Snapshots:
    def __init__(self, private: PrivateRepo) -> None:
        self._private = private
        self.source = private.source
        self.path = private.path
        self.git = private.git
        self.git_dir = private.git_dir

    def salvage(self, ref: str, *, unless_in: str | None = None) -> bool:
        """Save commits, other branches, stashes and loose files under one ref of the user's repository."""
        work = self._private.work()
        if unless_in and self._is_all_in(work, unless_in):
            return False
        self.snapshot(ref, self._tips(work), "Salvaged work")
        return True

    def save_to_restore(self, ref: str, *, caches: Iterable[str]) -> None:
        """Like `salvage`, with the ignored files and any merge in progress, so that `restore` can go on from it."""
        unseen, too_large = self._unseen_by_status(caches)
        tree, _ = self._write_tree(ignored=unseen)
        notes = [f"{_MERGING}{merging}" for merging in self._merging().split()]
        notes += [f"{_TOO_LARGE}{path}" for path in too_large]
        self._commit_to(ref, tree, self._tips(self._private.work()), "\n".join(["Salvaged work", "", *notes]))

    def has_inner_work(self) -> bool:
        """Whether an inner repository has what `save_to_restore` leaves out: commits, or a submodule's files."""
        if any(self._private.has_own_work(path) for path in self._private.submodules()):
            return True
        untracked = self.git.names("ls-files", "--others", "-z", *self._not_worth_saving(()))
        inner = {*nested.gitlinks(self.git), *(path.rstrip("/") for path in untracked if path.endswith("/"))}
        return bool(inner - self._private.submodules().keys())

    def salvage_everything(self, ref: str, *, unless_in: str | None, caches: Iterable[str]) -> bool:
        """Like `salvage`, with what no commit would hold: ignored files, and the work in repositories inside this one.

        The result is for a person to read, and not for `restore`. `caches` are names that are not worth saving.
        """
        work = self._private.work()
        unseen, too_large = self._unseen_by_status(caches)
        submodules = [path for path in self._private.submodules() if self._private.has_own_work(path)]
        has_more_than_status_shows = bool(unseen or too_large or submodules)
        if unless_in and not has_more_than_status_shows and self._is_all_in(work, unless_in):
            return False
        tree, entered = self._write_tree(submodules, unseen)
        if entered:
            tree, too_large = self._with_inner_ignored_files(tree, caches)
        parents = self._tips(work)
        for path in entered:
            with suppress(GitError):  # It is damaged. Its files are saved even so.
                parents += self._copy_own_commits(path)
        notes = "".join(f"\n{_TOO_LARGE}{path}" for path in too_large)
        self._commit_to(ref, tree, list(dict.fromkeys(parents)), f"Salvaged work\n{notes}")
        return True

    def _merging(self) -> str:
        return self.git("rev-parse", "MERGE_HEAD") if (self.git_dir / "MERGE_HEAD").exists() else ""

    def _loose_ends(self) -> list[str]:
        stashes = self.git("stash", "list", "--format=%H").split() if (self.git_dir / "refs/stash").exists() else []
        for name in _AUTOSTASHES:
            if (self.git_dir / name).is_file():
                stashes += self.git.run("rev-parse", "-q", "--verify", name, ok=(0, 1)).stdout.split()
        return [*stashes, *self._merging().split()]

    def _is_all_in(self, work: Work, commit: str) -> bool:
        if work.loose or work.commit == NO_COMMIT:
            return False
        return not self.git("rev-list", "-1", "HEAD", "--branches", *self._loose_ends(), "--not", commit, "--")

    def _tips(self, work: Work) -> list[str]:
        head = [] if work.commit == NO_COMMIT else [work.commit]
        return list(dict.fromkeys([*head, *self.git("rev-parse", "--branches").split(), *self._loose_ends()]))

    def _copy_own_commits(self, path: str) -> list[str]:
        """Returns the tips of that history. Git cannot take any from a shallow repository."""
        commits = self._private.own_commits(path)
        if not commits or self._private.inner(path)("rev-parse", "--is-shallow-repository") == "true":
            return []
        tips = sorted(set(commits) & set(self._private.inner(path)("rev-list", "--no-walk", "--all").split()))
        # A fetch would fail over our copy of any tag that the user has since deleted and pruned.
        (self.git_dir / "objects/pack").mkdir(exist_ok=True)
        pack = str(self.git_dir / "objects/pack/pack")
        self._private.inner(path)("pack-objects", "-q", "--revs", pack, stdin="".join(f"{tip}\n" for tip in tips))
        return tips

    def _not_worth_saving(self, caches: Iterable[str]) -> list[str]:
        users = set(_lines(self.source.git_dir / "info/exclude"))
        ours = [line for line in _lines(self.git_dir / "info/exclude") if line not in users]
        patterns = dict.fromkeys([*ours, *self._private.ignored, *caches])
        return [f"--exclude={pattern}" for pattern in patterns if pattern]

    def _with_inner_ignored_files(self, tree: str, caches: Iterable[str]) -> tuple[str, list[str]]:
        """Git lists them only once the index has other files of their repository. Also returns the too large paths."""
        with self._scratch_index() as index:
            self.git("read-tree", tree, env=index)
            ignored, too_large = self._unseen_by_status(caches, index)
            self._add_by_force(ignored, index)
            return self.git("write-tree", env=index), too_large

    def _unseen_by_status(
        self, caches: Iterable[str], index: dict[str, str] | None = None
    ) -> tuple[list[str], list[str]]:
        """The files to save that `git add` would pass over, and the paths that are too large to save.

        They are marked `--assume-unchanged` or `--skip-worktree`, or are ignored and made by no setup or known tool.
        """
        listing = ("ls-files", "--cached", "--others", "-v", "-z", *self._not_worth_saving(caches))
        marked, untracked = [], []
        for entry in self.git.exact_names(*listing, env=index):
            tag, _, path = entry.partition(" ")
            is_marked = tag.islower() or tag == "S"
            if tag == "?":
                untracked.append(path)
            elif is_marked and _can_be_added(self.path / path):
                marked.append(path)
        ignored, too_large = self._ignored_among(untracked, index)
        return [*ignored, *marked], too_large

    def _ignored_among(self, untracked: Sequence[str], index: dict[str, str] | None) -> tuple[list[str], list[str]]:
        """Also returns the ignored files and folders that are too large, whose files it leaves out."""
        if not untracked:
            return [], []
        listing = ("ls-files", "--others", "-z", "--ignored", "--exclude-standard", "--directory")
        ignored = set(self.git.exact_names(*listing, env=index))
        by_entry: dict[str, list[str]] = {}
        for path in untracked:
            folders = [f"{folder}/" for folder in Path(path).parents]
            entry = next((name for name in (path, *folders) if name in ignored), None)
            if entry:
                by_entry.setdefault(entry, []).append(path)
        wanted, too_large = [], []
        for entry, paths in by_entry.items():
            if sum(_size(self.path / path) for path in paths) > _LARGEST_IGNORED:
                too_large.append(entry)
            else:
                wanted += paths
        return wanted, too_large

    def restore(self, salvaged: str, tip: str) -> None:
        """Undo `save_to_restore` in a new checkout of its commit. Stashes and other branches come back as `kept/*`."""
        parents, _, body = self.git("show", "-s", "--no-show-signature", "--format=%P%n%b", salvaged).partition("\n")
        head, *others = parents.split()
        first_note = body.partition("\n")[0]
        merging = first_note.removeprefix(_MERGING) if first_note.startswith(_MERGING) else ""
        for commit in set(others) - {merging, tip}:
            if not (self.source.contains(head, commit) or self.source.contains(tip, commit)):
                self.git("branch", f"kept/{commit:.8}", commit)
        self.git("read-tree", "--reset", "-u", salvaged)
        if merging:
            (self.git_dir / "MERGE_HEAD").write_text(f"{merging}\n")
            self._unstage_ignored(head, merging)
        else:
            self.git("reset", "-q")

    def _unstage_ignored(self, *commits: str) -> None:
        """Or the merge commit would hold them. Those that one of these commits tracks stay."""
        ignored = set(self.git.names("ls-files", "--cached", "--ignored", "--exclude-standard", "-z"))
        for commit in commits:
            ignored -= set(self.git.names("ls-tree", "-r", "-z", "--name-only", commit))
        self.git("update-index", "--force-remove", "-z", "--stdin", stdin="".join(f"{path}\0" for path in ignored))

    def tree(self) -> str:
        """The files as they are now, committed or not. The index stays as it is."""
        return self._write_tree()[0]

    def _write_tree(self, submodules: Collection[str] = (), ignored: Collection[str] = ()) -> tuple[str, list[str]]:
        """Also returns the repositories that it holds as plain files: these submodules, and any that is not one."""
        declared = self._private.submodules()
        links = [path for path in nested.gitlinks(self.git) if path in submodules or path not in declared]
        links = [path for path in links if has_files(self.path / path)]
        ignored_repositories = [path.rstrip("/") for path in ignored if path.endswith("/")]
        ignored_files = [path for path in ignored if not path.endswith("/")]
        with self._scratch_index() as index:
            if (self.git_dir / "index").exists():
                shutil.copy2(self.git_dir / "index", index["GIT_INDEX_FILE"])
            if links:
                self.git("update-index", "--force-remove", "--", *links, env=index)
            entered = [*links, *self._enter_nested(index)]
            self.git("add", "--all", "--sparse", env=index)
            for path in ignored_repositories:
                with suppress(GitError):  # It is damaged, and git cannot tell its files.
                    inside = self._private.inner(path).exact_names(
                        "ls-files", "--cached", "--others", "--exclude-standard", "-z"
                    )
                    ignored_files += [f"{path}/{name}" for name in inside]
            self._add_by_force(ignored_files, index)
            return self.git("write-tree", env=index), list(dict.fromkeys([*entered, *ignored_repositories]))

    @contextmanager
    def _scratch_index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(dir=self.git_dir) as folder:
            yield {"GIT_INDEX_FILE": f"{folder}/index"}

    def _add_by_force(self, paths: Iterable[str], index: dict[str, str]) -> None:
        names = "".join(f"{path}\0" for path in paths if _can_be_added(self.path / path))
        if names:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=names, env=index)  # With their marks.
            self.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=names, env=index)

    def _enter_nested(self, index: dict[str, str]) -> list[str]:
        """Git skips the files of an untracked repository, unless the index has a path in it. `add` drops that again."""
        entered: list[str] = []
        for _ in range(_DEEPEST_NESTING):
            others = self.git.exact_names("ls-files", "--others", "--exclude-standard", "-z", env=index)
            repositories = [path.rstrip("/") for path in others if path.endswith("/")]
            if not repositories:
                break
            blob = self.git("hash-object", "-w", "--stdin")
            entries = "".join(f"100644 {blob}\t{path}/.liza-placeholder\0" for path in repositories)
            self.git("update-index", "-z", "--index-info", stdin=entries, env=index)
            entered += repositories
        return entered

    def snapshot(self, ref: str, parents: Sequence[str], message: str) -> str:
        """Commit the files as they are now to a ref of the user's repository."""
        return self._commit_to(ref, self.tree(), parents, message)

    def _commit_to(self, ref: str, tree: str, parents: Sequence[str], message: str) -> str:
        lineage = [part for parent in parents for part in ("-p", parent)]
        commit = self.git("commit-tree", *lineage, tree, stdin=f"{message}\n")
        self.git("update-ref", _SNAPSHOT, commit)
        self._private.publish(ref, _SNAPSHOT)
        return commit


def _lines(path: Path) -> list[str]:
    return files.text_or_nothing(path).splitlines()


def _can_be_added(path: Path) -> bool:
    return path.is_symlink() or (path.is_file() and os.access(path, os.R_OK))


def _size(path: Path) -> int:
    """0 for what cannot be read."""
    if path.is_dir() and not path.is_symlink():
        return sum(_size(Path(folder, name)) for folder, _, names in os.walk(path) for name in names)
    try:
        return path.lstat().st_size
    except OSError:
        return 0
