"""The findings, the budget, the cache, and the state in which the checkouts are left."""

import pytest

from support import toolchains
from support.gates import NODE, PYTEST, PYTHON, UNITTEST, Gates, detail, kinds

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


@pytest.mark.slow
def test_old_tests_do_not_vouch_for_a_new_option_whose_own_test_is_hollow(project):
    gates = Gates(project, PYTHON, PYTEST, proof="answer", proof_budget=240)
    option = ("def neg(a):\n    return -a", "def neg(a, less=0):\n    return -a - less")

    hollow = gates.submit(
        {"calc.py": option, "tests/test_neg.py": ("", "\ndef test_less():\n    assert calc.neg(1, 2)\n")}
    )
    honest = gates.submit({"tests/test_neg.py": ("calc.neg(1, 2)", "calc.neg(1, 0) == -1")})

    assert "neg: only older tests notice a fault in it" in detail(hollow, "unproven-code")
    assert "unproven-code" not in found(honest) and "surviving-mutants" in found(honest)


@pytest.mark.slow
def test_a_larger_budget_is_not_advised_where_no_test_runs_on_instrumented_code(project):
    command = f"! grep -qs _liza_ fee.py && {PYTEST}"
    gates = Gates(project, {"tests/test_old.py": "def test_old():\n    pass\n"}, command, proof="answer")

    [note] = [finding for finding in gates.submit(HOLLOW).findings if finding.kind == "proof-unmeasured"]

    assert "do not pass on instrumented code" in note.detail and not note.remedy


@pytest.mark.slow
def test_tests_that_all_fail_on_instrumented_code_prove_nothing(project):
    gates = Gates(project, {"package.json": NODE["package.json"]}, "node --test", proof="answer", proof_budget=240)
    test = (
        'require("node:test")("is there", () => require("node:assert").equal(`${require("./a.js")}`, "(n) => n * 2"));'
    )

    evidence = gates.submit({"a.js": "module.exports = (n) => n * 2;\n", "a.test.js": test})

    assert "a.js:1" in detail(evidence, "unproven-code")


@pytest.mark.slow
@toolchains.needs("cargo")
def test_in_rust_criteria_are_checked_and_a_function_that_the_compiler_runs_is_left_out(project, monkeypatch):
    toolchains.use_rust(project, monkeypatch)
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() { assert_eq!(super::fee(), 1); }\n}\n"
    files = {"Cargo.toml": manifest, "src/lib.rs": "pub fn fee() -> u8 { 1 }\n" + tests}
    gates = Gates(project, files, proof="answer", proof_budget=240)
    monkeypatch.setattr("liza.gates.proof.measurement._Measurer.try_mutants", lambda *_: None)
    code = "pub const fn two() -> u8 { 2 }\npub const TWO: u8 = two();\npub fn tax() -> u8 { TWO }\n"

    evidence = gates.submit(
        {
            "src/lib.rs": ("#[cfg(test)]", code + "#[cfg(test)]"),
            "tests/tax.rs": "#[test]\nfn is_two() { assert_eq!(shop::tax(), 2); }\n",
        },
        criteria=("The tax is 2", "The fee stays"),
        proves={"1": ("is_two",), "2": ("src/lib.rs::old",)},
    )

    assert kinds(evidence) == {"criterion-unproven"}
    assert detail(evidence, "criterion-unproven").splitlines() == [
        "Criterion 2 (The fee stays): src/lib.rs::tests::old passes without the change too"
    ]
    assert "two: it does not compile with a fault" in detail(evidence, "proof-unmeasured")
    assert any("in 1 of 2 functions" in check.summary for check in evidence.checks)
