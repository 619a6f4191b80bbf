"""The command that prepares a checkout, as far as lock files tell."""

import shlex
from pathlib import Path

from liza.git.repo import Repo
from liza.hooks import documents
from liza.languages import detection
from liza.languages.paths import is_manifest
from liza.languages.project import Project


def at_top(root: Path) -> str | None:
    """What a run will detect by itself."""
    return _setup(root, _committed(root))


def in_folders(root: Path) -> str | None:
    """For a repository whose packages are one level down, where a run does not look."""
    names = _committed(root)
    folders = sorted({name.split("/")[0] for name in names if name.count("/") == 1 and is_manifest(name)})
    steps = []
    for folder in folders:
        inside = [name.removeprefix(f"{folder}/") for name in names if name.startswith(f"{folder}/")]
        setup = _setup(root / folder, inside)
        if setup:
            steps.append(f"(cd {shlex.quote(folder)} && {setup})")
    return " && ".join(steps) or None


def as_setting(root: Path, liza: str) -> str | None:
    """The command that sets what `in_folders` finds."""
    command = in_folders(root)
    return f"{liza} config set post_worktree_cmd {shlex.quote(command)}" if command else None


def _committed(root: Path) -> list[str]:
    return Repo(root).git.names("ls-files", "-z")


def _setup(folder: Path, names: list[str]) -> str | None:
    return detection.detect(Project(set(names), lambda name: documents.read(folder / name))).setup
