"""The tests that a change adds or edits, as against the others in their files."""

import re

from liza.gates.change import Change


def is_edited(change: Change, test: str) -> bool:
    path, _, name = test.partition("::")
    if path not in change.paths:
        return False
    own_names = {*name.split("::"), *re.split(r"::|[\[/]", name)}
    before, after = (
        [(found.checks, found.words) for found in outline if _short_name(found.name) in own_names]
        for outline in change.file(path).outlines
    )
    return not after or before != after


def _short_name(name: str) -> str:
    return name.strip("'\"`")
