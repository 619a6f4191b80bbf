import pytest

from liza.languages.project import Project

FILES = ["go.mod", "api/go.mod", "api/cargo.mod", "api/a_test.go", "a.go", "v1.go/README", "go", "web/a.js", "b.mjs"]


@pytest.mark.parametrize(
    ("ends", "found"),
    [
        ([".go"], {"api/a_test.go", "a.go"}),
        (["_test.go"], {"api/a_test.go"}),
        ([".js", ".mjs"], {"web/a.js", "b.mjs"}),
        ([".rb"], set()),
    ],
)
def test_files_are_found_by_their_ends(ends, found):
    assert set(Project(FILES, str).ending_in(*ends)) == found


def test_a_name_is_the_whole_of_a_files_name():
    assert Project(FILES, str).named("go.mod") == ["go.mod", "api/go.mod"]
