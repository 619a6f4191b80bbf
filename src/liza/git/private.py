"""A private repository that borrows the user's objects and shares nothing else with them.

Linked worktrees would share the stash, the config and the locks of the user's repository.
"""

import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from liza.git.command import Git, GitError
from liza.git.repo import Repo
from liza.util import files
from liza.util.record import Record

_CARRIED = re.compile(
    r"(filter|merge|diff|lfs)\.|core\.(hookspath|autocrlf|eol|filemode|ignorecase|precomposeunicode|symlinks)$"
)
_EDITOR_FILES = (".*.sw[op]", "*~", r"\#*#", ".#*", ".DS_Store")  # People work in these checkouts too.
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false")
_ONLY_HERE = "--git-dir=.git"  # Were ours damaged, git would go on to a repository above, such as the user's dotfiles.
_DAMAGE = re.compile(r"not a git repository|index file|bad object|is corrupt|is empty")
_SNAPSHOT = "refs/liza/snapshot"
_DEEPEST_NESTING = 8
_MERGING = "Merging: "


class Work(Record, frozen=True):
    """What a worktree holds."""

    commit: str
    loose: tuple[str, ...] = ()  # Changed or untracked paths.


class PrivateRepo:
    def __init__(self, source: Repo, path: Path, prefix: Sequence[str] = (), ignored: Sequence[str] = ()) -> None:
        """`prefix` confines git, because whoever worked here could have planted a command in its config."""
        self.source, self.path = source, path
        self.git_dir = path / ".git"
        self.git = Git(path, prefix, (_ONLY_HERE, *_NO_HOOKS))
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
        (self.git_dir / "HEAD").write_text(f"{head}\n")
        (self.git_dir / "objects/info/alternates").write_text(f"{source.git_dir / 'objects'}\n")
        (self.git_dir / "packed-refs").write_text("".join(f"{commit} {name}\n" for name, commit in tags.items()))
        (self.git_dir / "config").write_text(self._config())
        (self.git_dir / "liza-project").write_text(str(source.root))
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
        self._filling("checkout", "-q", "--force", *(["-B", branch] if branch else ["--detach"]), commit)
        if (self.path / ".gitmodules").exists():
            self._check_out_submodules()

    def _check_out_submodules(self) -> None:
        listed = self.git.run("config", "-f", ".gitmodules", "-z", "--get-regexp", r"\.path$", ok=(0, 1)).stdout
        nearby = []
        for key, _, path in (entry.partition("\n") for entry in listed.split("\0")[:-1]):
            if (self.source.root / path / ".git").exists():  # The user's copy needs no network and no login.
                nearby += ["-c", f"{key.removesuffix('path')}url={self.source.root / path}"]
        self.git(
            "-c", "protocol.file.allow=always", *nearby, "submodule", "update", "-q", "--init", "--recursive", "-f"
        )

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
        return Work(commit, tuple(entry.split(" ", fields[entry[0]])[-1] for entry in entries if entry[0] in fields))

    def start_merge(self, commit: str, branch: str) -> None:
        """Merge the integration branch in, and leave any conflict for the agent."""
        if not (self.git_dir / "MERGE_HEAD").exists():
            self.git.run("merge", "--ff", "--no-edit", "-m", f"Merge {branch}", commit, ok=(0, 1, 2, 128))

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
        self.source.fetch(self.path, f"+{what}:{ref}")

    def salvage(self, ref: str, *, unless_in: str | None = None) -> bool:
        """Save commits, other branches, stashes and loose files under one ref of the user's repository."""
        work = self.work()
        stashes = self.git("stash", "list", "--format=%H").split() if (self.git_dir / "refs/stash").exists() else []
        merging = self.git("rev-parse", "MERGE_HEAD") if (self.git_dir / "MERGE_HEAD").exists() else ""
        loose_ends = [*stashes, *merging.split()]
        if (
            unless_in
            and not work.loose
            and not self.git("rev-list", "-1", "HEAD", "--branches", *loose_ends, "--not", unless_in, "--")
        ):
            return False
        tips = list(dict.fromkeys([work.commit, *self.git("rev-parse", "--branches").split(), *loose_ends]))
        self.snapshot(ref, tips, f"Salvaged work\n\n{_MERGING}{merging}" if merging else "Salvaged work")
        return True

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
        with tempfile.TemporaryDirectory(dir=self.git_dir) as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            if (self.git_dir / "index").exists():
                shutil.copy2(self.git_dir / "index", folder)
            self._enter_nested(index)
            self.git("add", "--all", env=index)
            return self.git("write-tree", env=index)

    def _enter_nested(self, index: dict[str, str]) -> None:
        """Git skips the files of an untracked repository, unless the index has a path in it. `add` drops that again."""
        for _ in range(_DEEPEST_NESTING):
            others = self.git("ls-files", "--others", "--exclude-standard", "-z", env=index).split("\0")
            if not (nested := {path for path in others if path.endswith("/")}):
                return
            blob = self.git("hash-object", "-w", "--stdin")
            entries = "".join(f"100644 {blob}\t{path}.liza-placeholder\0" for path in nested)
            self.git("update-index", "-z", "--index-info", stdin=entries, env=index)

    def snapshot(self, ref: str, parents: Sequence[str], message: str) -> str:
        """Commit the files as they are now to a ref of the user's repository."""
        lineage = [part for parent in parents for part in ("-p", parent)]
        commit = self.git("commit-tree", *lineage, self.tree(), stdin=f"{message}\n")
        self.git("update-ref", _SNAPSHOT, commit)
        self.publish(ref, _SNAPSHOT)
        return commit


def literal_pattern(path: str) -> str:
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
