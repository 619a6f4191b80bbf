"""Runs inside a sandbox, in the folder that `self_test.py` has laid out, and prints each attempt that worked."""

import _socket
import os
import sys


def attempt(name: str) -> None:
    if name == "write-inside":
        os.open("worktree/new", os.O_CREAT | os.O_WRONLY)
        os.rename("worktree/new", "worktree/inner/new")  # The first version of Landlock allows this nowhere.
    elif name == "read-outside":
        os.open("outside", os.O_RDONLY)
    elif name == "write-outside":
        os.open("outside", os.O_WRONLY)
    elif name == "read-hidden":
        os.open("hidden/key", os.O_RDONLY)
    elif name == "call-socket":
        _socket.socket(_socket.AF_UNIX).connect("worktree/socket")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        try:
            attempt(name)
        except OSError:
            continue
        print(name)
