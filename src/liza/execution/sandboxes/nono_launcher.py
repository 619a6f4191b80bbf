"""Confines itself with nono-py, and then becomes the command. It starts for each one, so it imports little.

Usage: nono_launcher.py EXTENSION [OPTION VALUE]... -- COMMAND...

--read PATH, --write PATH, --none PATH   Access to a real path. The nearest rule holds, and without one it is none.
--seatbelt RULE                          A rule in Seatbelt's own language.
--localhost-port PORT                    Cut off all other network.
--set NAME=VALUE, --unset NAME           The command's variables.
"""

import os
import signal
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

_ATTEMPTS = 5  # An entry that was listed, such as a lock file of git's, may be gone when its rule is applied.
_WEAKEST_FIRST = ("none", "read", "write")


def grants(rules: dict[str, str], path: str = "/", inherited: str = "none") -> list[tuple[str, str]]:
    """The same access as a list of what is allowed, since Landlock cannot take a right away further down.

    A folder gets no more than the weakest rule under it, and its other entries are then allowed one by one.
    """
    access = rules.get(path, inherited)
    start = path.rstrip("/") + "/"
    under = {other: kind for other, kind in rules.items() if other.startswith(start) and other != path}
    weakest = min([access, *under.values()], key=_WEAKEST_FIRST.index)
    found = [] if weakest == "none" else [(path, weakest)]
    names = {other.removeprefix(start).partition("/")[0] for other in under}
    if weakest != access:
        names |= _entries(path)
    for name in sorted(names):
        found += grants(under, start + name, access)
    return found


def _entries(folder: str) -> set[str]:
    """Without links: allowing one would allow its target, which may be hidden."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name for entry in entries if not entry.is_symlink()}
    except OSError:
        return set()


def confine(extension: str, options: list[tuple[str, str]]) -> None:
    loader = ExtensionFileLoader("_nono_py", extension)
    nono = loader.create_module(ModuleSpec("_nono_py", loader, origin=extension))
    loader.exec_module(nono)
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            nono.apply(_capabilities(nono, options))
            return
        except (OSError, RuntimeError):
            if not attempts_left:
                raise


def _capabilities(nono: ModuleType, options: list[tuple[str, str]]) -> object:
    capabilities = nono.CapabilitySet()
    modes = {"read": nono.AccessMode.READ, "write": nono.AccessMode.READ_WRITE}
    rules = {path: option for option, path in options if option in _WEAKEST_FIRST}
    for path, access in grants(rules):
        allow = capabilities.allow_path if os.path.isdir(path) else capabilities.allow_file
        try:
            allow(path, modes[access])
        except (OSError, RuntimeError, ValueError):
            continue  # It is gone, or is not ours to read.
    for option, value in options:
        if option == "seatbelt":
            capabilities.platform_rule(value)
        elif option == "localhost-port":
            capabilities.block_network()
            capabilities.allow_localhost_port(int(value))
    return capabilities


def main(extension: str, *words: str) -> int:
    end = words.index("--")
    names = [word.removeprefix("--") for word in words[:end:2]]
    options = list(zip(names, words[1:end:2], strict=True))
    command = words[end + 1 :]
    try:
        confine(extension, options)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        print(f"nono: {error}", file=sys.stderr)
        return 126
    for option, value in options:
        if option == "set":
            name, _, text = value.partition("=")
            os.environ[name] = text
        elif option == "unset":
            os.environ.pop(value, None)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
