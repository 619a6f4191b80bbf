"""mise's shims refuse to run in a folder whose settings the user has not trusted, as every new checkout is."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

_VARIABLE = "MISE_TRUSTED_CONFIG_PATHS"


def extend_trust(project: Path, checkout: Path, env: dict[str, str]) -> None:
    """Trust the checkout if the user trusts the project."""
    can_be_listed = os.pathsep not in str(checkout)
    if can_be_listed and _is_trusted(project):
        env[_VARIABLE] = os.pathsep.join(filter(None, [env.get(_VARIABLE), str(checkout)]))


@cache
def _is_trusted(project: Path) -> bool:
    # The installer's place. Shims work without mise itself on PATH.
    program = shutil.which("mise") or shutil.which("mise", path=Path.home() / ".local/bin")
    if not program:
        return False
    try:
        shown = subprocess.run(
            [program, "trust", "--show"], cwd=project, input="", capture_output=True, text=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    states = set()
    for line in shown.stdout.splitlines():
        folder, _, state = line.rpartition(": ")
        if Path(os.path.expanduser(folder)).resolve() == project.resolve():
            states.add(state)
    return states == {"trusted"}
