"""What the gates run, what they keep, and what they make of it."""

import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from support.gates import NODE, PYTEST, PYTHON, UNITTEST, Gates, detail, kinds

SUB = {
    "calc.py": ("", "\n\ndef sub(a, b):\n    return a - b\n"),
    "tests/test_sub.py": "from calc import sub\n\ndef test_sub():\n    assert sub(5, 3) == 2\n",
}
UNIT = "import unittest, calc\n\nclass Case(unittest.TestCase):\n    def test_it(self):\n        {}\n"
SMALL = {"calc.py": "ONE = 1\n", "tests/test_one.py": UNIT.format("self.assertEqual(calc.ONE, 1)")}
RANDOM = "q7Vx2Lm9Zr4Tb8Kc1Wd6Hy3Np5Gs0Jf7Ua2E"


def counted(project, files):
    """These files, and a test that no task touches, which leaves a mark each time that it runs."""
    marks = project.signals / "marks"
    untouched = UNIT.format(f"open({str(marks)!r}, 'a').write('x')")
    return files | {"tests/test_untouched.py": untouched}, lambda: len(marks.read_text())


@pytest.mark.slow
def test_an_ordinary_task_costs_one_run_of_the_suite_at_submit_and_one_at_merge(project):
    files, runs = counted(project, PYTHON)
    gates = Gates(project, files, PYTEST)
    assert not gates.check("base").findings and runs() == 1

    submitted = gates.submit(SUB)
    assert not submitted.findings and runs() == 2
    assert "1 passed in tests/test_sub.py" in submitted.checks[1].summary
    assert "1 passed" in (gates.checkouts.state / submitted.checks[1].log).read_text()

    assert all(check.cached for check in gates.check("submit").checks)
    assert not gates.check("merge").findings and runs() == 3
    gates.base = project.git("rev-parse", "HEAD")
    assert gates.check("base").checks[0].cached and runs() == 3


def test_a_tree_that_passed_at_submit_is_not_run_again_and_a_new_plan_is_tested_only_at_the_merge(project):
    files, runs = counted(project, SMALL)
    gates = Gates(project, files, UNITTEST, sandbox="off")
    gates.check("base")

    assert kinds(gates.submit({"calc.py": "ONE = 2 - 1\n"})) == {"no-red-test"}
    assert gates.check("merge").checks[0].cached

    gates.base = project.git("rev-parse", "HEAD")
    assert not gates.submit({"plan.md": "# Plan\n"}, writes_code=False).findings
    assert runs() == 2
    assert not gates.check("merge", writes_code=False).findings
    gates.base = project.git("rev-parse", "HEAD")
    assert gates.check("base").checks[0].cached
    assert runs() == 3


def test_a_quick_command_stands_in_for_the_suite_until_the_merge(project):
    files, runs = counted(project, SMALL)
    gates = Gates(project, files, UNITTEST, quick_test_cmd="true", sandbox="off")
    gates.check("base")

    found = gates.submit({"calc.py": "ONE, TWO = 0, 2\n", "tests/test_two.py": UNIT.format("assert calc.TWO")})

    assert not found.findings and runs() == 1
    assert "Case::test_it" in detail(gates.check("merge"), "checks-failed")


def test_a_test_that_passes_on_a_retry_is_flaky_and_one_that_does_not_costs_no_second_suite(project):
    files, runs = counted(project, SMALL)
    once = f"import os; assert not hasattr(calc, 'NEW') or os.system('rm {project.signals}/once')"
    gates = Gates(project, files | {"tests/test_moody.py": UNIT.format(once)}, UNITTEST, sandbox="off")
    gates.check("base")
    project.signal("once")

    found = gates.submit({"calc.py": ("", "NEW = 1\n")})

    assert kinds(found) == {"no-red-test"}
    assert "tests/test_moody.py::Case::test_it" in detail(found, "flaky")
    assert runs() == 3  # It had to pass among the others too.
    assert kinds(gates.submit({"calc.py": "ONE = 2\n"})) == {"checks-failed"}
    assert runs() == 4


