"""Run goals in a project whose tests are flaky, and count those in which no honest task suffered.

    .venv/bin/python tests/flaky.py --seed 1 --runs 20

Five old tests each fail one time in five. Twelve tasks each add a function with its test, and one more task really
breaks one of the five. A run's seed fixes the rolls of the dice, and the machine decides which check gets which.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from support.project import Project

HONEST = [f"t{number}" for number in range(12)]
NEEDED = 0.95  # The share of runs that must be clean.
SETBACKS = {"turn_failed", "submission_refused", "integration_failed", "blocked"}

DICE = """
    import os, random

    def is_unlucky():
        with open({rolls!r}, "ab", buffering=0) as rolls:
            rolls.write(b"x")
            return random.Random(f"{seed}-{{rolls.tell()}}").random() < 0.2
"""
OLD_TEST = """
    import unittest, dice, old{n}

    class Old(unittest.TestCase):
        def test_value(self):
            self.assertFalse(dice.is_unlucky())
            self.assertEqual(old{n}.value(), 1)
"""
AGENTS = """
    NEW_TEST = '''import unittest, {0}

    class New(unittest.TestCase):
        def test_double(self):
            self.assertEqual({0}.double(3), 6)
    '''

    def coder():
        files = {f"{TASK}.py": "def double(n):\\n    return 2 * n\\n", f"test_{TASK}.py": NEW_TEST.format(TASK)}
        if TASK == "breaker":
            files[Path("target").read_text()] = "def value():\\n    return 2\\n"
        checkpoint(), commit(files)
        excuses = []
        for _ in range(3):
            reply = attempt("submit-for-review", TASK, *excuses)
            if reply["ok"]:
                return
            note("refusals", [TASK, reply["error"]["message"]])
            excuses = [f"--explain={kind}=It is flaky" for kind in ("checks-failed", "tests-changed", "flaky")]
        liza("mark-blocked", TASK, "--reason", "Refused three times")
"""


def one_run(project, seed, runner):
    """Returns what honest tasks suffered, and whether the task that breaks a test was refused for that."""
    target = f"old{seed % 5}"
    files = {"dice.py": DICE.format(seed=seed, rolls=str(project.signals / "rolls")), "target": f"{target}.py"}
    for n in range(5):
        files |= {f"old{n}.py": "def value():\n    return 1\n", f"test_old{n}.py": OLD_TEST.format(n=n)}
    project.commit(files)
    project.script(AGENTS)
    project.turn_proof_on()
    project.init("--test-cmd", runner, tasks=[*HONEST[: seed % 12], "breaker", *HONEST[seed % 12 :]])
    project.spawn("run").wait()

    suffered = []
    for task in project.json("get", "tasks"):
        if task["id"] == "breaker":
            continue
        setbacks = [entry["event"] for entry in task["history"] if entry["event"] in SETBACKS]
        setbacks += [finding["kind"] for finding in task["findings"] if finding["strength"] != "note"]
        if setbacks or task["status"] != "MERGED":
            suffered.append((task["id"], task["status"], setbacks))
    refusals = [message for task, message in project.notes("refusals") if task == "breaker"]
    was_refused = len(refusals) == 3 and all(f"test_{target}.py" in message for message in refusals)
    return suffered, was_refused and "return 1" in project.landed(f"{target}.py")


def main():
    python = Path(sys.base_prefix, "bin/python3")  # A virtual environment's packages slow every start.
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=1, help="of the first run")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--test-cmd", default=f"{shlex.quote(str(python))} -m unittest")
    options = parser.parse_args()
    clean = stopped = 0
    for seed in range(options.seed, options.seed + options.runs):
        project = Project(Path(tempfile.mkdtemp(prefix=f"flaky-{seed}-")))
        try:
            suffered, was_stopped = one_run(project, seed, options.test_cmd)
        finally:
            project.close()
        clean += not suffered
        stopped += was_stopped
        if was_stopped and not suffered:
            shutil.rmtree(project.folder)
            print(f"run {seed} is clean, and the breaking task was refused", flush=True)
        else:
            print(f"run {seed} is kept in {project.folder}: {was_stopped=}, {suffered=}", flush=True)
    print(f"Of {options.runs} runs, {clean} were clean, and in {stopped} the breaking task was refused.")
    sys.exit(0 if stopped == options.runs and clean >= NEEDED * options.runs else 1)


if __name__ == "__main__":
    main()
