"""The files and lines that a finding is about."""

import msgspec
import pytest

from liza.model.evidence import Cause, Finding, checks_failed
from liza.model.places import Place, first_in_project, places_mentioned_in


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("./a.py:3:1: E501, and again at a.py:3", [Place("a.py", 3)]),
        ("See `a.py`, or a.py.", [Place("a.py")]),
        ("FAILED a.py::test_sum", [Place("a.py", test="test_sum")]),
        ("/usr/lib/a.py:7 in b.py", []),
    ],
)
def test_a_tools_output_gives_the_places_that_the_project_has(output, expected):
    assert list(first_in_project(places_mentioned_in(output), {"a.py"})) == expected


def test_failed_tests_stand_in_for_the_files_that_their_output_names():
    finding = checks_failed(Cause.TESTS, "", tests=["odd, name.py::test_sum"], places=(Place("a.py"),))

    assert finding.places == (Place("odd, name.py", test="test_sum"),)


def test_a_finding_that_was_stored_without_places_opens():
    stored = b'{"kind": "untested", "strength": "answer", "detail": "a.py"}'

    assert msgspec.json.decode(stored, type=Finding).places == ()
