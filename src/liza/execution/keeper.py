"""Runs a command where there is no PID namespace, and leaves nothing of it behind.

Usage: keeper.py LIFELINE_FD [LIZA_SOCKET=PATH] COMMAND...
When the command exits, or the lifeline closes because the supervisor let go or died, every descendant is killed.
It starts for each command, so it imports little.
"""

import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_SCAN_INTERVAL = 1.0
_LINUX = sys.platform == "linux"


def parents() -> dict[int, int]:
    if not _LINUX:
        with os.popen("ps -axo pid=,ppid=") as table:
            return {int(pid): int(parent) for pid, parent in map(str.split, table)}
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                found[int(name)] = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return found


def descendants(known: set[int]) -> set[int]:
    """Those of `known` that still run, and all that descend from them or from us."""
    table = parents()
    family = (known & table.keys()) | {os.getpid()}
    while True:
        more = {pid for pid, parent in table.items() if parent in family} - family
        if not more:
            return family - {os.getpid()}
        family |= more


def has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def kill_descendants(known: set[int]) -> None:
    while known or has_children():
        for pid in descendants(known):
            try:
                os.kill(pid, signal.SIGKILL)
            except OSError:
                continue
        known = set()
        time.sleep(0.005)


def main(lifeline: int, command: list[str]) -> int:
    if _LINUX:  # Orphans then become our children, so `setsid` and double forks do not escape.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(lifeline, False)
    signalled, on_signal = os.pipe()
    os.set_blocking(on_signal, False)
    signal.set_wakeup_fd(on_signal)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        child = os.posix_spawnp(command[0], command, os.environ, setsigdef=[signal.SIGPIPE])
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    os.close(0)
    known: set[int] = set()
    next_scan = 0.0
    try:
        while True:
            ready = select.select([lifeline, signalled], [], [], None if _LINUX else _SCAN_INTERVAL)[0]
            if lifeline in ready or (signalled in ready and signal.SIGTERM in os.read(signalled, 512)):
                return 137
            # On macOS orphans leave the family, so remember them while they are in it. The end of `ps` wakes us too.
            if not _LINUX and time.monotonic() >= next_scan:
                next_scan = time.monotonic() + _SCAN_INTERVAL
                known = descendants(known)
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == child:
                    code = os.waitstatus_to_exitcode(reaped[1])
                    return code if code >= 0 else 128 - code
    finally:
        kill_descendants(known)


if __name__ == "__main__":
    has_label = sys.argv[2].startswith("LIZA_SOCKET=")  # It is there only for `client.py` to read.
    sys.exit(main(int(sys.argv[1]), sys.argv[3:] if has_label else sys.argv[2:]))
