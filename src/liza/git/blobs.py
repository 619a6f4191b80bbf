"""Reading many files of a repository with few processes."""

import os
from collections.abc import Collection

from liza.git.command import Git


def sizes(git: Git, names: Collection[str]) -> dict[str, int]:
    """The size of each that is a file. A name is an object's id, or `COMMIT:PATH`."""
    askable = [name for name in names if "\n" not in name and "\r" not in name]
    if not askable:
        return {}
    answers = git("cat-file", "--batch-check=%(objecttype) %(objectsize)", stdin="\n".join(askable) + "\n")
    found = {}
    for name, answer in zip(askable, answers.split("\n"), strict=True):
        kind, _, size = answer.partition(" ")
        if kind == "blob":
            found[name] = int(size)
    return found


def texts(git: Git, names: Collection[str]) -> dict[str, str]:
    """The text of each. All must be files, as `sizes` tells."""
    if not names:
        return {}
    # Sizes count bytes, so they cannot cut decoded text apart.
    boundary = os.urandom(16).hex()
    output = git.run("cat-file", f"--batch={boundary}", stdin="\n".join(names) + "\n").stdout
    contents = output.split(f"{boundary}\n")[1:]
    return {name: content.removesuffix("\n") for name, content in zip(names, contents, strict=True)}
