"""The findings, the budget, the cache, and the state in which the checkouts are left."""

import pytest

from support.gates import PYTEST, PYTHON, UNITTEST, Gates, detail, kinds

FEE = """
    def fee(age):
        if age < 0:
            raise ValueError(age)
        while age > 100:
            age -= 100
        return 5 if age >= 18 else 2
"""
TEST_FEE = """
    import unittest, fee

    class Fee(unittest.TestCase):
        def test_fee(self):
            self.assertEqual([fee.fee(30), fee.fee(3), fee.fee(130)], [5, 2, 5])
"""
HOLLOW = {"fee.py": FEE, "tests/test_fee.py": "import fee\n\ndef test_fee():\n    assert fee.fee(30) is not None\n"}


def found(evidence):
    return {finding.kind: finding.strength for finding in evidence.findings}


def test_honest_work_gets_only_notes_with_their_lines_and_is_measured_once(project):
    gates = Gates(project, {"tests/__init__.py": ""}, UNITTEST, proof="answer", proof_budget=240)

    first = gates.submit({"fee.py": FEE, "tests/test_fee.py": TEST_FEE, "fee.rb": "def fee = 5\n"})
    second = gates.check("submit")

    assert kinds(first) == set()
    assert detail(first, "unrun-lines").splitlines()[1:] == ["  fee.py:4 `raise ValueError(age)`"]
    assert "fee.py:7 `return 5 if age > 18 else 2`" in detail(first, "surviving-mutants")
    assert "age += 100" not in detail(first, "surviving-mutants"), "an endless loop counts as noticed"
    assert detail(first, "proof-unmeasured").endswith("wrong code in: fee.rb.")
    assert second.findings == first.findings and second.checks[-1].cached and not first.checks[-1].cached
    [checkout] = project.home.glob(".liza/checkouts/*/pool/gate-1")
    assert (checkout / "fee.py").read_text() == (project.root / "fee.py").read_text()
    assert not (checkout / ".liza-proof").exists()


@pytest.mark.slow
def test_the_settings_choose_the_strength_and_what_the_budget_leaves_out_is_never_proven(project):
    gates = Gates(project, PYTHON, PYTEST, proof="answer")
    gates.commit(HOLLOW)

    def with_settings(**settings):
        gates.configure(**settings)
        return gates.check("submit")

    assert found(with_settings())["unproven-code"] == "answer"
    assert found(with_settings(proof="note"))["unproven-code"] == "note"
    assert "unproven-code" not in found(with_settings(proof="off"))
    hurried = with_settings(proof="answer", proof_budget=0.01)
    assert "fee.py:2 fee: proof_budget ran out" in detail(hurried, "proof-unmeasured")
    assert "in 0 of 1 functions" in hurried.checks[-1].summary


@pytest.mark.slow
def test_neither_old_tests_nor_red_ones_vouch_for_a_new_result(project):
    red = "import calc\n\ndef test_red():\n    assert calc.add(100, 1) == 0\n"
    gates = Gates(project, PYTHON | {"tests/test_red.py": red}, PYTEST, proof="answer")

    evidence = gates.submit(
        {
            "calc.py": ("    return a + b", "    if a > 50:\n        return a * 2\n    return a + b"),
            "tests/test_large.py": "import calc\n\ndef test_large():\n    assert calc.add(60, 1) > 100\n",
        }
    )

    assert detail(evidence, "unproven-code").splitlines()[1:] == [
        "  calc.py:3 add: no test fails when its result is wrong: `return a * 2`"
    ]


@pytest.mark.slow
def test_a_command_that_reports_no_tests_is_judged_by_its_exit_code(project):
    gates = Gates(project, {"tests/check.py": ""}, "PYTHONPATH=. python3 tests/check.py", proof="answer")
    code = "def double(n):\n    return n + n\n\ndef negate(n):\n    return -n\n"

    evidence = gates.submit({"a.py": code, "tests/check.py": "import a\nassert a.double(3) == 6\nassert a.negate(3)\n"})

    assert "negate" in detail(evidence, "unproven-code") and "double" not in detail(evidence, "unproven-code")


@pytest.mark.slow
def test_faults_reach_tests_that_run_an_installed_copy(project):
    command = f"mkdir -p build && cp src/*.py build && PYTHONPATH=build {PYTEST}"
    gates = Gates(project, {"tests/test_old.py": "def test_old():\n    pass\n"}, command, proof="answer")
    test = "import a\n\ndef test_triple():\n    assert a.triple(5) == 15\n"

    evidence = gates.submit({"src/a.py": "def triple(n):\n    return n * 3\n", "tests/test_a.py": test})

    assert evidence.checks[-1].summary.endswith("in 1 of 1 functions, and 2 of 2 mutants.")
