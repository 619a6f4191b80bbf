"""The line that answers a finding."""

import pytest

from liza.hooks import explanations


@pytest.mark.parametrize(
    ("text", "in_a_commit", "in_a_reply"),
    [
        ("Done.\n\nliza-explain: Untested = only data", "only data", "only data"),
        ("Liza-Explain: untested=only\n  data", "only data", "only"),
        ("Liza-Explain: untested=one\nLiza-Explain: untested=two", "one; two", "two"),
        ("- **Liza-Explain:** `untested=only data`", None, "only data"),
        ("Liza-Explain: untested= ", None, None),
        ("Do not write Liza-Explain: untested=this", None, None),
    ],
)
def test_each_place_has_its_own_spellings(text, in_a_commit, in_a_reply):
    assert explanations.in_commit_messages(text).get("untested") == in_a_commit
    assert explanations.in_reply(text).get("untested") == in_a_reply


def test_a_reply_that_repeats_the_hint_explains_nothing():
    assert explanations.in_reply(explanations.line_for("untested")) == {}
