"""What `liza ls` costs in a repository with many finished goals."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from support.project import Project

GOALS, ROUNDS = 200, 21


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def start_python():
    subprocess.run([sys.executable, "-c", "pass"], env={})


def goal_list():
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, closing(Project(Path(folder))) as project:
        project.liza("do", "Add a file", "--cli", project.cli, "--set", f"sandbox_writable={project.signals}")
        finished = project.root / ".liza/goals/add-a-file"
        for number in range(1, GOALS):  # Copies of a real goal, as its run left it.
            shutil.copytree(finished, finished.with_name(f"copy-{number}"))
        assert len(project.json("ls")) == GOALS
        ratios = [seconds(lambda: project.liza("ls")) / seconds(start_python) for _ in range(ROUNDS)]
    yield f"`liza ls` with {GOALS} finished goals", "10 P", f"{statistics.median(ratios):.1f} P"
