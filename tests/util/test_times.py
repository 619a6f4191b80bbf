"""Lengths of time, as people type and read them."""

import pytest

from liza.util import times


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("90", 90),
        (" 1H 30m ", 5400),
        ("1.5 hours", 5400),
        ("2d3secs", 172_803),
        ("", None),
        ("-5", None),
        ("1h30", None),
        ("5ms", None),
        ("²", None),
    ],
)
def test_reading_a_span(typed, seconds):
    assert times.parse_span(typed) == seconds


@pytest.mark.parametrize(("seconds", "shown"), [(-3, "0s"), (59.9, "59s"), (3605, "1h 0m"), (93_784, "1d 2h")])
def test_a_span_is_shown_in_its_two_largest_units(seconds, shown):
    assert times.span(seconds) == shown
