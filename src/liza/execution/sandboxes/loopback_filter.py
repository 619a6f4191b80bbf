"""Runs a command that can reach only loopback, on a Linux that gives us no network namespace.

Usage: loopback_filter.py COMMAND... Landlock tells ports apart, but not addresses. So seccomp has the kernel ask this
process before each call that names a destination (see seccomp_unotify(2)). It stops a test that uses the network, not
a program that is written to get round it.
"""

import ctypes
import errno
import fcntl
import ipaddress
import os
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress

# The kernel's name for the architecture, and its numbers for seccomp, connect, sendto, sendmsg and sendmmsg.
_MACHINES = {"x86_64": (0xC000003E, 317, 42, 44, 46, 307), "aarch64": (0xC00000B7, 277, 203, 206, 211, 269)}
_ARCHITECTURE, _SECCOMP, _CONNECT, _SENDTO, _SENDMSG, _SENDMMSG = _MACHINES[os.uname().machine]
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_SET_MODE_FILTER, _NEW_LISTENER, _CONTINUE = 1, 8, 1
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _ASK = 0x7FFF0000, 0x7FC00000
_REQUEST = struct.Struct("QIIiIQ6Q")  # struct seccomp_notif
_MESSAGE_SIZE = 64  # struct mmsghdr
_libc = ctypes.CDLL(None, use_errno=True)


def _install_filter() -> int:
    """Returns the descriptor on which the kernel asks."""
    steps = [  # A jump says how many steps to skip if equal, and if not.
        (_LOAD, 0, 0, 4),  # The architecture.
        (_JUMP_IF_EQUAL, 0, 8, _ARCHITECTURE),
        (_LOAD, 0, 0, 0),  # The call.
        (_JUMP_IF_EQUAL, 5, 0, _CONNECT),
        (_JUMP_IF_EQUAL, 4, 0, _SENDMSG),
        (_JUMP_IF_EQUAL, 3, 0, _SENDMMSG),
        (_JUMP_IF_EQUAL, 0, 3, _SENDTO),
        (_LOAD, 0, 0, 56),  # The length of its address. A plain `send` has none, and need not wait for us.
        (_JUMP_IF_EQUAL, 1, 0, 0),
        (_RETURN, 0, 0, _ASK),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    listener: int = _libc.syscall(_SECCOMP, _SET_MODE_FILTER, _NEW_LISTENER, program)
    if listener < 0:
        sys.exit(f"seccomp: {os.strerror(ctypes.get_errno())}")
    return listener


def is_local(address: bytes) -> bool:
    """Of a `struct sockaddr`. Other families than the internet's stay on this machine."""
    family = int.from_bytes(address[:2], sys.byteorder)
    host: ipaddress.IPv4Address | ipaddress.IPv6Address
    if family == socket.AF_INET:
        host = ipaddress.IPv4Address(address[4:8])
    elif family == socket.AF_INET6:
        host = ipaddress.IPv6Address(address[8:24])
        host = host.ipv4_mapped or host
    else:
        return True
    return host.is_loopback or host.is_unspecified


def _destinations(pid: int, call: int, arguments: list[int]) -> list[bytes]:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as file:
        memory = file.fileno()
        if call == _CONNECT:
            pointers = [arguments[1]]
        elif call == _SENDTO:
            pointers = [arguments[4]]
        else:  # A message begins with the pointer to its address.
            count = min(arguments[2], 1024) if call == _SENDMMSG else 1
            starts = [os.pread(memory, 8, arguments[1] + index * _MESSAGE_SIZE) for index in range(count)]
            pointers = [int.from_bytes(start, sys.byteorder) for start in starts]
        return [os.pread(memory, 24, pointer) for pointer in pointers if pointer]


def _answer_forever(listener: int) -> None:
    while True:
        with suppress(OSError):  # The caller was killed meanwhile.
            request = bytearray(_REQUEST.size)
            fcntl.ioctl(listener, _RECEIVE, request)
            number, pid, _, call, _, _, *arguments = _REQUEST.unpack(request)
            try:
                allowed = all(map(is_local, _destinations(pid, call, arguments)))
            except (OSError, OverflowError, ValueError):
                allowed = False
            error, flags = (0, _CONTINUE) if allowed else (-errno.ENETUNREACH, 0)
            fcntl.ioctl(listener, _SEND, struct.pack("QqiI", number, 0, error, flags))


def main(command: list[str]) -> int:
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Ubuntu lets a process read only its descendants' memory.
    listener = _install_filter()  # It holds for this process too, which makes none of those calls.
    threading.Thread(target=_answer_forever, args=(listener,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The command gets its own, and may need us while it ends.
    child = os.posix_spawnp(command[0], command, os.environ)
    while True:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
