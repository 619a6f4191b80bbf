"""The bundled changes for calibration. A model wrote them, and each planted defect is proved by its hidden test.

Each file gives two changes that differ only in the defect, so neither style nor subject betrays the answer.
"""

import re
import shlex
import sys
import tomllib

import msgspec
from msgspec import Struct

from liza import assets
from liza.util.record import Record

TEST_COMMAND = f"{shlex.quote(sys.executable)} -B -m unittest"  # The cases are Liza's own small Python projects.
FOLDER = assets.path("calibration")


class _Source(Struct, forbid_unknown_fields=True):
    task: str
    done_when: str
    code: str  # As a diff of the whole file. An empty line belongs to the next line that has a sign.
    tests: str
    sound: str  # Planting the defect replaces this text with `planted`.
    planted: str
    defect: str
    hidden_test: str


class Case(Record, frozen=True):
    name: str
    task: str
    done_when: str
    before: dict[str, str]
    after: dict[str, str]
    defect: str | None  # None for a sound change.
    hidden_test: str


def bundled() -> list[Case]:
    cases = []
    for path in sorted(FOLDER.glob("*.toml")):
        source = msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), _Source)
        module = f"{path.stem}.py"
        diffs = {module: source.code, f"test_{module}": source.tests}
        before, sound = ({name: _side(diff, sign) for name, diff in diffs.items()} for sign in "-+")
        planted = sound | {module: sound[module].replace(source.sound, source.planted)}
        for after, defect in ((sound, None), (planted, source.defect)):
            cases.append(Case(path.stem, source.task, source.done_when, before, after, defect, source.hidden_test))
    return cases


def _side(diff: str, sign: str) -> str:
    lines = re.findall(r"(\n*)([ +-])(.*\n)", diff)
    return "".join(blanks + text for blanks, mark, text in lines if mark in (" ", sign))
