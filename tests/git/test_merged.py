"""Telling that a branch was merged, in whichever way."""

import pytest

from liza.git.merged import is_merged
from liza.git.repo import Repo

SQUASH = [("merge", "--squash", "work"), ("commit", "-m", "One commit")]
REBASE = [("cherry-pick", "main..work")]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [([("merge", "work")], True), (SQUASH, True), (REBASE, True), ([], False), ([("cherry-pick", "work~1")], False)],
    ids=["merge", "squash", "rebase", "not at all", "in part"],
)
def test_work_counts_as_merged_once_all_of_it_was_and_stays_so_when_it_is_edited(project, steps, expected):
    project.git("switch", "-c", "work")
    project.commit({"a.txt": "a\n"})
    project.commit({"b.txt": "b\n"})
    project.git("switch", "main")
    project.commit({"other.txt": "other\n"})
    for step in steps:
        project.git(*step)
    repo, work = Repo(project.root), project.git("rev-parse", "work")

    assert is_merged(repo, work, into=repo.head()) == expected
    project.commit({"a.txt": "rewritten\n"})
    assert is_merged(repo, work, into=repo.head()) == expected
