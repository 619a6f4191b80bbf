"""Landlock, for a Linux on which bubblewrap cannot run. It needs no privilege, and has no namespaces."""

import os
import sys
from pathlib import Path

from liza.execution.sandboxes import nono
from liza.execution.sandboxes.base import Access, Policy, Sandbox

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")
_LOOPBACK_FILTER = str(Path(__file__).with_name("loopback_filter.py"))


class Landlock(Sandbox):
    name = "Landlock"
    platform = "linux"
    protects_inside_writable = False

    def prefix(self, policy: Policy) -> list[str]:
        tmp = Path("/tmp").resolve()
        access = {path: kind for path, kind in policy.access.items() if path not in policy.expendable}
        general: dict[Path, Access] = {Path("/"): "read"}
        general |= {Path(os.path.realpath(f"/dev/{name}")): "write" for name in _DEVICES}
        tmp_has_closed_paths = any(kind != "write" and path.is_relative_to(tmp) for path, kind in access.items())
        if tmp_has_closed_paths:  # The right to make files in /tmp would reach into those too.
            general[tmp] = "none"
            general |= dict.fromkeys(policy.needed_in_tmp, "read")
        else:
            general[tmp] = "write"
        options = [word for path, kind in (general | access).items() for word in (f"--{kind}", str(path))]
        confine = nono.prefix(options, policy.variables | {"TMPDIR": str(policy.temporary or tmp)})
        if policy.network:
            return confine
        return [sys.executable, "-IS", _LOOPBACK_FILTER, *confine]

    def remedy(self, error: str) -> str:
        if error == nono.NOT_INSTALLED:
            return "install Liza again."
        return "use Linux 5.19 or later, with landlock among the kernel's security modules (/sys/kernel/security/lsm)."
