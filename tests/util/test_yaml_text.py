"""Liza writes YAML itself, and any YAML library must read back the same."""

from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from liza.util import yaml_text

LOOKS_LIKE_YAML = st.sampled_from(["no", "Null", "~", "1e3", "0x1f", "a: b", "a #b", "- a", "2026-01-01", "<<", "a, b"])
TEXTS = st.text() | LOOKS_LIKE_YAML
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=10)


@settings(deadline=None, database=None)
@given(VALUES)
def test_what_is_written_reads_back_the_same(value):
    assert YAML(typ="safe", pure=True).load(yaml_text.dump({"key": value})) == {"key": value}
