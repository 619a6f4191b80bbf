"""A private repository that borrows the user's objects and shares nothing else with them.

Linked worktrees would share the stash, the config and the locks of the user's repository.
"""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from liza.git import lfs, nested, partial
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
    "core.ignorestat": "false",  # Or `git add` leaves an agent's edits out.
    "log.showsignature": "false",
    "i18n.commitencoding": "UTF-8",
    "uploadpack.hiderefs": "!refs/liza",  # Saved work is fetched from there.
}
_EDITOR_FILES = (".*.sw[op]", "*~", r"\#*#", ".#*", ".DS_Store")  # People work in these checkouts too.
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false")
# Were our git folder damaged, git would go on to a repository above, such as the user's dotfiles.
_OPTIONS = ("--git-dir=.git", *_NO_HOOKS)
_ALTERNATES = "objects/info/alternates"
NO_COMMIT = "(initial)"  # What `git status` gives for HEAD after `git checkout --orphan`.
_DAMAGE = re.compile(r"not a git repository|index file|bad object|is corrupt|is empty")


class Work(Record, frozen=True):
    """What a worktree holds."""

    commit: str
    loose: tuple[str, ...] = ()  # Changed or untracked paths.
    unpublished: tuple[str, ...] = ()  # Submodules that are at a commit which exists only here.


class PrivateRepo:
    def __init__(self, source: Repo, path: Path, prefix: Callable[[], Sequence[str]], ignored: Sequence[str]) -> None:
        """What `prefix` returns confines git, since whoever worked here could have planted a command in its config."""
        self.source, self.path = source, path
        self.git_dir = path / ".git"
        self._prefix = prefix
        self._is_new = False
        self.ignored = ignored  # As gitignore patterns.

    @cached_property
    def git(self) -> Git:
        return self.inner("")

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
        self._exclude([*self.ignored, "/.worktrees/", *_EDITOR_FILES])
        self._is_new = True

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
            self.source.kept.add(commit)
        partial.download_files(self.source, commit)
        checkout = ("checkout", "-q", "--force", *(["-B", branch] if branch else ["--detach"]), commit)
        if not (self._is_new and self._works_without_filters(checkout)):
            self.git(*checkout)
        if (self.path / ".gitmodules").exists():
            self._check_out_submodules()

    def _works_without_filters(self, command: Sequence[str]) -> bool:
        """Try it outside the sandbox, which costs more than git does. In a new git folder only a filter is unsafe.

        Installing Git LFS gives every repository a filter, used or not. Here git fails if a file needs one.
        """
        filters = {key.rpartition(".")[0] for key in self.source.settings if key.startswith("filter.")}
        options = list(_OPTIONS)
        for name in filters:
            for setting in ("process=", "smudge=", "clean=", "required=true"):
                options += ["-c", f"{name}.{setting}"]
        try:
            Git(self.path, options=options)(*command)
        except GitError:
            return False
        return True

    def _check_out_submodules(self) -> None:
        nearby, not_initialised = [], []
        for path, section in self.submodules().items():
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
            refusal = Refusal(
                f"The submodule {', '.join(not_initialised)} is not initialised in {self.source.root}, and could not"
                f" be cloned. Run `git submodule update --init --recursive` there. {error.message}",
                remedy="git submodule update --init --recursive",
                code="git",
            )
            refusal.complaint = error.complaint
            raise refusal from None

    def submodules(self) -> dict[str, str]:
        return nested.submodules(self.git, "-f", ".gitmodules") if (self.path / ".gitmodules").exists() else {}

    def inner(self, path: str) -> Git:
        return Git(self.path / path, self._prefix(), _OPTIONS)

    def own_commits(self, path: str) -> list[str]:
        """Of the repository at this path inside the checkout, if there is one."""
        if not (self.path / path / ".git").exists():
            return []
        return nested.own_commits(self.inner(path), self.source.root / path)

    def _is_unpublished(self, submodule: str) -> bool:
        own = self.own_commits(submodule)
        return bool(own) and self.inner(submodule)("rev-parse", "HEAD") in own

    def submodules_with_unpublished_work(self) -> list[str]:
        """Those that are at a commit which exists only here, or have uncommitted files."""
        present = (path for path in self.submodules() if (self.path / path / ".git").exists())
        return [
            path
            for path in present
            if self._is_unpublished(path) or self.inner(path)("status", "--porcelain", "-unormal")
        ]

    def has_own_work(self, submodule: str) -> bool:
        if not (self.path / submodule / ".git").exists():
            return has_files(self.path / submodule)
        return bool(self.own_commits(submodule) or self.inner(submodule)("status", "--porcelain", "-unormal"))

    def set_branch(self, branch: str, commit: str) -> None:
        """A private copy of the integration branch, for the agent to compare with."""
        if self._is_new:
            files.replace(self.git_dir / "refs/heads" / branch, f"{commit}\n")
        else:
            self.git("update-ref", f"refs/heads/{branch}", commit)

    def clean(self, keep: Iterable[str]) -> None:
        # It reads no file's content, so not even a filter runs.
        git = Git(self.path, options=_OPTIONS) if self._is_new else self.git
        git("clean", "-ffdxq", *(f"--exclude={literal_pattern(path)}" for path in keep))

    def untracked(self) -> set[str]:
        return {path.rstrip("/") for path in self.git.names("ls-files", "--others", "--directory", "-z")}

    def work(self) -> Work:
        entries = self.git.names(
            "status", "--porcelain=v2", "--branch", "--no-renames", "--untracked-files=normal", "-z"
        )
        commit = next(entry.split()[2] for entry in entries if entry.startswith("# branch.oid"))
        fields = {"1": 8, "u": 10, "?": 1}
        loose = tuple(entry.split(" ", fields[entry[0]])[-1] for entry in entries if entry[0] in fields)
        return Work(commit, loose, tuple(filter(self._is_unpublished, self.submodules())))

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
        """If this repository is damaged, move it `aside` and make a new one at `commit`. The files stay."""
        if not self._is_damaged():
            return False
        self.git_dir.mkdir(exist_ok=True)
        self.git_dir.rename(aside)
        self.create_git_dir(f"ref: refs/heads/{branch}", self.source.refs("refs/tags"))
        with suppress(OSError):  # It names what the setup command made.
            shutil.copyfile(aside / "info/exclude", self.git_dir / "info/exclude")
        self.git("reset", "-q", commit)
        return True

    def _is_damaged(self) -> bool:
        if not (self.git_dir / _ALTERNATES).exists():  # As after a scaffolder's `rm -rf .git && git init`.
            return True
        try:
            self.work()
        except GitError as error:
            if not _DAMAGE.search(error.complaint):
                raise
            return True
        return False

    def publish(self, ref: str, what: str = "HEAD") -> None:
        lfs.copy_new_objects(self.git_dir, self.source)  # First, so that no ref names content that is missing.
        self.source.fetch(self.path, f"+{what}:{ref}")


def link_to_project(git_dir: Path, source: Repo) -> None:
    """Write the two places where a private git folder names the user's repository."""
    files.replace(git_dir / _ALTERNATES, f"{source.git_dir / 'objects'}\n")
    files.replace(git_dir / "liza-project", str(source.root))


def has_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def literal_pattern(path: str) -> str:
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path)


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
