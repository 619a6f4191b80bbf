"""An agent's `liza`: a relay that hands the command line, with any file it mentions, to the supervisor.

Agents call it all the time, so it runs without `site` and imports nothing that is not built in.
"""

import _socket
import os
import sys

VARIABLE = "LIZA_SOCKET"
MAX_REQUEST = 8 << 20


def pack(fields: list[bytes]) -> bytes:
    return b"".join(b"%d:%s" % (len(field), field) for field in fields)


def unpack(data: bytes) -> list[bytes]:
    fields, at = [], 0
    while at < len(data):
        colon = data.index(b":", at, at + 12)
        size = int(data[at:colon])
        at = colon + 1 + size
        if size < 0 or at > len(data):
            raise ValueError("a field is cut short")
        fields.append(data[colon + 1 : at])
    return fields


def turn_socket() -> str | None:
    """The socket of the turn that this process descends from, even if the variable was dropped on the way."""
    if address := os.environ.get(VARIABLE):
        return address
    if not os.path.exists("/proc/self/stat"):
        return _ask_ancestors()
    marker, pid = f"{VARIABLE}=".encode(), os.getppid()
    while pid:
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                parent = int(stat.read().rpartition(b")")[2].split()[1])
        except OSError:
            break
        for entry in _entries(f"/proc/{pid}/environ") or _entries(f"/proc/{pid}/cmdline"):
            if entry.startswith(marker) and entry != marker:
                return os.fsdecode(entry[len(marker) :])
        pid = parent
    return None


def _entries(path: str) -> list[bytes]:
    """Nothing for the variables of another user's process, or of the keeper as seen from inside Landlock."""
    try:
        with open(path, "rb") as file:
            return file.read().split(b"\0")
    except OSError:
        return []


def _ask_ancestors() -> str | None:
    import psutil

    for ancestor in psutil.Process().parents():
        try:
            if address := ancestor.environ().get(VARIABLE):
                return address
        except psutil.Error:
            continue
    return None


def _named_files(argv: list[str]) -> list[bytes]:
    """Name and content of each file option; one that cannot be read is left for the command to report."""
    fields = []
    for index, word in enumerate(argv):
        option, equals, name = word.partition("=")
        if option == "--output" or (option.startswith("--") and option.endswith("-file")):
            name = name if equals else "".join(argv[index + 1 : index + 2])
            try:
                with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
                    fields += [os.fsencode(name), file.read(MAX_REQUEST // 2 + 1)]
            except OSError:
                continue
    return fields


def _exchange(address: str, request: bytes) -> bytes:
    line = _socket.socket(_socket.AF_UNIX)  # A CLI's own sandbox may refuse even this.
    try:
        line.connect(address)
        line.sendall(request)
        line.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: line.recv(65536), b""))
    finally:
        line.close()


def call(address: str, argv: list[str]) -> int:
    request = pack([b"%d" % len(argv), *map(os.fsencode, argv), *_named_files(argv)])
    try:
        code, out, err = unpack(_exchange(address, request))
    except (OSError, ValueError):
        problem, remedy = b"This process belongs to a turn that cannot be reached.", b"stop working and end your turn."
        envelope = b'{"ok": false, "error": {"code": "stale_caller", "message": "%s", "remedy": "%s", "details": {}}}\n'
        code, out, err = b"1", b"", b"error: %s\n  next: %s\n" % (problem, remedy)
        if "--json" in argv:
            out, err = envelope % (problem, remedy), b""
    sys.stdout.buffer.write(out)
    sys.stderr.buffer.write(err)
    return int(code)


if __name__ == "__main__":
    # The turn's own `liza` passes its socket first, so no variable decides who is calling.
    sys.exit(call(sys.argv[1], sys.argv[2:]))
