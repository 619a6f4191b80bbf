"""The stored patterns of the secret scanner."""

from liza.gates import secret_patterns


def test_stored_patterns_equal_the_librarys_and_stale_or_damaged_ones_are_replaced(tmp_path):
    load = secret_patterns.load.__wrapped__
    stored = tmp_path / ".liza/evidence/secret-patterns.json"
    stored.parent.mkdir(parents=True)

    from_library = load(tmp_path)
    written_at = stored.stat().st_mtime_ns
    assert from_library.shapes and load(tmp_path) == from_library and stored.stat().st_mtime_ns == written_at

    for text in ('{"installed_at": [1, 2], "shapes": [], "key_headers": []}', "{"):
        stored.write_text(text)
        assert load(tmp_path) == from_library
