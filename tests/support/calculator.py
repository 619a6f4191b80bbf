"""A tiny project whose liza.toml names its tests."""

import json

from support.gates import UNITTEST

CODE = "def add(a, b):\n    return a + b\n"
CASE = "import unittest, calc\n\nclass Case(unittest.TestCase):\n    def test_{}(self):\n        assert {}\n"


def with_tests(project):
    project.commit(
        {
            "calc.py": CODE,
            "tests/test_calc.py": CASE.format("add", "calc.add(1, 2) == 3"),
            "tests/test_old.py": CASE.format("old", "calc.add(0, 0) == 0"),
            "liza.toml": f"test_cmd = {json.dumps(UNITTEST)}\n",
        }
    )
