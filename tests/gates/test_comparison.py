"""The pure rules that turn runs into findings."""

import pytest

from liza.gates import comparison
from liza.gates.findings import checks_failed, no_test_passes, not_run, old_tests, red_test
from liza.gates.results import Result
from support.runs import exit_code, run


@pytest.mark.parametrize(
    ("base", "candidate", "changed", "blamed"),
    [
        ("a::1", "a::1=failed", [], {"a::1"}),
        ("a::1=failed", "a::1=failed", ["a"], set()),
        ("a::1=failed", "a::1=failed a::2=failed", [], {"a::2"}),
        ("a=failed", "a::1=failed", [], set()),  # The change only let the file load.
        ("a=failed", "a::1=failed", ["a"], {"a::1"}),
        ("a=failed a::1", "a=failed a::1=failed", [], {"a::1"}),
    ],
)
def test_only_failures_that_the_base_lacks_are_blamed(base, candidate, changed, blamed):
    assert comparison.new_failures(run(base), run(candidate), changed) == blamed


@pytest.mark.parametrize(
    ("base", "candidate", "touched", "lost"),
    [
        ("a::one a::two", "a::one", [], {"a::two"}),
        ("a::one", "a::one=skipped", [], {"a::one"}),
        ("a::one", "a::one=failed", [], set()),
        ("a::one", "a=failed", [], set()),
        ("a::one=failed", "", [], set()),
        ("a::one=failed", "", ["a"], {"a::one"}),
        ("a::id[17]", "a::id[42]", [], set()),
        ("a::id[17]", "a::id[42]", ["a"], {"a::id[17]"}),
        ("a::id[1] a::id[2]", "a::id[1]", [], {"a::id[2]"}),
    ],
)
def test_a_test_is_lost_when_it_neither_passes_nor_fails(base, candidate, touched, lost):
    assert comparison.lost_tests(run(base), run(candidate), touched, touched) == lost


@pytest.mark.parametrize(
    ("base", "candidate", "owes_report", "cause"),
    [
        (run("a::1"), run("a::1"), True, None),
        (run("a::1"), run("a::1=failed"), True, "tests"),
        (run("a::1"), run("a::1", code=2), True, "tests"),
        (run("a::1"), run("a::1", timed_out=True), True, "timeout"),
        (run("a::1"), exit_code(0), True, "no-report"),
        (run("a::1"), run("a=skipped", exited_early=("a",)), True, "no-report"),
        (exit_code(0), exit_code(0), False, None),
        (exit_code(0), exit_code(1, no_tests=True), False, "tests"),
        (Result(), run(code=5, no_tests=True), False, None),
    ],
)
def test_a_failed_check_names_its_cause(base, candidate, owes_report, cause):
    finding = checks_failed.of_suite(base, candidate, [], owes_report=owes_report)

    assert (finding and finding.cause) == cause


@pytest.mark.parametrize(
    ("old", "failing", "not_run"),
    [
        (run("a::x a::y b::z"), set(), set()),
        (run("a::x=failed a::y b::z"), {"a::x"}, set()),
        (run("a=failed b::z"), set(), {"a::x", "a::y"}),
        (run("a::x b::z=failed"), {"b::z"}, set()),  # `a::y` was not collected, and did not fail.
        (run("a::x=failed", cut_short=True), {"a::x"}, {"a::y", "b::z"}),
        (run("b::z=failed", only=("b",)), {"b::z"}, set()),
    ],
)
def test_an_old_test_that_was_not_collected_is_not_said_to_fail(old, failing, not_run):
    base = run("a::x a::y b::z")

    broken = old_tests.broken(base, old, base, rewritten=["a"], props=["a"])

    assert (broken.failing, broken.not_run) == (failing, not_run)
    finding = old_tests.changed(broken, set(), set())
    assert ("these fail" in finding.detail) == bool(failing) if failing | not_run else finding is None


def test_a_red_test_that_turns_green_only_through_its_own_text_is_broken():
    red = run("a::x=failed")

    assert old_tests.broken(red, red, run("a::x"), rewritten=["a"], props=["a"]).failing == {"a::x"}
    assert not old_tests.broken(red, run("a::x"), run("a::x"), rewritten=["a"], props=["a"]).failing


@pytest.mark.parametrize(
    ("without_code", "unreported", "seen"),
    [
        (run("a::new=failed"), False, True),
        (run("a=failed"), False, True),
        (exit_code(101), False, True),  # It does not compile.
        (run("a::new"), False, False),
        (run("a::new=skipped"), False, False),
        (run("a::new a::red_anyway=failed"), False, False),
        (run("a::new", code=1), False, False),  # A floor on coverage.
        (exit_code(1), True, True),
        (exit_code(0), True, False),
    ],
)
def test_a_test_is_red_only_if_it_was_seen_not_to_pass(without_code, unreported, seen):
    assert red_test.seen_failing(without_code, {"a::new"}, has_unreported_tests=unreported) is seen


def test_skipped_tests_are_grouped_by_reason_with_the_way_to_run_them():
    reasons = {"a::1": "pandas is not installed", "a::2": "pandas is not installed", "a::3": "Windows only."}
    result = run("a::1=skipped a::2=skipped a::3=skipped a::4=skipped a::5", reasons=reasons)

    finding = not_run.skipped(result, lambda reason: "install pandas" if "pandas" in reason else None)

    assert finding.detail == "2 skipped: pandas is not installed; 1 skipped: Windows only; 1 skipped: no reason given."
    assert finding.remedy.endswith(": install pandas")
    assert not_run.skipped(run("a::1"), lambda reason: None) is None


@pytest.mark.parametrize(
    ("result", "test_files", "said"),
    [
        (run("a::1 a::2=failed"), ["a"], None),
        (run("a=failed", reasons={"a": "No module named six"}), ["a"], "a fails: No module named six"),
        (run("a::1=skipped", reasons={"a::1": "needs a database"}), [], "a::1 is skipped: needs a database"),
        (run(code=5, no_tests=True), ["a"], "runs none of the tests (a)"),
        (run(code=5, no_tests=True), [], None),
        (Result(), ["a"], "no command was found"),
        (exit_code(0), ["a"], None),
    ],
)
def test_a_base_on_which_no_test_passes_is_a_problem_only_if_it_has_tests(result, test_files, said):
    finding = no_test_passes.find(result, test_files)

    assert said in finding.detail and "test_cmd" in finding.remedy if said else finding is None
