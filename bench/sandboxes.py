"""What the second sandbox costs."""

import statistics
import tempfile
import time
from pathlib import Path

from support.fake_bwrap import with_bwrap
from support.project import Project

AGENT = str(Path(__file__).with_name("agent.sh"))
TASKS = 6


def _seconds_per_turn(setting):
    """Of a whole run with one seat, so that a turn also bears the confined git commands and checks around it."""
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        project = Project(Path(folder))
        project.env["PATH"] = with_bwrap(project.folder / "denied", "exit 1", project.env["PATH"])
        project.cli = f"exec:{AGENT} 0"
        tasks = [{"id": f"c{number}", "depends": [f"c{number - 1}"] * bool(number)} for number in range(TASKS)]
        project.init("--test-cmd", "true", "--sandbox", setting, tasks=tasks)
        began = time.perf_counter()
        said = project.run().stdout
        seconds = time.perf_counter() - began
        assert ("on (Landlock)" in said) == (setting == "required"), said
        return seconds / (2 * TASKS + 2)  # A doer and a reviewer for each task, and for the integration scan.


def landlock():
    added = statistics.median(_seconds_per_turn("required") - _seconds_per_turn("off") for _ in range(3))
    yield "What Landlock adds to a turn, against no sandbox", "0.3 s", f"{added:.2f} s"
