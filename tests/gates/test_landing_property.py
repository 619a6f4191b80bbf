"""Over generated histories, the merge check agrees with a fresh run of the test command on each tree."""

import os
import random
import re
import subprocess
import sys

import pytest

from support.gates import Gates, kinds

SEEDS = range(int(os.environ.get("SEEDS", "3")))
STEPS = 6
SUITE = f"{sys.executable} -m unittest discover -s tests"
LINT = "! grep -q TODO *.py"
CASE = "import os, pathlib, random, unittest\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        {}\n"
READS_DOCUMENTS = "assert not any('BAD' in path.read_text() for path in pathlib.Path().glob('docs/*'))"


def of_module(name):
    return CASE.format(f"import {name}; assert {name}.VALUE == 1")


def flaky(project, seed):
    """It fails one time in five, in an order that the seed decides, and never for the oracle."""
    count = str(project.signals / "count")
    return CASE.format(
        f"open({count!r}, 'a').write('x');"
        f" assert 'ORACLE' in os.environ or random.Random(f'{seed} {{os.path.getsize({count!r})}}').random() > 0.2"
    )


def first_files(project, chance, seed):
    files = {"docs/a.md": "", "tests/test_docs.py": CASE.format(READS_DOCUMENTS), ".gitignore": "__pycache__\n"}
    for name in "abc":
        files |= {f"{name}.py": f"VALUE = {chance.choice([1, 1, 0])}\n", f"tests/test_{name}.py": of_module(name)}
    return files | {"tests/test_flaky.py": flaky(project, seed)}


def some_change(chance, files, number):
    name = chance.choice("abc")
    test = next(path for path, text in files.items() if text == of_module(name))
    return chance.choice(
        [
            {f"{name}.py": f"VALUE = 1  # {number}\n"},
            {f"{name}.py": f"VALUE = 0  # {number}\n"},
            {f"{name}.py": ("", "# TODO\n")},
            {"docs/a.md": chance.choice(["BAD", f"Fine {number}"])},
            {f"docs/new{number}.md": chance.choice(["BAD", "Fine"])},
            {test: None, f"tests/test_renamed{number}.py": files[test]},
        ]
    )


def true_failures(project):
    """Of the checkout as it stands, without Liza."""
    env = project.env | {"ORACLE": "1", "PYTHONDONTWRITEBYTECODE": "1"}

    def run(command):
        return subprocess.run(command, shell=True, cwd=project.root, env=env, capture_output=True, text=True)

    failures = set(re.findall(r"^(?:FAIL|ERROR): (.*)", run(SUITE).stderr, re.MULTILINE))
    return failures | ({"lint"} if run(LINT).returncode else set())


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_the_merge_check_passes_exactly_the_trees_with_no_new_failure(project, seed):
    chance = random.Random(seed)
    gates = Gates(project, first_files(project, chance, seed), f"{SUITE} && {LINT}", sandbox="off")
    known = true_failures(project)

    for step in range(STEPS):
        before = dict(gates.files)
        changed = []
        for task in range(chance.choice([1, 1, 2])):  # A batch.
            change = some_change(chance, gates.files, f"{step}{task}")
            tip = gates.commit(change)
            changed += change
        writes_code = not all(path.endswith(".md") for path in changed)

        passed = not kinds(gates.check("merge", writes_code=writes_code, accepted_losses=tuple(changed)))

        failures = true_failures(project)
        assert passed == (failures <= known), (step, changed, failures, known)
        if passed:
            gates.base, known = tip, failures
        else:
            project.git("reset", "-q", "--hard", gates.base)
            gates.files = before
