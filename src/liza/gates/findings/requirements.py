"""`requirement-unowned` and `requirement-unproven`: what a plan leaves out, and what the result has no test for."""

from collections.abc import Mapping, Sequence

from liza.model.evidence import Finding, Proof, Strength
from liza.model.requirements import PASSED, Row
from liza.util.text import one_line


def unowned(rows: Sequence[Row]) -> Finding | None:
    if not rows:
        return None
    lines = [f"{row.id}: {one_line(row.text)}" for row in rows]
    detail = "\n".join(["No entry of the output covers these requirements:", *lines])
    remedy = f'set the output again, with "covers": ["{rows[0].id}"] in the entry that meets it.'
    return Finding("requirement-unowned", Strength.ANSWER, detail, remedy, subjects=tuple(row.id for row in rows))


def unproven(rows: Sequence[Row], proofs: Sequence[Proof], outcomes: Mapping[str, str]) -> Finding | None:
    """`proofs` are of the tests that were named just now, which replace those in the rows."""
    named_now = {proof.subject: proof for proof in proofs}
    problems = {}
    for row in rows:
        problem = named_now[row.id].problem if row.id in named_now else _problem(row, outcomes)
        if problem:
            problems[row.id] = f"{row.id} ({one_line(row.text)}): {problem}"
    if not problems:
        return None
    detail = "\n".join(["These requirements have no passing test:", *problems.values()])
    remedy = (
        f"name the test that shows each with --proves '{next(iter(problems))}=FILE::TEST',"
        " or add an output entry that covers it."
    )
    return Finding("requirement-unproven", Strength.ANSWER, detail, remedy, subjects=tuple(problems))


def _problem(row: Row, outcomes: Mapping[str, str]) -> str:
    if row.accepted_by:
        return ""
    if not row.tests:
        return "no test is named for it"
    return "; ".join(f"{test} did not pass ({outcomes[test]})" for test in row.tests if outcomes[test] != PASSED)
