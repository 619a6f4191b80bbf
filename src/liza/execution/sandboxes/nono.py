"""What the two back ends that go through the library nono-py have in common."""

import importlib.util
import sys
from collections.abc import Mapping
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from liza.execution.sandboxes.base import Unavailable

NOT_INSTALLED = "nono-py is not installed"
_LAUNCHER = str(Path(__file__).with_name("nono_launcher.py"))


def prefix(options: list[str], variables: Mapping[str, str | None]) -> list[str]:
    """`nono_launcher.py` lists the options."""
    argv = [sys.executable, "-IS", _LAUNCHER, _extension(), *options]
    for name, value in variables.items():
        argv += ["--unset", name] if value is None else ["--set", f"{name}={value}"]
    return [*argv, "--"]


@cache
def _extension() -> str:
    """The library's compiled part. The package around it imports pydantic, which would cost each command 0.2 s."""
    package = importlib.util.find_spec("nono_py")
    folders = package.submodule_search_locations if package else None
    extension = PathFinder.find_spec("_nono_py", folders or [])
    if not extension or not extension.origin:
        raise Unavailable(NOT_INSTALLED)
    return extension.origin
