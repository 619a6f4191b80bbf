"""The stored patterns of the secret scanner."""

from liza.gates import secret_patterns


def test_stored_patterns_equal_the_librarys_and_stale_or_damaged_ones_are_replaced(tmp_path):
    load = secret_patterns.load.__wrapped__
    stored = tmp_path / "patterns.json"

    from_library = load(stored)
    written_at = stored.stat().st_mtime_ns
    assert from_library.shapes and load(stored) == from_library and stored.stat().st_mtime_ns == written_at

    for text in ('{"installed_at": [1, 2], "shapes": [], "key_headers": []}', "{"):
        stored.write_text(text)
        assert load(stored) == from_library


def test_patterns_that_cannot_be_stored_come_from_the_library(tmp_path):
    load = secret_patterns.load.__wrapped__
    (tmp_path / "folder").symlink_to(tmp_path / "nowhere")

    assert load(tmp_path / "folder/patterns.json") == load(tmp_path / "patterns.json")
