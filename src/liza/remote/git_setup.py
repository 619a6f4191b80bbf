"""What a local worktree takes from the user's git folder, for a worker's mirror: identity, hooks and patterns."""

import os
from pathlib import Path

from liza.git.repo import Repo
from liza.util import files
from liza.util.record import Record

_PATTERN_FILES = ("info/attributes", "info/exclude")
# Other filters may need keys, as git-crypt does, and `lfs.*` may hold a login.
_SETTINGS = ("filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process", "filter.lfs.required", "core.hookspath")


class GitFile(Record, frozen=True):
    content: bytes
    executable: bool


class GitSetup(Record, frozen=True):
    settings: dict[str, str] = {}
    files: dict[str, GitFile] = {}  # By their path in the git folder.


def read(repo: Repo) -> GitSetup:
    settings = {key: repo.settings[key] for key in _SETTINGS if key in repo.settings}
    hooks = repo.git_dir / "hooks"
    if settings.get("core.hookspath", "").startswith(("/", "~")):  # A worker has no such folder.
        hooks = Path(settings.pop("core.hookspath")).expanduser()
    return GitSetup(settings | repo.identity, _files_of(repo.git_dir, hooks))


def _files_of(git_dir: Path, hooks: Path) -> dict[str, GitFile]:
    paths = {name: git_dir / name for name in _PATTERN_FILES}
    paths |= {f"hooks/{path.relative_to(hooks)}": path for path in hooks.rglob("*") if path.suffix != ".sample"}
    return {
        name: GitFile(path.read_bytes(), os.access(path, os.X_OK)) for name, path in paths.items() if path.is_file()
    }


def apply(mirror: Repo, setup: GitSetup) -> None:
    """Only what differs is written, since other turns are reading the mirror."""
    for key, value in setup.settings.items():
        if mirror.settings.get(key) != value:
            mirror.git("config", key, value)
    unwanted = set(_SETTINGS) - setup.settings.keys()
    for key in unwanted & mirror.settings.keys():
        mirror.git.run("config", "--unset", key, ok=(0, 5))  # 5: it is the worker's own global setting.
    present = _files_of(mirror.git_dir, mirror.git_dir / "hooks")
    for name in present.keys() - setup.files.keys():
        (mirror.git_dir / name).unlink()
    for name, file in setup.files.items():
        if present.get(name) != file:
            files.replace_bytes(mirror.git_dir / name, file.content, mode=0o755 if file.executable else 0o644)
