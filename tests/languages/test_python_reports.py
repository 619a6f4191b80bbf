"""The names under which pytest's results are kept."""

import json

from liza.languages.runners.base import Run
from liza.languages.runners.pytest import Pytest


def test_a_name_holds_neither_an_address_nor_a_line_number(tmp_path):
    names = ["a.py::test[<A object at 0x7f46763fd610>]", "a.rst::line:30,column:1", "a.rst::line:4,column:1"]
    (tmp_path / "pytest-1.json").write_text(json.dumps([[name, "passed"] for name in names]))
    run = Run(tmp_path, tmp_path, tmp_path, (), "pytest", None, None, "pytest", {})

    reported = [case.name for case in Pytest(run).report()]

    assert reported == ["a.py::test[<A object>]", "a.rst::example 2", "a.rst::example 1"]