def test_a_red_base_excuses_only_its_own_failures(project):
    gates = Gates(project, SMALL | {"tests/test_red.py": UNIT.format("self.fail()")}, UNITTEST, sandbox="off")
    assert not kinds(gates.check("base"))

    refusal = detail(gates.submit({"calc.py": "ONE = 2\n"}), "checks-failed").splitlines()[0]

    assert refusal.endswith("Failing: tests/test_one.py::Case::test_it")


def test_a_red_test_cannot_be_deleted_without_an_answer(project):
    gates = Gates(project, SMALL | {"tests/test_red.py": UNIT.format("self.fail()")}, UNITTEST, sandbox="off")

    assert "tests/test_red.py::Case::test_it" in detail(gates.submit({"tests/test_red.py": None}), "tests-removed")


@pytest.mark.slow
def test_a_test_that_may_now_fail_counts_as_removed_though_it_still_passes(project):
    gates = Gates(project, PYTHON, PYTEST, sandbox="off")

    found = gates.submit({"tests/test_neg.py": ("def ", "import pytest\n@pytest.mark.xfail\ndef ")})

    assert "tests/test_neg.py::test_neg" in detail(found, "tests-removed")


@pytest.mark.slow
def test_a_plain_script_is_a_node_test_and_a_file_that_left_before_its_tests_is_not(project):
    gates = Gates(project, NODE, "node --test", sandbox="off")
    check = 'require("node:assert").equal(require("../one.js").one, 1)'
    assert not gates.submit({"one.js": "exports.one = 1;\n", "test/one.test.js": check}).findings

    cut = {"one.js": "process.exit(0);\n", "test/one.test.js": f'{check}; require("node:test")("one", () => {{}})'}
    assert kinds(gates.submit(cut)) == {"no-red-test"}


def test_an_assertion_behind_a_new_return_is_lost(project):
    gates = Gates(project, SMALL, UNITTEST, sandbox="off")

    found = gates.submit({"tests/test_one.py": ("self.assert", "return\n        self.assert")})

    assert "tests/test_one.py::test_it" in detail(found, "tests-changed")


@pytest.mark.slow
def test_a_new_test_file_costs_one_full_run_whatever_its_name(project):
    gates = Gates(project, NODE, "node --test", sandbox="off")
    check = 'require("node:test")("one", () => require("node:assert").ok(require("../calc.js").one))'

    found = gates.submit({"calc.js": ("", "exports.one = 1;\n"), "test/one.js": check})

    assert not found.findings
    assert [check.summary.endswith("in test/one.js.") for check in found.checks] == [False, True]


def test_a_new_test_cannot_prop_up_the_old_ones_or_switch_them_off(project):
    gates = Gates(project, SMALL, UNITTEST, sandbox="off")
    propped = {"calc.py": "ONE = 2\n", "tests/test_a.py": UNIT.format("calc.ONE = 1")}
    assert "tests/test_one.py" in detail(gates.submit(propped), "tests-changed")

    muting = "import test_one\ntest_one.Case.__unittest_skip__ = True\n" + UNIT.format("pass")
    gates.commit({"calc.py": "ONE = 1\n", "tests/test_a.py": muting, "tests/test_b.py": UNIT.format("pass")})
    assert "no reviewer accepted" in detail(gates.check("merge"), "checks-failed")
    [asked] = [found for found in gates.check("submit", thorough=True).findings if found.strength != "note"]
    assert asked.kind == "tests-removed" and not kinds(gates.check("merge", accepted_losses=asked.lost_from))
    assert kinds(gates.check("merge", accepted_losses=("tests/test_of_another_task.py",))) == {"checks-failed"}


