"""The variables under which commands find a checkout's `.venv`, and uv."""

import hashlib
import os
import shlex
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import uv

from liza.languages.base import prepend_path
from liza.languages.python import indexes
from liza.util import files


def activate(folder: Path, env: dict[str, str]) -> None:
    is_top = (folder / ".git").exists()
    if is_top:
        env["PATH"] = f"{env.get('PATH', os.defpath)}:{_tools(Path.home()) / 'last'}"
        # These would send an install somewhere other than `.venv`.
        for name in ("UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON"):
            env.pop(name, None)
        indexes.copy_from_pip(folder, env)
    venv = folder / ".venv"
    if not (venv / "bin").is_dir():
        return
    if not (venv / "bin/pip").exists():
        prepend_path(env, _tools(Path.home()) / "pip")
    prepend_path(env, venv / "bin")
    env["VIRTUAL_ENV"] = str(venv)
    for name in ("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_PYTHON"):
        env.pop(name, None)


@cache
def _tools(home: Path) -> Path:
    """Folders of links, since the folder that holds Liza's uv holds Liza's own Python and tools as well.

    `last` has uv, and the Pythons that uv would otherwise download. `pip` serves an environment that has no pip.
    """
    links = _pythons(home)
    with suppress(FileNotFoundError):
        links["uv"] = Path(uv.find_uv_bin())
    folder = home / ".liza/tools" / hashlib.sha256(repr(links).encode()).hexdigest()[:12]
    with suppress(OSError):  # Setup will then say that it cannot find uv.
        (folder / "last").mkdir(parents=True, exist_ok=True)
        for name, target in links.items():
            with suppress(FileExistsError):
                (folder / "last" / name).symlink_to(target)
        for name in ("pip", "pip3"):
            _write_program(
                folder / "pip" / name, f'#!/bin/sh\nexec {shlex.quote(str(links.get("uv", "uv")))} pip "$@"\n'
            )
    return folder


def _pythons(home: Path) -> dict[str, Path]:
    """Pyenv's, of which its shims offer only the chosen one, and the one that Liza's environment was made from."""
    own = Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")
    versions = Path(os.environ.get("PYENV_ROOT") or home / ".pyenv") / "versions"
    found = [own, *sorted(versions.glob("3.*/bin/python3.*[0-9]"))]
    return {path.name: path for path in found if path.exists()}


def _write_program(path: Path, text: str) -> None:
    if not os.access(path, os.X_OK):
        path.parent.mkdir(exist_ok=True)
        files.replace(path, text)
        path.chmod(0o755)
