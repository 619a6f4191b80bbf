"""Turns, stops and prompt bytes of one small scripted goal, on this release and on the first."""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from support import small_goal
from support.project import LIZA, Project

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "935a895"


def first_release():
    folder = ROOT / ".tools" / FIRST_RELEASE
    if not (folder / "bin/liza").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        commit = subprocess.check_output(["git", "rev-parse", FIRST_RELEASE], cwd=ROOT, text=True).strip()
        subprocess.run([folder / "bin/pip", "install", "-q", f"git+{ROOT.as_uri()}@{commit}"], check=True)
    return str(folder / "bin/liza")


def counts(liza):
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, closing(Project(Path(folder))) as project:
        stops = small_goal.play(project, liza)
        prompts = [turn["prompt"].encode() for turn in project.turns()]
    return f"{len(prompts)}, {stops}, {sum(map(len, prompts)) / 1000:.0f} KB"


def turns():
    yield "A small goal with its usual troubles: turns, stops, prompts", "14, 1", counts(LIZA)
    yield f"The same script on {FIRST_RELEASE}", "", counts(first_release())
