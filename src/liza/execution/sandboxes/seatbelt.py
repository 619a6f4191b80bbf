"""Seatbelt, for macOS. No Mac has run this, so only the self-test stands between a mistake here and its user."""

import os
from pathlib import Path

from liza.execution.sandboxes import nono
from liza.execution.sandboxes.base import Access, Policy, Sandbox

_ANY_PORT = "0"
_USER_CACHE_FOLDER = 65538  # _CS_DARWIN_USER_CACHE_DIR, where compilers keep their caches.
_USER_TEMPORARY_FOLDER = 65537  # _CS_DARWIN_USER_TEMP_DIR, which system tools use whatever TMPDIR says.
_ALWAYS = (
    '(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))',
    "(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm)",  # For multiprocessing, and for databases.
    "(allow user-preference-read)",
)
_LOCAL_SOCKETS = (
    "(allow system-socket (socket-domain AF_UNIX))",
    '(allow network-bind network-inbound network-outbound (subpath "/"))',
)


class Seatbelt(Sandbox):
    name = "Seatbelt"
    platform = "darwin"

    def prefix(self, policy: Policy) -> list[str]:
        options = ["--read", "/"]
        writable = _system_folders()
        rules = list(_ALWAYS)
        if policy.is_turn:  # Claude Code keeps its login there. Only naming this file makes nono open the service.
            keychains = Path.home() / "Library/Keychains"
            options += ["--write", str(keychains / "login.keychain-db")]
            writable.append(keychains)
        if not policy.network:
            options += ["--localhost-port", _ANY_PORT]
            rules += _LOCAL_SOCKETS
        general: dict[Path, Access] = {path.resolve(): "write" for path in writable}
        for path, access in sorted((general | policy.access).items()):  # The last rule that matches holds.
            rules += _rules(path, access)
        options += [word for rule in rules for word in ("--seatbelt", rule)]
        return nono.prefix(options, policy.variables | {"TMPDIR": str(policy.temporary or "/tmp")})

    def remedy(self, error: str) -> str:
        if error == nono.NOT_INSTALLED:
            return "install Liza again."
        return "start Liza outside any other sandbox, since Seatbelt does not nest. Otherwise report this message."


def _system_folders() -> list[Path]:
    folders = [Path("/tmp"), Path.home() / "Library/Caches"]
    for key in (_USER_CACHE_FOLDER, _USER_TEMPORARY_FOLDER):
        try:
            name = os.confstr(key)
        except (OSError, ValueError):
            continue
        if name:
            folders.append(Path(name))
    return folders


def _rules(path: Path, access: Access) -> list[str]:
    quoted = str(path).replace("\\", "\\\\").replace('"', '\\"')
    where = f'(subpath "{quoted}")'
    if access == "write":
        return [f"(allow file-read* file-write* {where})"]
    if access == "read":
        return [f"(allow file-read* {where})", f"(deny file-write* {where})"]
    return [f"(deny file-read* file-write* network-outbound {where})"]