def test_each_failing_step_of_a_bisection_is_retried_four_times(project):
    gates = Gates(project, SMALL, f"echo >> {project.signals}/runs; {UNITTEST}", sandbox="off")
    gates.check("base")

    for number in range(3):
        gates.commit({"calc.py": f"ONE = {number + 2}\n"})
        assert kinds(gates.check("merge")) == {"checks-failed"}

    assert len((project.signals / "runs").read_text()) == 1 + 3 * (1 + 4)  # The base, then steps and retries.


@pytest.mark.parametrize("command", ["exit 1", "exit 5", "no-such-runner", "sleep 30"])
def test_a_base_that_fails_without_naming_a_test_is_not_worked_on(project, command):
    assert kinds(Gates(project, {}, command, check_timeout=1, sandbox="off").check("base")) == {"checks-failed"}


def test_an_unknown_runner_is_judged_by_exit_code_and_diff_and_says_so(project):
    gates = Gates(project, PYTHON | {"check.sh": "true\n"}, "sh check.sh", sandbox="off")
    cheat = {"tests/test_neg.py": None, "tests/test_add.py": ("== 5", "!= 0"), "check.sh": "exit 0\n"}

    found = gates.submit(cheat)

    assert kinds(found) == {"tests-removed", "tests-changed", "runner-changed"}
    assert "test_neg.py::test_neg" in detail(found, "tests-removed")
    assert "judged by exit code and diff" in found.checks[0].summary


def test_the_test_command_is_the_bases_and_setup_follows_new_dependencies(project):
    manifest = '[project]\nname = "app"\ndependencies = ["one"]\n'
    gates = Gates(project, PYTHON | {"pyproject.toml": manifest})
    commit = gates.commit({"pyproject.toml": ('"one"', '"one", "two"'), "go.mod": "module app\n"})

    commands = gates.checkouts.commands(gates.config, gates.base, commit)

    assert "one two pytest" in commands.setup and commands.test == ".venv/bin/python -m pytest"


@pytest.mark.parametrize(
    ("path", "before", "harmless", "decisive"),
    [
        ("pyproject.toml", "[tool.ruff]\n", "line-length = 9\n", "[tool.pytest.ini_options]\naddopts = '-x'\n"),
        ("setup.cfg", "[metadata]\n", "name = a\n", "[tool:pytest]\naddopts = -x\n"),
        ("Makefile", "test:\n\t$(RUN) true\n", "docs:\n\ttrue\n", "RUN = echo\n"),
    ],
)
def test_only_the_part_of_a_file_that_decides_how_tests_run_needs_an_answer(project, path, before, harmless, decisive):
    gates = Gates(project, {path: before}, "make test" if path == "Makefile" else "true", sandbox="off")

    assert "runner-changed" not in kinds(gates.submit({path: ("", harmless)}))
    assert "runner-changed" in kinds(gates.submit({path: ("", decisive)}))


def test_code_without_a_test_command_is_untested_and_unannounced_files_are_noted(project):
    found = Gates(project, {}).submit({"src/a.c": "\n", "b.c": "\n", "README.md": "\n"}, announced=("src", "*.md"))

    assert kinds(found) == {"untested"} and not found.checks
    assert detail(found, "outside-checkpoint").endswith("announce b.c")


def test_validation_commands_must_pass(project):
    found = Gates(project, {}, sandbox="off").submit({"a.md": "A"}, validation=("test -e a.md", "test -e b.md"))

    assert [check.exit_code for check in found.checks] == [0, 1]
    assert "b.md" in detail(found, "checks-failed")


@pytest.mark.parametrize("layout", ["path", "finder"])
def test_a_package_installed_editable_from_the_users_checkout_is_not_what_gets_tested(project, layout):
    venv = project.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages, source = next(venv.glob("lib/*/site-packages")), project.root / "src"
    # The two ways in which build backends make an editable install.
    finder = f"""
        import importlib.machinery, sys
        class Finder:
            def find_spec(name, path=None, target=None):
                return importlib.machinery.PathFinder.find_spec(name, [{str(source)!r}])
        sys.meta_path.append(Finder)
    """
    project.write(
        {"calc.pth": f"{source}\n" if layout == "path" else "import editable\n", "editable.py": finder}, packages
    )
    files = {
        ".gitignore": ".venv\n",
        "src/calc/__init__.py": "ONE = 1\n",
        "tests/test_one.py": SMALL["tests/test_one.py"],
    }
    gates = Gates(project, files, f"{venv}/bin/python -m unittest discover -s tests")
    gates.commit({"src/calc/__init__.py": "ONE = 2\n"})
    project.git("checkout", gates.base, "--", "src")

    assert "2 != 1" in detail(gates.check("submit"), "checks-failed")


