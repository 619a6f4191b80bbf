"""A private repository that borrows the user's objects and shares nothing else with them.

Linked worktrees would share the stash, the config and the locks of the user's repository.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from liza.git import keeping, lfs, nested, partial
from liza.git.command import Git, GitError
from liza.git.repo import Repo
from liza.util import files
from liza.util.record import Record
from liza.util.refusal import Refusal

_CARRIED = re.compile(
    r"(filter|merge|diff|lfs)\.|core\.(hookspath|autocrlf|eol|filemode|ignorecase|precomposeunicode|symlinks)$"
)
_NEEDED = {  # Whatever the user prefers.
    "merge.verifysignatures": "false",  # Our commits are not signed.
    "merge.autostash": "false",
    "core.safecrlf": "false",  # Or one file's line ends keep all files from being saved.
    "core.splitindex": "false",  # We copy the index as one file.
    "log.showsignature": "false",
}
_EDITOR_FILES = (".*.sw[op]", "*~", r"\#*#", ".#*", ".DS_Store")  # People work in these checkouts too.
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false")
_ONLY_HERE = "--git-dir=.git"  # Were ours damaged, git would go on to a repository above, such as the user's dotfiles.
_DAMAGE = re.compile(r"not a git repository|index file|bad object|is corrupt|is empty")
_SNAPSHOT = "refs/liza/snapshot"
_DEEPEST_NESTING = 8
_MERGING = "Merging: "
_LARGEST_IGNORED = 50_000_000  # Bytes in one ignored file or folder. More is taken for a build or a download.


class Work(Record, frozen=True):
    """What a worktree holds."""

    commit: str
    loose: tuple[str, ...] = ()  # Changed or untracked paths.
    unpublished: tuple[str, ...] = ()  # Submodules that are at a commit which exists only here.


class PrivateRepo:
    def __init__(self, source: Repo, path: Path, prefix: Sequence[str] = (), ignored: Sequence[str] = ()) -> None:
        """`prefix` confines git, because whoever worked here could have planted a command in its config."""
        self.source, self.path = source, path
        self.git_dir = path / ".git"
        self.git = Git(path, prefix, (_ONLY_HERE, *_NO_HOOKS))
        self._prefix = prefix
        self._is_new = False
        self._ignored = ignored  # As gitignore patterns.

    def create_git_dir(self, head: str, tags: dict[str, str]) -> None:
        """Write what `git clone --shared` would, less the remote. Unlike it, this borrows from a shallow source too."""
        source = self.source
        for folder in ("objects/info", "refs/heads", "info"):
            (self.git_dir / folder).mkdir(parents=True, exist_ok=True)
        for name in ("shallow", "info/attributes", "info/exclude"):
            if (source.git_dir / name).is_file():
                shutil.copyfile(source.git_dir / name, self.git_dir / name)
        if (source.git_dir / "hooks").is_dir():
            samples = shutil.ignore_patterns("*.sample")
            shutil.copytree(
                source.git_dir / "hooks", self.git_dir / "hooks", ignore=samples, ignore_dangling_symlinks=True
            )
        if (source.git_dir / "git-crypt").is_dir():  # Its filter looks for the keys in the repository that runs it.
            shutil.copytree(source.git_dir / "git-crypt", self.git_dir / "git-crypt")
        (self.git_dir / "HEAD").write_text(f"{head}\n")
        (self.git_dir / "packed-refs").write_text("".join(f"{commit} {name}\n" for name, commit in tags.items()))
        (self.git_dir / "config").write_text(self._config())
        link_to_project(self.git_dir, source)
        self._exclude([*self._ignored, "/.worktrees/", *_EDITOR_FILES])
        self._is_new = True

    @property
    def _filling(self) -> Git:
        """In a new git folder only a filter could make git run something, and a sandbox costs more than git does."""
        harmless = self._is_new and not any(key.startswith("filter.") for key in self.source.settings)
        return Git(self.path, options=_NO_HOOKS) if harmless else self.git

    def _config(self) -> str:
        theirs = self.source.settings
        settings = {key: value for key, value in theirs.items() if _CARRIED.match(key)} | self.source.identity
        settings |= {"core.repositoryformatversion": "0", "gc.auto": "0", "maintenance.auto": "false"}
        settings |= {"commit.gpgsign": "false", "tag.gpgsign": "false"}  # Nobody is there to type a PIN.
        settings |= _NEEDED | partial.private_settings(self.source)
        if hashes := theirs.get("extensions.objectformat"):
            settings |= {"core.repositoryformatversion": "1", "extensions.objectformat": hashes}
        lines = []
        for key, value in settings.items():
            section, _, name = key.rpartition(".")
            section, _, subsection = section.partition(".")
            lines.append(f"[{section}{subsection and f' {_quoted(subsection)}'}]\n\t{name} = {_quoted(value)}\n")
        return "".join(lines)

    def ignore(self, paths: Iterable[str]) -> None:
        self._exclude(map(literal_pattern, paths))

    def _exclude(self, patterns: Iterable[str]) -> None:
        with (self.git_dir / "info/exclude").open("a") as file:
            file.write("".join(f"\n{pattern}" for pattern in patterns) + "\n")

    def check_out(self, commit: str, branch: str | None = None) -> None:
        if branch and not self._is_new:  # The branch is private, and so protects nothing in the user's repository.
            keeping.keep_for_goal(self.source.git, commit)
        partial.download_files(self.source, commit)
        self._filling("checkout", "-q", "--force", *(["-B", branch] if branch else ["--detach"]), commit)
        if (self.path / ".gitmodules").exists():
            self._check_out_submodules()

    def _check_out_submodules(self) -> None:
        nearby, not_initialised = [], []
        for path, section in self._submodules().items():
            if (self.source.root / path / ".git").exists():  # The user's copy needs no network and no login.
                nearby += ["-c", f"{section}.url={self.source.root / path}"]
            else:
                not_initialised.append(path)
        update = ("submodule", "update", "-q", "--init", "--recursive", "-f")
        try:
            self.git("-c", "protocol.file.allow=always", *nearby, *update)
        except GitError as error:
            if not not_initialised:
                raise
            raise Refusal(
                f"The submodule {', '.join(not_initialised)} is not initialised in {self.source.root}, and could not"
                f" be cloned. Run `git submodule update --init --recursive` there. {error.message}",
                remedy="git submodule update --init --recursive",
                code="git",
            ) from None

    def _submodules(self) -> dict[str, str]:
        return nested.submodules(self.git, "-f", ".gitmodules") if (self.path / ".gitmodules").exists() else {}

    def _inner(self, path: str) -> Git:
        return Git(self.path / path, self._prefix, (_ONLY_HERE, *_NO_HOOKS))

    def _own_commits(self, path: str) -> list[str]:
        """Of the repository at this path inside the checkout, if there is one."""
        if not (self.path / path / ".git").exists():
            return []
        return nested.own_commits(self._inner(path), self.source.root / path)

    def _is_unpublished(self, submodule: str) -> bool:
        own = self._own_commits(submodule)
        return bool(own) and self._inner(submodule)("rev-parse", "HEAD") in own

    def _has_own_work(self, submodule: str) -> bool:
        if not (self.path / submodule / ".git").exists():
            return _has_files(self.path / submodule)
        return bool(self._own_commits(submodule) or self._inner(submodule)("status", "--porcelain", "-unormal"))

    def set_branch(self, branch: str, commit: str) -> None:
        """A private copy of the integration branch, for the agent to compare with."""
        if self._is_new:
            files.replace(self.git_dir / "refs/heads" / branch, f"{commit}\n")
        else:
            self.git("update-ref", f"refs/heads/{branch}", commit)

    def clean(self, keep: Iterable[str]) -> None:
        self._filling("clean", "-ffdxq", *(f"--exclude={literal_pattern(path)}" for path in keep))

    def untracked(self) -> set[str]:
        return {path.rstrip("/") for path in self.git.names("ls-files", "--others", "--directory", "-z")}

    def work(self) -> Work:
        entries = self.git.names(
            "status", "--porcelain=v2", "--branch", "--no-renames", "--untracked-files=normal", "-z"
        )
        commit = next(entry.split()[2] for entry in entries if entry.startswith("# branch.oid"))
        fields = {"1": 8, "u": 10, "?": 1}
        loose = tuple(entry.split(" ", fields[entry[0]])[-1] for entry in entries if entry[0] in fields)
        return Work(commit, loose, tuple(filter(self._is_unpublished, self._submodules())))

    def start_merge(self, commit: str, branch: str) -> None:
        """Merge the integration branch in, and leave any conflict for the agent."""
        if (self.git_dir / "MERGE_HEAD").exists():
            return
        partial.download_files(self.source, commit)
        merge = ("merge", "--ff", "--no-edit", "-m", f"Merge {branch}", commit)
        done = self.git.run(*merge, ok=(0, 1, 2, 128))
        # Where uncommitted files are in the way, the agent commits them and merges.
        if done.returncode and not (self.git_dir / "MERGE_HEAD").exists() and not self.work().loose:
            raise GitError(merge, self.path, done.stderr or done.stdout)

    def drop_locks(self) -> None:
        """Only while no process works here: then a lock is what a killed git left."""
        for lock in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")):
            lock.unlink()

    def repair(self, branch: str, commit: str, aside: Path) -> bool:
        """If git cannot read this repository, move it `aside` and make a new one at `commit`. The files stay."""
        try:
            self.work()
            return False
        except GitError as error:
            if not _DAMAGE.search(error.message):
                raise
        self.git_dir.mkdir(exist_ok=True)
        self.git_dir.rename(aside)
        self.create_git_dir(f"ref: refs/heads/{branch}", self.source.refs("refs/tags"))
        with suppress(OSError):  # It names what the setup command made.
            shutil.copyfile(aside / "info/exclude", self.git_dir / "info/exclude")
        self.git("reset", "-q", commit)
        return True

    def publish(self, ref: str, what: str = "HEAD") -> None:
        lfs.copy_new_objects(self.git_dir, self.source)  # First, so that no ref names content that is missing.
        self.source.fetch(self.path, f"+{what}:{ref}")

    def salvage(self, ref: str, *, unless_in: str | None = None) -> bool:
        """Save commits, other branches, stashes and loose files under one ref of the user's repository."""
        work = self.work()
        if unless_in and self._is_all_in(work, unless_in):
            return False
        merging = self._merging()
        self.snapshot(ref, self._tips(work), f"Salvaged work\n\n{_MERGING}{merging}" if merging else "Salvaged work")
        return True

    def salvage_everything(self, ref: str, *, unless_in: str | None, caches: Iterable[str]) -> bool:
        """Like `salvage`, with what no commit would hold: ignored files, and the work in repositories inside this one.

        The result is for a person to read, and not for `restore`. `caches` are names that are not worth saving.
        """
        work = self.work()
        ignored, too_large = self._ignored_files(caches)
        submodules = [path for path in self._submodules() if self._has_own_work(path)]
        if unless_in and not (ignored or too_large or submodules) and self._is_all_in(work, unless_in):
            return False
        tree, entered = self._write_tree(submodules, ignored)
        parents = self._tips(work)
        for path in entered:
            with suppress(GitError):  # It is damaged. Its files are saved even so.
                parents += self._fetch_own_commits(path)
        notes = "".join(f"\nToo large to save: {path}" for path in too_large)
        self._commit_to(ref, tree, list(dict.fromkeys(parents)), f"Salvaged work\n{notes}")
        return True

    def _merging(self) -> str:
        return self.git("rev-parse", "MERGE_HEAD") if (self.git_dir / "MERGE_HEAD").exists() else ""

    def _loose_ends(self) -> list[str]:
        stashes = self.git("stash", "list", "--format=%H").split() if (self.git_dir / "refs/stash").exists() else []
        return [*stashes, *self._merging().split()]

    def _is_all_in(self, work: Work, commit: str) -> bool:
        if work.loose:
            return False
        return not self.git("rev-list", "-1", "HEAD", "--branches", *self._loose_ends(), "--not", commit, "--")

    def _tips(self, work: Work) -> list[str]:
        return list(dict.fromkeys([work.commit, *self.git("rev-parse", "--branches").split(), *self._loose_ends()]))

    def _fetch_own_commits(self, path: str) -> list[str]:
        """Returns the tips of that history. Git cannot take any from a shallow repository."""
        commits = self._own_commits(path)
        if not commits or self._inner(path)("rev-parse", "--is-shallow-repository") == "true":
            return []
        tips = sorted(set(commits) & set(self._inner(path)("rev-list", "--no-walk", "--all").split()))
        quiet = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        self.git("-c", "protocol.file.allow=always", "-c", "protocol.version=2", "fetch", *quiet, f"./{path}", *tips)
        return tips

    def _ignored_files(self, caches: Iterable[str]) -> tuple[list[str], list[str]]:
        """The ignored files that neither setup nor a known tool made, and the paths that are too large to save."""
        users = set(_lines(self.source.git_dir / "info/exclude"))
        ours = [line for line in _lines(self.git_dir / "info/exclude") if line not in users]
        patterns = dict.fromkeys([*ours, *self._ignored, *caches])
        excludes = [f"--exclude={pattern}" for pattern in patterns if pattern]
        candidates = self.git.names("ls-files", "--others", "-z", *excludes)
        if not candidates:
            return [], []
        ignored = set(self.git.names("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"))
        by_entry: dict[str, list[str]] = {}
        for path in candidates:
            folders = [f"{folder}/" for folder in Path(path).parents]
            if entry := next((name for name in (path, *folders) if name in ignored), None):
                by_entry.setdefault(entry, []).append(path)
        wanted, too_large = [], []
        for entry, paths in by_entry.items():
            if sum(_size(self.path / path) for path in paths) > _LARGEST_IGNORED:
                too_large.append(entry)
            else:
                wanted += paths
        return wanted, too_large

    def restore(self, salvaged: str, tip: str) -> None:
        """Undo `salvage` in a new checkout of its commit. Stashes and other branches come back as `kept/*`."""
        parents, _, body = self.git("show", "-s", "--no-show-signature", "--format=%P%n%b", salvaged).partition("\n")
        head, *others = parents.split()
        merging = body.removeprefix(_MERGING)
        for commit in set(others) - {merging, tip}:
            if not (self.source.contains(head, commit) or self.source.contains(tip, commit)):
                self.git("branch", f"kept/{commit:.8}", commit)
        self.git("read-tree", "--reset", "-u", salvaged)
        if merging:
            (self.git_dir / "MERGE_HEAD").write_text(f"{merging}\n")
        else:
            self.git("reset", "-q")

    def tree(self) -> str:
        """The files as they are now, committed or not. The index stays as it is."""
        return self._write_tree()[0]

    def _write_tree(self, submodules: Collection[str] = (), ignored: Collection[str] = ()) -> tuple[str, list[str]]:
        """Also returns the repositories that it holds as plain files: these submodules, and any that is not one."""
        declared = self._submodules()
        links = [path for path in nested.gitlinks(self.git) if path in submodules or path not in declared]
        links = [path for path in links if _has_files(self.path / path)]
        ignored_repositories = [path.rstrip("/") for path in ignored if path.endswith("/")]
        ignored_files = [path for path in ignored if not path.endswith("/")]
        with tempfile.TemporaryDirectory(dir=self.git_dir) as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            if (self.git_dir / "index").exists():
                shutil.copy2(self.git_dir / "index", folder)
            if links:
                self.git("update-index", "--force-remove", "--", *links, env=index)
            entered = [*links, *self._enter_nested(index)]
            self.git("add", "--all", env=index)
            for path in ignored_repositories:
                with suppress(GitError):  # It is damaged, and git cannot tell its files.
                    inside = self._inner(path).names("ls-files", "--cached", "--others", "--exclude-standard", "-z")
                    ignored_files += [f"{path}/{name}" for name in inside]
            if present := [path for path in ignored_files if _can_be_added(self.path / path)]:
                names = "".join(f"{path}\0" for path in present)
                self.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=names, env=index)
            return self.git("write-tree", env=index), list(dict.fromkeys([*entered, *ignored_repositories]))

    def _enter_nested(self, index: dict[str, str]) -> list[str]:
        """Git skips the files of an untracked repository, unless the index has a path in it. `add` drops that again."""
        entered: list[str] = []
        for _ in range(_DEEPEST_NESTING):
            others = self.git("ls-files", "--others", "--exclude-standard", "-z", env=index).split("\0")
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
        self.publish(ref, _SNAPSHOT)
        return commit


def link_to_project(git_dir: Path, source: Repo) -> None:
    """Write the two places where a private git folder names the user's repository."""
    files.replace(git_dir / "objects/info/alternates", f"{source.git_dir / 'objects'}\n")
    files.replace(git_dir / "liza-project", str(source.root))


def _lines(path: Path) -> list[str]:
    return path.read_text(errors="replace").splitlines() if path.is_file() else []


def _has_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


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


def literal_pattern(path: str) -> str:
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
