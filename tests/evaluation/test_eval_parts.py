"""The request, the paired interval and the words and page of `liza eval`."""

import math

import pytest

from liza.evaluation.history import PastCommit, Selection
from liza.evaluation.replay import page, paired, request, scores, wording
from liza.evaluation.replay.attempt import Attempt, Grade, Side, Verdict
from liza.evaluation.replay.store import Store
from liza.git.repo import Repo
from liza.model.config import Config, Route


def pairs(only_bare, only_liza, cases):
    same = cases - only_bare - only_liza
    return [(True, False)] * only_bare + [(False, True)] * only_liza + [(True, True)] * same


@pytest.mark.parametrize(
    ("only_bare", "only_liza", "cases", "is_clear"),
    [(0, 5, 5, False), (0, 6, 6, True), (6, 0, 50, True), (0, 0, 100, False), (2, 8, 20, False), (2, 11, 20, True)],
)
def test_a_difference_is_clear_where_an_exact_sign_test_says_so(only_bare, only_liza, cases, is_clear):
    found = paired.of_shares(pairs(only_bare, only_liza, cases))

    assert found.is_clear == is_clear
    assert found.interval[0] <= found.difference == round((only_liza - only_bare) / cases, 4) <= found.interval[1]


def test_the_interval_holds_the_true_difference_at_least_95_times_in_100():
    cases = 10
    outcomes = [(losses, gains) for losses in range(cases + 1) for gains in range(cases + 1 - losses)]
    intervals = {outcome: paired.of_shares(pairs(*outcome, cases)).interval for outcome in outcomes}
    for loss, gain in [(0.01, 0.01), (0.05, 0.3), (0.3, 0.3), (0.6, 0.1), (0.0, 0.9)]:
        covered = 0
        for (losses, gains), (low, high) in intervals.items():
            ways = math.comb(cases, losses) * math.comb(cases - losses, gains)
            chance = ways * loss**losses * gain**gains * (1 - loss - gain) ** (cases - losses - gains)
            covered += chance * (low <= gain - loss <= high)
        assert 0.95 <= covered < 1


@pytest.mark.parametrize(("cases", "from_the_table"), [(6, 2.571), (10, 2.262), (30, 2.045)])
def test_amounts_have_students_interval(cases, from_the_table):
    amounts = [(1, 3), (5, 9)] * (cases // 2)  # They differ by 2 or by 4.
    margin = from_the_table / math.sqrt(cases - 1)

    assert paired.of_amounts(amounts) == pytest.approx((3 - margin, 3 + margin), abs=0.002)
    assert paired.of_amounts(amounts[:5]) is None


PYTHON = """
LIMIT = 5
class Box:
    def __init__(self, size: int = 1):  # Secret: round up.
        self.size = size
    def grow(self, by, *, exact=False):
        return helper(by)
def helper(n):
    secret = n
    return secret
"""
GO = "package box\ntype Options struct{ Exact bool }\nfunc Grow(by int, o Options) int { return secret(by) }\n"


@pytest.mark.parametrize(
    ("code", "test", "listed"),
    [
        (
            {"box.py": PYTHON},
            {"test_box.py": "assert Box(2).grow(1, exact=True) < LIMIT"},
            [
                "Box.__init__: def __init__(self, size: int = 1)",
                "Box.grow: def grow(self, by, *, exact=False)",
                "LIMIT",
            ],
        ),
        (
            {"box.go": GO},
            {"box_test.go": "package box\nvar n = Grow(1, Options{Exact: true})\n"},
            ["func Grow(by int, o Options) int", "Exact", "box"],
        ),
        (
            {"box.js": "export const grow = (by) => secret(by);\n"},
            {"box.test.js": "grow(1);\n"},
            ["grow: (by) =>"],
        ),
        ({"box.rb": "def grow(by)\n  secret(by)\nend\n"}, {"test/test_box.rb": "grow(1)\n"}, ["grow"]),
    ],
    ids=["python", "go", "javascript", "ruby"],
)
def test_the_request_has_the_interface_that_the_tests_use_and_no_more(project, code, test, listed):
    project.commit(code | test)
    commit, parent = project.git("rev-parse", "HEAD", "HEAD~").split()
    past = PastCommit(commit=commit, parent=parent, message="Let a box grow", code=(*code,), tests=(*test,))

    text = request.text(Repo(project.root), past)

    assert [line.strip() for line in text.splitlines() if line.startswith(" ")] == listed
    assert text.startswith("Let a box grow\n") and "secret" not in text.lower()


def test_only_cases_with_two_scores_are_compared_and_text_stays_text(tmp_path):
    store, markup = Store(Repo(tmp_path), Route("cli"), Config()), "<img src=x>"
    cases = [PastCommit(commit=str(n) * 40, parent="p", message=markup, code=(), tests=()) for n in range(7)]
    for past in cases:
        store.save(Attempt(past.commit, Side.BARE, grade=Grade(Verdict.WRONG, (markup,), (markup,))))
        store.save(Attempt(past.commit, Side.LIZA, grade=Grade(Verdict.SOLVED)))
    store.save(Attempt(cases[0].commit, Side.LIZA, fault=markup))

    found = scores.read(store, Selection(tuple(cases)), Route(markup, markup), answers_hidden=False)

    assert (found.scored, found.counts["claimed_done_but_wrong"].bare, found.counts["solved"].liza) == (6, 6, 6)
    html = page.render(found, markup)
    assert "<img" not in html and html.count("<svg") == 2
    for shown in (html, wording.text(found)):
        assert "Liza solves more cases" in shown and "The bare CLI more often claims" in shown
        assert "No score for 00000000" in shown and "NOTHING IS HIDDEN" in shown