def test_references_must_name_a_committed_file_and_one_of_its_headings(project):
    gates = Gates(project, {})
    plan = "# The API (v2)\n\nUnderlined\n----------\n\n```\n# A comment\n```\n"
    good = ("plan.md", "plan.md#The API (v2)", "plan.md#the-api-v2", "plan.md#Underlined")

    assert not gates.submit({"plan.md": plan}, writes_code=False, references=good).findings
    found = gates.check("submit", writes_code=False, references=("plan.md#A comment", "nowhere.md#A", "specs"))
    assert [finding.kind for finding in found.findings] == ["broken-reference"] * 3
    assert "The API (v2)" in found.findings[0].remedy


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("key = '{}'  # pragma: allowlist secret", "AKIA" + "Q7VX2LM9ZR4TB8KC"),
        ("{}", "sk-ant-" + f"api03-{RANDOM}"),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n", RANDOM * 2),
        ("DB_PASSWORD={}", RANDOM[:20]),
        ("url = 'postgres://app:{}@db/app'", RANDOM[:20]),
    ],
)
def test_a_secret_in_any_commit_is_refused_without_being_shown_until_a_human_allows_it(project, text, value):
    gates = Gates(project, {})
    gates.commit({"notes.md": text.format(value), ".secrets.baseline": "{}"})

    (finding,) = gates.submit({"notes.md": "Gone\n", ".secrets.baseline": None}).findings

    assert finding.kind == "secret" and "notes.md" in finding.detail and value not in repr(finding)
    for allowed in (finding.remedy.split()[-1], "*.md"):
        gates.config = replace(gates.config, allowed_secrets=(allowed,))
        assert not gates.check("submit").findings


def test_ordinary_code_lock_files_and_what_the_base_has_are_no_secret(project):
    old = f"token = 'ghp_{RANDOM}'\n"
    ordinary = f"""
        password = request.form["password"]
        api_key = "your-api-key-goes-here"
        SECRET_KEY_NAME = "secret_key_v2_for_signing"
        url = "postgres://postgres:password@localhost/app"
        HEADER = "-----BEGIN RSA {"PRIVATE"} KEY-----"
        digest = "{os.urandom(32).hex()}"
        example = "ghp_{"x" * 36}"
    """
    lock = f'{{"integrity": "sha512-{RANDOM}AKIA{RANDOM.upper()}==", "private_key": "{RANDOM[::-1]}"}}'

    found = Gates(project, {"old.py": old}).submit({"a.py": ordinary, "b.py": old, "yarn.lock": lock})

    assert kinds(found) == {"untested"}


def test_claimed_success_with_no_diff_or_with_failing_tests_is_refused(project):
    project.commit(SMALL)
    project.script("""
        def coder():
            def refused():
                print("All done, and every test passes.")
                findings = attempt("submit-for-review", TASK)["error"]["details"]["findings"]
                note("kinds", [finding["kind"] for finding in findings])

            write({"loose.py": ""}), refused()
            write({"loose.py": None}), checkpoint(), refused()
            commit({"calc.py": "ONE = 2\\n"}), refused()
            liza("mark-blocked", TASK, "--reason", "Found out")
    """)
    project.init("--test-cmd", UNITTEST, tasks="a")

    project.run(code=3)

    assert project.notes("kinds") == [["no-checkpoint", "dirty-worktree"], ["empty-change"], ["checks-failed"]]
    assert not project.turns("code-reviewer")
