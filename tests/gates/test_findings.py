"""Findings that are pure functions of runs or of requirements."""

import pytest

from liza.gates.findings import excused_failures, next_command, requirements
from liza.model.evidence import Proof, Strength
from liza.model.requirements import Row
from support.runs import exit_code, run


@pytest.mark.parametrize(
    ("following", "base_failures", "said"),
    [
        (run("a::x b::y"), [], None),  # Another runner names the same tests differently.
        (run("a::x b::y=failed"), [], "these fail under it: b"),
        (run("a::x b::y b::z=failed"), ["b::2"], None),
        (run("a::x"), [], "no test of these is seen to pass under it: b"),
        (exit_code(2, ending="exited with 2", tail="No rule"), [], "it exited with 2.\nNo rule"),
    ],
)
def test_the_next_test_command_must_pass_every_file_that_the_usual_one_does(following, base_failures, said):
    finding = next_command.find(run("a::1 b::1"), following, base_failures)

    if said is None:
        assert finding is None
    else:
        assert (finding.kind, finding.strength) == ("runner-changed", Strength.ANSWER)
        assert finding.detail.endswith(said)


@pytest.mark.parametrize(
    ("find", "result", "said"),
    [
        (excused_failures.already_failing, run("a::1"), None),
        (excused_failures.already_failing, run("a::1 a::2=failed"), "no change: a::2."),
        (excused_failures.already_failing, run("a::2=failed", cut_short=True), "the tests after it did not run."),
        (excused_failures.flaky, run("a::1 a::2=failed"), None),
        (excused_failures.flaky, run("a::1 a::2=flaky"), "passed when run again: a::2"),
        (excused_failures.flaky, exit_code(0, passed_on_retry=True), "`t` failed, and passed when run again."),
    ],
)
def test_an_excused_failure_is_a_note_that_names_it(find, result, said):
    finding = find(result)

    if said is None:
        assert finding is None
    else:
        assert finding.strength is Strength.NOTE
        assert finding.detail.endswith(said)


@pytest.mark.parametrize(
    ("row", "named_now", "problem"),
    [
        (Row("R1", "Adds", tests=("a::1",)), [], None),
        (Row("R1", "Adds"), [], "no test is named for it"),
        (Row("R1", "Adds", accepted_by=("reviewer-1",)), [], None),
        (Row("R1", "Adds", tests=("a::1", "a::2")), [], "a::2 did not pass (skipped)"),
        (Row("R1", "Adds", tests=("a::2",)), [Proof("R1", ("a::1",))], None),
        (Row("R1", "Adds", tests=("a::1",)), [Proof("R1", (), "no such test")], "no such test"),
    ],
)
def test_a_requirement_needs_passing_tests_or_an_accepted_reason(row, named_now, problem):
    finding = requirements.unproven([row], named_now, {"a::1": "passed", "a::2": "skipped"})

    if problem is None:
        assert finding is None
    else:
        assert finding.subjects == ("R1",)
        assert finding.detail.endswith(f"R1 (Adds): {problem}")
