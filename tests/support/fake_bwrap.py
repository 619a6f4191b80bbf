"""Apart from `sandboxes.py`, since the bench needs it too and has no pytest."""

import os


def with_bwrap(folder, script, path=None):
    """A PATH on which `bwrap` is this shell script."""
    folder.mkdir(exist_ok=True)
    (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bwrap").chmod(0o755)
    return f"{folder}:{path or os.environ['PATH']}"
