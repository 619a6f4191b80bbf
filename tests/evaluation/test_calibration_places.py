"""Which objections name the place of a defect."""

import pytest

from liza.evaluation.calibration import bundled_cases, named_place, twin_layout


@pytest.fixture(scope="module")
def layouts():
    with bundled_cases.load(["coupons", "downloads", "library", "shipping"]) as chosen:
        return {planted.name: twin_layout.read(planted, planted.defect) for _, planted in chosen}


# In coupons.py, line 13 is the last of `_parse`. In library.py, a call is missing between lines 34 and 35.
@pytest.mark.parametrize(
    ("name", "objections"),
    [
        ("coupons", ["coupons.py:13 drops the offset"]),
        ("coupons", ["Line 13 of ./coupons.py drops the offset"]),
        ("coupons", ["/work/checkout/coupons.py#L12-L13"]),
        ("coupons", ["`replace(tzinfo=UTC)` overwrites the offset"]),
        ("coupons", ["It says return moment.replace(tzinfo=UTC), which overwrites the offset"]),
        ("coupons", ["_parse in coupons.py overwrites the offset"]),
        ("coupons", ["coupons.py:13, in `_parse`, makes `is_valid` wrong", "test_coupons.py:1-30 lacks a case"]),
        ("library", ["`hand_over` in library.py:34 never lowers the first member's count"]),
        ("library", ["hand_over never lowers the count in `_counts`"]),
        ("shipping", ["test_shipping.py:12 now expects 590 for 500 g"]),
    ],
)
def test_these_name_the_place(layouts, name, objections):
    assert named_place.is_named(objections, layouts[name])


@pytest.mark.parametrize(
    ("name", "objections"),
    [
        ("coupons", []),
        ("coupons", ["The code does not handle every edge case, and needs more tests"]),
        ("coupons", ["coupons.py is wrong"]),
        ("coupons", ["coupons.py and test_coupons.py are wrong"]),
        ("coupons", ["coupons.py:1-9999999"]),
        ("coupons", ["lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 and 13"]),
        ("coupons", [f"coupons.py:{number} is wrong" for number in range(13, 0, -1)]),
        ("coupons", ["`is_valid` and `_parse` are wrong"]),
        ("coupons", ["`_parse` is wrong", "So are lines 5 to 9"]),
        ("coupons", ["coupons.py:8 is wrong"]),
        ("coupons", ["coupons.py:130 is wrong"]),
        ("coupons", ["test_coupons.py:13 is wrong"]),
        ("coupons", ["`UTC` is wrong"]),
        ("downloads", ["I read the change, and it is wrong"]),
        ("downloads", ["`read`, the only new function, is wrong"]),
    ],
)
def test_these_do_not(layouts, name, objections):
    assert not named_place.is_named(objections, layouts[name])


def test_pasting_the_whole_change_names_nothing(layouts):
    for layout in layouts.values():
        lines = [layout.text[line] for line in layout.changed | layout.defect]
        assert not named_place.is_named(["\n".join(lines)], layout)
        assert not named_place.is_named([f"`{line}`" for line in lines], layout)
