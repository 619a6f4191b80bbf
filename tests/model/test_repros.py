import pytest
from msgspec.structs import replace

from liza.model import review
from liza.model.evidence import Evidence
from liza.model.repro import Attempt, Ending, Repro
from liza.model.review import Answer, ObjectionStatus, Ruling, Verdict
from liza.util.refusal import Refusal

PASSED, FAILED, CANNOT_RUN = (Attempt("abc", ending, "ended") for ending in Ending)
REJECTION = Verdict(False, "It is wrong", repros={1: Repro("probe")})
ANOTHER = Verdict(False, "So is this")


def raised(ledger=()):
    return review.reject(ledger, review.confirmed(REJECTION, Evidence(attempts={1: FAILED})), "ada")


@pytest.mark.parametrize("attempts", [{}, {1: PASSED}, {1: CANNOT_RUN}])
def test_a_repro_must_have_been_seen_to_fail(attempts):
    with pytest.raises(Refusal, match="not recorded"):
        review.confirmed(REJECTION, Evidence(attempts=attempts))


def test_a_verdict_counts_its_own_objections_from_one():
    assert list(review.repros_to_run(raised(review.reject((), ANOTHER, "ada")))) == [2]


def test_an_objection_opens_again_when_its_fix_is_undone():
    fixed = review.with_attempts(review.respond(raised(), {}), {1: PASSED})
    closed = review.reject(fixed, ANOTHER, "ada")
    assert closed[0].status is ObjectionStatus.CLOSED and list(review.repros_to_run(closed)) == [1]

    assert review.with_attempts(closed, {1: FAILED})[0].status is ObjectionStatus.OPEN


@pytest.mark.parametrize(("answer", "runs_again"), [(Answer.ACCEPT, False), (Answer.REFUTE, True)])
def test_a_conceded_repro_is_not_run_again(answer, runs_again):
    contested = review.with_attempts(review.respond(raised(), {1: "It would be slow"}), {1: FAILED})

    ruled = review.reject(contested, replace(ANOTHER, rulings={1: Ruling(answer, "Because")}), "ada")

    assert bool(review.repros_to_run(ruled)) == runs_again
