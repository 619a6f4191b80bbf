"""Linux's namespaces, through bubblewrap: the first choice."""

import os
import re
import shutil
from pathlib import Path

from liza.execution.sandboxes.base import Access, Policy, Sandbox, Unavailable

_BASE = (
    "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-pid --die-with-parent --new-session --cap-drop ALL"
)
_REPLACED = {Path("/dev"), Path("/proc"), Path("/tmp")}
_NOT_INSTALLED = "it is not installed"
NAMESPACES_DENIED = re.compile(r"namespace|uid map|RTM_NEWADDR")
_APPARMOR_REMEDY = (
    "allow it user namespaces. On Ubuntu 24.04 AppArmor denies them, and this allows them to bubblewrap alone:"
    " echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}'"
    " | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    platform = "linux"
    ends_descendants = True
    has_own_tmp = True
    hides_sockets = True

    def prefix(self, policy: Policy) -> list[str]:
        program = shutil.which("bwrap")
        if not program:
            raise Unavailable(_NOT_INSTALLED)
        readable: dict[Path, Access] = dict.fromkeys(policy.needed_in_tmp, "read")
        argv = [program, *_BASE.split(), *mounts(readable | policy.access)]
        if not policy.network:
            argv.append("--unshare-net")
        for name, value in (policy.variables | {"TMPDIR": "/tmp"}).items():
            argv += ["--unsetenv", name] if value is None else ["--setenv", name, value]
        return [*argv, "--"]

    def remedy(self, error: str) -> str:
        if error == _NOT_INSTALLED:
            return "install the package bubblewrap."
        if NAMESPACES_DENIED.search(error):
            return _APPARMOR_REMEDY.format(program=os.path.realpath(shutil.which("bwrap") or "/usr/bin/bwrap"))
        return "correct what it reports. In a container, it must be allowed to make namespaces and to mount /proc."


def mounts(access: dict[Path, Access]) -> list[str]:
    """Outer paths first, so that the rule for the nearest one holds: a repository inside a cache stays read-only."""
    options, seals = [], []
    for path in sorted(access):
        if access[path] == "write":
            options += ["--bind-try", str(path), str(path)]
        elif access[path] == "read":
            if not _is_read_only_already(path, access):  # Each mount takes half a millisecond.
                options += ["--ro-bind-try", str(path), str(path)]
        elif path.is_dir():
            options += ["--tmpfs", str(path)]
            seals += ["--remount-ro", str(path)]
        elif os.path.exists(path):
            options += ["--ro-bind", os.devnull, str(path)]
    return options + seals


def _is_read_only_already(path: Path, access: dict[Path, Access]) -> bool:
    """By the nearest rule above it, unless that is above a folder which the sandbox replaces."""
    for folder in (path, *path.parents):
        if folder in _REPLACED:
            return False
        if folder != path and folder in access:
            return access[folder] == "read"
    return True
