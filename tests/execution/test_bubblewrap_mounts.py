"""Bubblewrap gets a mount only where it changes what a command may do."""

from pathlib import Path

import pytest

from liza.execution.sandboxes import bubblewrap


@pytest.mark.parametrize(
    ("path", "rules_above", "is_mounted"),
    [
        ("/home/me/project", {}, False),
        ("/home/me/project/.git", {"/home/me": "write", "/home/me/project": "read"}, False),
        ("/home/me/.cache/project", {"/home/me": "read", "/home/me/.cache": "write"}, True),
        ("/run/user/1000/node", {"/run/user/1000": "none"}, True),
        ("/tmp/project", {}, True),
        ("/tmp/project", {"/": "read"}, True),
        ("/tmp/project/.git", {"/tmp/project": "read"}, False),
        ("/dev/shm/project", {}, True),
    ],
)
def test_a_path_to_read_is_mounted_unless_it_is_read_only_already(path, rules_above, is_mounted):
    access = {Path(above): kind for above, kind in rules_above.items()} | {Path(path): "read"}

    assert (f"--ro-bind-try {path} {path}" in " ".join(bubblewrap.mounts(access))) == is_mounted
