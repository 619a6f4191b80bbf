"""Files as people save them: in other encodings, and large."""

import random
import tracemalloc
from importlib import import_module

import pytest

from liza.gates import secrets, text_checks
from liza.gates.change import Change
from liza.git.repo import LARGEST_TEXT, Repo
from liza.model.wording import GOAL

SPEC = "# Café rules\r\n\r\nText.\r\n\r\nLimits\r\n------\r\n"


def change_that_adds(project, path, data):
    base = project.git("rev-parse", "HEAD")
    (project.root / path).parent.mkdir(exist_ok=True)
    (project.root / path).write_bytes(data)
    project.commit({})
    return Change(Repo(project.root), base, project.git("rev-parse", "HEAD"))


@pytest.mark.parametrize(
    "data", [SPEC.encode("utf-8-sig"), SPEC.encode("utf-16"), SPEC.replace("é", "e\u0301").encode()]
)
def test_a_heading_is_found_however_the_spec_was_saved(project, data):
    change = change_that_adds(project, "spec.md", data)

    found = text_checks.broken_references(change, ["spec.md#Café rules", "spec.md#limits", "spec.md#Other"])

    assert [finding.detail for finding in found] == ["spec.md has no heading 'Other'."]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_a_spec_in_an_unknown_encoding_is_said_to_be_so(project, encoding):
    change = change_that_adds(project, "spec.md", SPEC.encode(encoding))

    [finding] = text_checks.broken_references(change, ["spec.md#Café rules"])

    assert "is not UTF-8" in finding.detail


@pytest.mark.slow
def test_a_large_binary_is_searched_for_secrets_without_being_held_in_memory(project):
    noise, token = random.Random(1).randbytes, b"\0ghp_" + b"a1" * 18 + b"\0"
    data = b"\0" + noise((1 << 20) - 20) + token + noise(7 << 20)  # The token lies across the first border.
    change = change_that_adds(project, "tests/model.bin", data)
    import_module("detect_secrets.plugins.keyword")  # Loading the detectors is no part of the measure.
    tracemalloc.start()
    try:
        [finding] = secrets.committed(change, (), GOAL)
        before, after = change.versions("tests/model.bin")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert "tests/model.bin" in finding.detail
    assert before != after
    assert peak < len(data)


@pytest.mark.slow
def test_a_large_text_file_is_searched_like_a_binary_and_is_in_no_patch(project):
    data = b"ghp_" + b"a1" * 18 + b"\n" + b"1,2\n" * (LARGEST_TEXT // 4)
    change = change_that_adds(project, "tests/rows.csv", data)

    [finding] = secrets.committed(change, (), GOAL)

    assert "tests/rows.csv" in finding.detail
    assert not change.added and len(change.versions("tests/rows.csv")[1]) < 100
