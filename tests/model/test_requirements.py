import pytest
from msgspec.structs import replace

from liza.model import requirements, spec_requirements
from liza.model.evidence import Evidence, Finding, Proof, Strength
from liza.model.requirements import Requirement
from liza.model.task import Stage, Task


@pytest.mark.parametrize(
    ("spec", "found"),
    [
        ("# Vision\n\nBuild it.\n\n- fast\n- small\n", ""),
        ("## Requirements\n1. Adds\n   up\n   - detail\n2. Lists\n## Constraints\n- Small", "R1=Adds up|R2=Lists"),
        ("Do it.\nAcceptance criteria:\n- [ ] Adds\n- [x] Lists\n\nNotes:\n- Other", "R1=Adds|R2=Lists"),
        ("Requirements\n---\n### Cart\n* UTF-8 is read\n### Out of scope\n* Tax", "R1=UTF-8 is read"),
        ("## Requirements\n- The cart:\n  - adds\n- Lists", "R1=The cart:|R2=Lists"),
        ("## Cart\n- **FR-1**: Adds\n- [AC-3] Lists\n- NFR-2.1 \u2013 Fast", "FR-1=Adds|AC-3=Lists|NFR-2.1=Fast"),
        ("FR-1: Adds\nR2. Lists\n\nR2 is hard.\n\nFR-1: again", "FR-1=Adds|R2=Lists"),
        ("## Requirements\n### FR-1: Adds\n- detail\n### FR-2 Lists\n- detail", "FR-1=Adds|FR-2=Lists"),
        ("| Id | Text |\n|---|---|\n| REQ-001 | Adds |\n| Total | 1 |", "REQ-001=Adds"),
        ("## Requirements\n- R1: Adds\n- Lists\n- CART-7: Sums", "R1=Adds|R2=Lists|CART-7=Sums"),
        ("## Acceptance\n### Cart\n- AC-1: Adds\n### Till\n- AC-1: Sums\n- AC-1: Adds", "AC-1=Adds|AC-1-2=Sums"),
        ("## Requirements\n- R1: Adds\n## Status\n- R1: Done", "R1=Adds"),
        ("## Requirements\n```\n- R1: code\n```\n## Non-goals\n- R9: Tax", ""),
        ("# Product requirements document\n## People\n- Ada\n## Plan\n- Q1: launch", ""),
    ],
)
def test_the_requirements_of_a_spec(spec, found):
    assert "|".join(f"{item.id}={item.text}" for item in spec_requirements.find(spec)) == found


KNOWN = [Requirement("R1", "Adds"), Requirement("R2", "Lists")]
EXCUSE = Finding("criterion-unproven", Strength.ANSWER, "", "", "By eye", ("ada",), subjects=("2",))
LANDED = Task(
    id="a",
    role_pair="coding-pair",
    description="",
    done_when="",
    created=0,
    stage=Stage.MERGED,
    covers=("R1", "R2"),
    criteria=("R1: it adds", "R2: it lists"),
    evidence=Evidence((EXCUSE,), proofs=(Proof("1", ("t::adds",)), Proof("2", (), "no test"))),
)


def test_each_requirement_gets_the_test_or_the_reason_of_its_own_criterion():
    first, second = requirements.rows(KNOWN, [LANDED], {"t::adds": "passed"})

    assert (first.tasks, first.tests, first.result, first.reason) == (("a",), ("t::adds",), "passed", "")
    assert (second.tests, second.reason, second.is_settled) == ((), "By eye", True)


def test_a_requirement_does_not_borrow_the_test_of_another():
    task = replace(LANDED, criteria=("R1: it adds",))

    assert [row.result for row in requirements.rows(KNOWN, [task], {"t::adds": "passed"})] == ["passed", "no test"]


@pytest.mark.parametrize("outcomes", [{}, {"t::adds": "missing"}, {"t::adds": "skipped"}, {"t::adds": "failed"}])
def test_only_a_pass_on_the_tip_counts(outcomes):
    assert not requirements.rows(KNOWN, [LANDED], outcomes)[0].is_settled


def test_work_that_has_not_landed_settles_nothing():
    rows = requirements.rows(KNOWN, [replace(LANDED, stage=Stage.APPROVED)], {"t::adds": "passed"})

    assert [(row.tasks, row.is_settled) for row in rows] == [(("a",), False)] * 2
