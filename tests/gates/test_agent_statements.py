"""The pure rules behind criteria, scopes and commands that cannot run."""

import subprocess
import sys

import pytest

from liza.checkouts import saved_files
from liza.checkouts.checkout import CommandRun
from liza.gates import cannot_run, criteria, failure_groups, named_tests
from liza.gates.findings import scope
from liza.gates.results import Result
from liza.model.repro import SavedFile

TESTS = {
    "tests/test_a.py::test_b": "passed",
    "tests/test_a.py::test_b_too": "passed",
    "tests/test_a.py::Cart::test_sum[1.5]": "passed",
    "tests/test_a.py::Cart::test_sum[2]": "skipped",
    "tests/test_a.py::test_skipped": "skipped",
    "tests/test_c.py::test_b": "failed",
    "pkg/sum_test.go::TestSum/empty": "passed",
    "pkg/sum_test.go::TestSum": "passed",
    "test/add.test.js::order::does not matter": "passed",
}


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("./tests/test_a.py::test_b", ["tests/test_a.py::test_b"]),
        ("test_a.py::test_b", ["tests/test_a.py::test_b"]),
        ("test_a.py::test_sum", ["tests/test_a.py::Cart::test_sum"]),
        ("tests.test_a.Cart.test_sum", ["tests/test_a.py::Cart::test_sum"]),
        ("test_sum[1.5]", ["tests/test_a.py::Cart::test_sum[1.5]"]),
        ("test_a.py::Cart", ["tests/test_a.py::Cart"]),
        ("TestSum", ["pkg/sum_test.go::TestSum"]),
        ("order > does not matter", ["test/add.test.js::order::does not matter"]),
        ("test_b", ["tests/test_a.py::test_b", "tests/test_c.py::test_b"]),
        ("test_c.py::test_b_too", []),
        ("tests/test_a.py::test_", []),
        ("tests", []),
    ],
)
def test_a_test_may_be_named_briefly(name, meant):
    assert named_tests.matching(name, TESTS) == meant


@pytest.mark.parametrize(
    ("names", "problem"),
    [
        (["test_sum"], ""),
        (["test_sum", "test_b_too"], ""),
        ([], "no test is named"),
        (["test_b_too"], "passes without the change too"),
        (["test_skipped"], "did not pass (skipped)"),
        (["test_sum", "test_c.py::test_b"], "did not pass (failed)"),
        (["test_b"], "could be any of"),
        (["tests/test_a.py::test_b_to"], "Did you mean 'tests/test_a.py::test_b_too'?"),
    ],
)
def test_what_proves_a_criterion(names, problem):
    proof = criteria.prove("1", names, Result(runners=("x",), tests=TESTS), {"tests/test_a.py::test_b_too"})

    assert problem in proof.problem and bool(problem) == bool(proof.problem)


@pytest.mark.parametrize(
    ("text", "outside"),
    [
        ("src/cart.py, README.md", "docs/cart.md, src/tax.py"),
        ("Only `src/` and docs/*.md.", "README.md"),
        ("src", "README.md, docs/cart.md"),
        ("cart.py and the README.md", "docs/cart.md, src/tax.py"),
        ("src/**/*.py, docs, README.md", None),
        ("Anything, but do not touch src/tax.py", "src/tax.py"),
        ("The cart and/or its docs, e.g. totals in Node.js", None),
    ],
)
def test_a_scope_counts_only_where_it_names_paths(text, outside):
    changed = ["README.md", "docs/cart.md", "src/cart.py", "src/tax.py"]

    found = scope.find(text, changed, changed)

    assert (found and found.detail.partition("include ")[2]) == outside


@pytest.mark.parametrize(
    ("command", "ran"),
    [
        ("exit 1", True),
        ("test -f absent.txt", True),
        ("PYTHON opens.py absent.txt", True),
        ("PYTHON -c 'import absent'", True),
        ("no-such-program --flag", False),
        ("A=1 no-such-program | grep x", False),
        ("./opens.py", False),
        ("PYTHON absent.py", False),
        ("sh ./absent.sh", False),
        ("PYTHON -m absent", False),
        ("echo 'unclosed", False),
    ],
)
def test_a_command_that_cannot_run_has_not_failed(tmp_path, command, ran):
    (tmp_path / "opens.py").write_text("import sys; open(sys.argv[1])")
    command = command.replace("PYTHON", sys.executable)
    done = subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode != 0
    assert bool(cannot_run.why(CommandRun(command, done.returncode, 0, done.stderr, False))) != ran


def test_a_time_out_is_no_failure():
    assert cannot_run.why(CommandRun("sleep 60", -9, 8, "", timed_out=True)) == "it timed out after 8 s"


def test_saved_files_replace_what_a_commit_has_in_their_place(tmp_path):
    root, elsewhere = tmp_path / "checkout", tmp_path / "elsewhere"
    (root / "b.bin").mkdir(parents=True)
    elsewhere.mkdir()
    (root / "link").symlink_to(elsewhere)

    saved_files.put_back(
        root, [SavedFile("link/a.sh", "true", executable=True), SavedFile("b.bin", "/w==", False, True)]
    )

    assert subprocess.run(["sh", "-c", "link/a.sh"], cwd=root).returncode == 0
    assert (root / "b.bin").read_bytes() == b"\xff"
    assert list(elsewhere.iterdir()) == []


def test_failures_are_grouped_by_their_reason_without_its_values():
    reasons = {"a": "assert 1 == 2", "b": "assert 30 == -4.5", "c": "ImportError: cannot import name 'x'"}

    groups = failure_groups.of(Result(tests=dict.fromkeys(reasons, "failed"), reasons=reasons))

    assert groups == {"assert 1 == 2": ("a", "b"), "ImportError: cannot import name 'x'": ("c",)}
