"""Each real test runner gives a result for each test, from a command that runs as typed."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.gates import NODE, PYTEST, PYTHON, Gates, detail, kinds

pytestmark = pytest.mark.slow
OUTER = dict(os.environ)  # Rustup finds its toolchain through the HOME that tests replace.


def javascript(runner, version, script, prelude):
    package = {"scripts": {"test": script}, "devDependencies": {runner: version}}
    test = prelude + 'describe("calc", () => {{ test("{}", () => {{ expect({}).toBe({}); }}); }});\n'
    files = {
        "package.json": json.dumps(package),
        "calc.js": NODE["calc.js"],
        "add.test.js": test.format("adds", "calc.add(2, 3)", 5),
        "neg.test.js": test.format("negates", "calc.neg(7)", -7),
    }
    feature = {"calc.js": ("", "exports.two = 2;\n"), "two.test.js": test.format("two", "calc.two", 2)}
    skip = {"add.test.js": ("test(", "test.skip(")}
    return files, None, feature, {"calc.js": ("a + b", "a * b")}, skip, "add.test.js::calc::adds"


def python(command, files=PYTHON):
    feature = {"calc.py": ("", "TWO = 2\n"), "tests/test_two.py": "from calc import TWO\ndef test_two(): assert TWO\n"}
    skip = {"tests/test_add.py": ("def test_add():", "import pytest\n@pytest.mark.skip\ndef test_add():")}
    return files, command, feature, {"calc.py": ("a + b", "a * b")}, skip, "tests/test_add.py::test_add"


CASE = "import unittest, calc\nclass Calc(unittest.TestCase):\n    def test_it(self):\n        {}\n"
GO = 'package calc\nimport "testing"\nfunc Test{}(t *testing.T) {{\n\tif {} {{\n\t\tt.Fatal()\n\t}}\n}}\n'
# The base, its command, a feature with a new test, a fault, a skip, and the test that the last two concern.
RUNNERS = {
    "pytest behind make": python("make test", PYTHON | {"Makefile": f"test:\n\t{PYTEST} tests\n"}),
    "pytest with its own report": python(f"{PYTEST} --junitxml=out/report.xml"),
    "unittest": (
        {"src/calc.py": "ONE = 1\n", "tests/test_one.py": CASE.format("with self.subTest(): assert calc.ONE == 1")},
        f"PYTHONPATH=src {sys.executable} -m unittest discover -s tests",
        {"src/calc.py": ("", "TWO = 2\n"), "tests/test_two.py": CASE.format("assert calc.TWO")},
        {"src/calc.py": ("= 1", "= 0")},
        {"tests/test_one.py": ("    def", "    @unittest.expectedFailure\n    def")},
        "tests/test_one.py::Calc::test_it",
    ),
    "node behind npm": (
        NODE,
        None,
        {"calc.js": ("", "exports.two = 2;\n")}
        | {"test/two.test.js": 'require("node:test")("two", () => require("assert").ok(require("../calc").two));'},
        {"calc.js": ("a + b", "a * b")},
        {"test/add.test.js": ('test("adds"', 'test.skip("adds"')},
        "test/add.test.js::adds",
    ),
    "jest": javascript("jest", "29.7.0", "jest", 'const calc = require("./calc.js");\n'),
    "vitest": javascript("vitest", "3.2.4", "vitest run --globals", 'import calc from "./calc.js";\n'),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub const ONE: u8 = 1;\n#[cfg(test)]\nmod tests {\n#[test]\n"
            "fn one() { assert_eq!(super::ONE, 1); }\n}\n",
        },
        None,
        {"src/lib.rs": ("pub", "pub const TWO: u8 = 2;\npub"), "tests/two.rs": "#[test]\nfn two() { calc::TWO; }\n"},
        {"src/lib.rs": ("= 1", "= 0")},
        {"src/lib.rs": ("#[test]", "#[test]\n#[ignore]")},
        "src/lib.rs::tests::one",
    ),
    "go": (
        {
            "go.mod": "module calc\n",
            "calc.go": "package calc\nvar One = 1\n",
            "one_test.go": GO.format("One", "One != 1"),
        },
        None,
        {"calc.go": ("", "var Two = 2\n"), "two_test.go": GO.format("Two", "Two != 2")},
        {"calc.go": ("= 1", "= 0")},
        {"one_test.go": ("\tif", "\tt.Skip()\n\tif")},
        "one_test.go::TestOne",
    ),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_runner_tells_a_new_test_a_broken_one_and_a_skipped_one(project, monkeypatch, runner):
    files, command, feature, fault, skip, test = RUNNERS[runner]
    if runner == "go" and not shutil.which("go"):
        pytest.skip("Go is not installed")
    if runner == "cargo":
        toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], env=OUTER, text=True).strip()
        monkeypatch.setenv("PATH", f"{toolchain}/bin:{os.environ['PATH']}")
        monkeypatch.setenv("CARGO_HOME", str(project.home / ".cargo"))
        (project.home / ".cargo").mkdir()
    gates = Gates(project, files, command, sandbox="required")

    ordinary = gates.submit(feature)
    assert not ordinary.findings
    red = ordinary.checks[-1]
    assert red.exit_code and "should fail" in red.summary and "passed" not in red.summary

    gates.base = project.git("rev-parse", "HEAD")
    assert f"Failing: {test}" in detail(gates.submit(fault), "checks-failed")
    skipped = gates.submit(skip)
    assert test in detail(skipped, "tests-removed") and "checks-failed" not in kinds(skipped)


def test_any_runner_can_report_through_junit_xml(project):
    report = '<testsuite><testcase classname="Calc" name="adds">{}</testcase></testsuite>'
    command = "mkdir -p out; test ! -e cases || cp cases out/calc.xml"
    gates = Gates(project, {"cases": report.format("")}, command, junit_xml="out/*.xml")

    assert "Calc::adds" in detail(gates.submit({"cases": report.format("<skipped/>")}), "tests-removed")
    assert "Calc::adds" in detail(gates.submit({"cases": report.format("<failure/>")}), "checks-failed")
    assert "no report" in detail(gates.submit({"cases": "<testsuite"}), "checks-failed")
    assert "no report" in detail(gates.submit({"cases": None, "out/calc.xml": report.format("")}), "checks-failed")


def test_a_runner_that_refuses_our_options_is_judged_by_its_exit_code(project):
    found = Gates(project, PYTHON, f"{PYTEST} -p no:junitxml").check("base")

    assert not found.findings and "judged by exit code" in found.checks[0].summary


def test_node_with_a_reporter_of_its_own_still_reports_each_test(project):
    assert Gates(project, NODE, "node --test --test-reporter=dot").check("base").checks[0].summary == "3 passed."


def test_a_command_may_start_pytest_twice_and_a_test_may_start_one_that_fails(project):
    nesting = f"import os\ndef test_nests():\n    assert os.system({f'{PYTEST} broken.py'!r})\n"
    files = PYTHON | {"unit/test_nests.py": nesting, "broken.py": "def test_broken():\n    assert 0\n"}
    gates = Gates(project, files, f"{PYTEST} unit && {PYTEST} tests")
    assert gates.check("base").checks[0].summary == "4 passed."

    assert kinds(gates.submit({"tests/test_new.py": "def test_new():\n    assert 0\n"})) == {"checks-failed"}
