"""What `liza check` costs beyond the commands that it runs, on a repository of 10,000 files."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from support.gates import UNITTEST
from support.project import Project

FILES, ROUNDS = 10_000, 5


def own_seconds(project):
    began = time.perf_counter()
    result = project.json("check", "--test-cmd", UNITTEST, "--set", "sandbox=required")
    whole = time.perf_counter() - began
    return whole - sum(run["duration"] for run in result["checks"] if not run["cached"])


def add_function(project, number):
    project.write(
        {
            f"part{number}.py": f"def double(x):\n    return 2 * x + {number}\n",
            f"tests/test_part{number}.py": f"import unittest, part{number}\n\nclass Case(unittest.TestCase):\n"
            f"    def test_double(self):\n        assert part{number}.double(4) == {8 + number}\n",
        }
    )


def check():
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, closing(Project(Path(folder))) as project:
        add_function(project, ROUNDS + 1)
        project.commit({f"data/{number // 100}/{number}.txt": f"{number}\n" for number in range(FILES)})
        add_function(project, 0)
        first = own_seconds(project)
        changed, repeated = [], []
        for number in range(1, ROUNDS + 1):
            add_function(project, number)
            changed.append(own_seconds(project))
            repeated.append(own_seconds(project))
    yield "`liza check` on 10,000 files: the first, with its checkout and the base's tests", "", f"{first:.2f} s"
    yield "After an edit, beyond its commands", "1 s", f"{statistics.median(changed):.2f} s"
    yield "Repeated on an unchanged tree, in all", "1 s", f"{statistics.median(repeated):.2f} s"
