"""Showing what agents and users wrote."""

import pytest

from liza.util import text


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("\x1b[31mred\x1b[0m and\x07 loud", "red and loud"),
        ("two\r\n  lines", "two lines"),
        ("twelve chars", "twelve chars"),
        ("thirteen char", "thirteen ch…"),
    ],
)
def test_one_line_has_nothing_that_a_terminal_obeys(written, shown):
    assert text.one_line(written, 12) == shown


def test_text_cannot_close_its_own_fence():
    assert text.fenced("a\n```\nb") == "````text\na\n```\nb\n````"


@pytest.mark.parametrize(("count", "shown"), [(0, "0 tasks"), (1, "1 task"), (1200, "1,200 tasks")])
def test_a_count_with_its_noun(count, shown):
    assert text.plural(count, "task") == shown


@pytest.mark.parametrize(("items", "shown"), [("ab", ["a", "b"]), ("abcd", ["a", "b", "and 2 more"])])
def test_a_long_list_ends_with_a_count_of_the_rest(items, shown):
    assert text.shortened_list(items, 2) == shown
