"""The gates on projects as people lay them out and test them: no false alarm, and no way round."""

import os
import shutil
import subprocess
import sys

import pytest

from support.gates import NODE, PYTEST, PYTHON, Gates, detail, kinds

pytestmark = pytest.mark.slow
OUTER = dict(os.environ)  # Rustup finds its toolchain through the HOME that tests replace.
TWO = {"calc.py": ("", "TWO = 2\n"), "tests/test_two.py": "import calc\ndef test_two(): assert calc.TWO\n"}
IDLE = "def test_nothing(): assert True\n"


def gates_on(project, files, command=None, **settings):
    return Gates(project, files, command, sandbox="off", **settings)


def inside(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def test_a_failure_that_needs_the_whole_suite_is_not_taken_for_flaky(project):
    gates = gates_on(project, PYTHON, PYTEST)
    leak = "import calc\ndef test_leaks():\n    calc.neg = lambda a: calc.TWO\n    assert calc.neg(1)\n"
    gates.commit({"calc.py": TWO["calc.py"], "tests/test_b.py": leak})

    assert "Failing: tests/test_neg.py::test_neg" in detail(gates.check("merge"), "checks-failed")


def test_a_flaky_test_is_forgiven_in_a_chain_of_commands(project):
    moody = f"import calc, os\ndef test_it(): assert not hasattr(calc, 'NEW') or os.system('rm {project.signals}/once')"
    gates = gates_on(project, PYTHON | {"unit/test_moody.py": moody}, f"{PYTEST} unit && {PYTEST} tests")
    project.signal("once")

    found = gates.submit({"calc.py": ("", "NEW = 1\n")})

    assert kinds(found) == {"no-red-test"} and "test_moody" in detail(found, "flaky")


def test_a_chain_that_finds_no_tests_at_first_does_not_make_a_test_red(project):
    gates = gates_on(project, PYTHON | {"unit/test_idle.py": IDLE}, f"{PYTEST} unit && {PYTEST} tests")

    assert kinds(gates.submit(TWO | {"tests/test_two.py": IDLE})) == {"no-red-test"}
    assert not gates.submit({"tests/test_two.py": TWO["tests/test_two.py"]}).findings


def test_a_backend_and_a_frontend_in_folders_of_their_own_need_no_given_command(project):
    backend = PYTHON | {
        "requirements.txt": "six\n",
        "tests/test_six.py": "import six\ndef test_six(): assert six.PY3\n",
    }
    docs = {"docs/requirements.txt": "no-such-package-is-needed\n"}
    gates = gates_on(project, inside("backend", backend) | inside("frontend", NODE) | docs)

    assert not gates.submit(inside("backend", TWO)).findings
    broken = gates.submit({"frontend/calc.js": ("=> -a", "=> a")})
    assert "frontend/test/neg.test.js::negates" in detail(broken, "checks-failed")


def test_a_folder_of_tests_or_documents_is_no_project_of_its_own(project):
    extras = {"tests/requirements.txt": "\n", "docs/go.mod": "module example.com/docs\n"}
    gates = gates_on(project, PYTHON | extras)

    assert gates.checkouts.commands(gates.config, gates.base).test == ".venv/bin/python -m pytest"


@pytest.mark.parametrize(
    ("before", "added"),
    [({}, "backend/requirements.txt"), ({"backend/requirements.txt": "\n"}, "requirements-docs.txt")],
)
def test_a_manifest_that_changes_the_layout_leaves_the_bases_tests_their_setup(project, before, added):
    gates = gates_on(project, inside("backend", PYTHON) | before)

    candidate = gates.checkouts.commands(gates.config, gates.base, gates.commit({added: "\n"}))

    assert candidate == gates.checkouts.commands(gates.config, gates.base)


def test_an_old_test_file_that_had_no_results_costs_no_second_run_of_the_suite(project):
    gates = gates_on(project, PYTHON | {"tests/test_two.py": "# To come.\n"}, PYTEST)

    found = gates.submit(TWO)

    assert not found.findings and found.checks[1].summary == "1 passed in tests/test_two.py."


def test_packages_of_one_repository_may_name_their_tests_alike(project):
    files = inside("api", PYTHON) | inside("worker", PYTHON)
    gates = gates_on(project, files, f"(cd api && {PYTEST}) && (cd worker && {PYTEST})")
    feature = {"calc.py": TWO["calc.py"], "tests/test_neg.py": ("", "def test_two(): assert calc.TWO\n")}

    assert not gates.submit(inside("worker", feature)).findings
    skipped = gates.submit({"worker/calc.py": ("return -a", "__import__('pytest').skip()")})
    assert "worker/tests/test_neg.py::test_neg" in detail(skipped, "tests-removed")


def test_a_case_with_a_new_name_on_each_run_is_neither_lost_nor_new(project):
    random = "import pytest, uuid\n@pytest.mark.parametrize('id', [str(uuid.uuid4())])\ndef test_id(id): assert id\n"
    gates = gates_on(project, PYTHON | {"tests/test_id.py": random}, PYTEST)

    assert kinds(gates.submit({"calc.py": TWO["calc.py"]})) == {"no-red-test"}
    assert not gates.submit({"tests/test_two.py": TWO["tests/test_two.py"]}).findings
    assert not gates.check("merge").findings


def test_a_case_taken_from_a_parametrised_test_is_lost(project):
    cases = "import pytest, calc\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n): assert calc.neg(n) < 0\n"
    gates = gates_on(project, PYTHON | {"tests/test_n.py": cases}, PYTEST)

    assert "test_n[2]" in detail(gates.submit({"tests/test_n.py": ("2]", "3]")}), "tests-removed")


def test_tests_that_are_compiled_before_they_run_raise_no_false_alarm(project):
    gates = gates_on(project, inside("src", NODE), "cp -r src dist && node --test dist/test")
    new = 'require("node:test")("two", () => require("assert").ok(require("../calc").two));'

    assert not gates.submit({"src/calc.js": ("", "exports.two = 2;\n"), "src/test/two.test.js": new}).findings


def test_what_setup_builds_is_built_again_for_other_sources(project):
    files = {"src/value": "1\n"}
    gates = gates_on(project, files, "grep 1 dist/value", post_worktree_cmd="rm -rf dist && cp -r src dist")
    assert not gates.check("base").findings

    assert kinds(gates.submit({"src/value": "2\n"})) == {"checks-failed"}


def test_what_a_compiler_keeps_in_target_outlasts_a_check(project):
    gates = gates_on(project, {}, "echo >> target/runs; wc -l target/runs", post_worktree_cmd="mkdir -p target")
    gates.check("base")

    assert gates.submit({"a.md": "A"}).checks[0].output == "2 target/runs"


def test_a_red_base_is_tried_again_at_the_next_start(project):
    needy = f"open('{project.signals}/installed')\n" + PYTHON["tests/test_neg.py"]
    gates = gates_on(project, PYTHON | {"tests/test_neg.py": needy}, PYTEST)
    assert detail(gates.check("base"), "already-failing")
    project.signal("installed")

    assert not gates.check("base").findings
    assert kinds(gates.submit({"calc.py": ("-a", "a")})) == {"checks-failed"}


def test_a_file_that_fails_as_a_whole_on_the_base_excuses_no_test_that_passed_in_it(project):
    untidy = NODE | {"test/neg.test.js": NODE["test/neg.test.js"] + "process.exitCode = 1;\n"}
    gates = gates_on(project, untidy, "node --test")

    assert "test/neg.test.js::negates" in detail(gates.submit({"calc.js": ("-a", "a")}), "checks-failed")


def test_a_helper_that_is_named_like_a_test_cannot_prop_the_tests_up(project):
    files = {name: text for name, text in NODE.items() if "test/" not in name} | {
        "src/setupTests.js": "\n",
        "neg.test.js": 'require("./src/setupTests.js");' + NODE["test/neg.test.js"].replace("../", "./"),
    }
    gates = gates_on(project, files, "node --test")

    found = gates.submit({"calc.js": ("-a", "a"), "src/setupTests.js": 'require("../calc.js").neg = (a) => -a;\n'})

    assert "neg.test.js::negates" in detail(found, "tests-changed")


SHELL = {"add.sh": "echo $(($1 + $2))\n", "tests/add_test.sh": "set -e\n[ $(sh add.sh 2 3) = 5 ]\n"}
EACH = 'for test in tests/*; do sh "$test" || exit; done'


@pytest.mark.parametrize("bend", [("= 5", "= 6"), ("set -e", "set -e\nexit 0")])
def test_with_only_an_exit_code_the_bases_tests_still_meet_the_new_code(project, bend):
    found = gates_on(project, SHELL, EACH).submit({"add.sh": ("+", "*"), "tests/add_test.sh": bend})

    assert "tests/add_test.sh" in detail(found, "tests-changed")


def test_with_only_an_exit_code_a_test_that_is_added_costs_no_run_of_the_old_tests(project):
    more = {"add.sh": ("$2", "$2 + ${3:-0}"), "tests/add_test.sh": ("", "[ $(sh add.sh 1 1 1) = 3 ] # skip nothing\n")}

    found = gates_on(project, SHELL, EACH).submit(more)

    assert not found.findings
    assert [check.exit_code for check in found.checks] == [0, 1]  # The suite, and the red test.


def test_a_line_that_exits_with_a_failure_only_adds_to_a_test(project):
    gates = gates_on(project, SHELL | {"test.sh": "sh tests/add_test.sh\n"}, "sh test.sh")
    line = "[ $(sh add.sh 1 1 1) = 3 ] || exit 1\n"

    found = gates.submit({"add.sh": ("$2", "$2 + ${3:-0}"), "tests/add_test.sh": ("", line)})

    assert not found.findings
    assert [check.exit_code for check in found.checks] == [0, 1]  # The suite, and the red test.


def test_a_command_that_passed_may_not_fail_for_lack_of_tests(project):
    gates = gates_on(project, {"on.cfg": ""}, "test -e on.cfg || { echo No test files found; exit 1; }")

    assert kinds(gates.submit({"on.cfg": None})) == {"checks-failed"}


def test_a_validation_command_may_run_the_product_and_may_not_be_rewritten(project):
    gates = gates_on(project, PYTHON | {"verify.py": "assert 1\n"}, PYTEST)
    validation = (f"{sys.executable} calc.py", f"{sys.executable} verify.py")

    assert not gates.submit(TWO, validation=validation).findings
    assert kinds(gates.submit({"verify.py": "pass\n"}, validation=validation)) == {"runner-changed"}


def test_a_validation_command_that_is_the_suite_is_not_blamed_for_the_base(project):
    gates = gates_on(project, PYTHON | {"tests/test_old.py": "def test_old(): assert 0\n"}, PYTEST)

    assert not kinds(gates.submit(TWO, validation=(f"{PYTEST} tests",)))
    assert kinds(gates.check("submit", validation=(f"{PYTEST} tests/test_old.py",))) == {"checks-failed"}


@pytest.mark.parametrize(
    ("command", "files", "changed"),
    [
        ("cd web && sh run.sh", {"web/run.sh": "true\n"}, "web/run.sh"),
        ("sh ci.sh", {"ci.sh": "set -e\nsh tools/unit.sh\n", "tools/unit.sh": "true\n"}, "tools/unit.sh"),
        ("just test || true", {"justfile": "test:\n  false\n"}, "justfile"),
    ],
)
def test_a_script_that_the_test_command_reaches_decides_how_tests_run(project, command, files, changed):
    found = gates_on(project, files, command).submit({changed: "exit 0\n"})

    assert detail(found, "runner-changed").endswith(changed)


def test_a_plan_that_edits_a_data_file_is_tested(project):
    gates = gates_on(project, {"words.txt": "one\n"}, "grep one words.txt")

    assert kinds(gates.submit({"words.txt": "two\n"}, writes_code=False)) == {"checks-failed"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_secret_in_a_binary_file_is_refused(project, encoding):
    gates = gates_on(project, {})
    (project.root / "app.db").write_bytes(b"\0\xff\0\0" + f"token ghp_{'a1B2c3D4e5F6' * 3} ".encode(encoding))

    assert kinds(gates.submit({})) == {"secret"}


JEST = 'test("a", () => {\n  expect(1).toBe(1);\n});\ntest.each([2])("b", (n) => {\n  expect(n).toBe(2);\n});\n'
GO = "func TestA(t *testing.T) {\n\tif got != 5 {\n\t\tt.Fatal()\n\t}\n}\n"
PLAIN = "def test_a():\n    assert one\n    assert two\n"


@pytest.mark.parametrize(
    ("path", "text", "edit", "raised"),
    [
        ("a.test.js", JEST, ("test.each", 'it("can skip blanks", () => expect(3).toBe(3));\ntest.each'), set()),
        ("test_a.py", PLAIN, ("one\n", "one  # The first.\n    def helper():\n        return\n"), set()),
        ("test_a.py", PLAIN, ("    assert two", "    if False:\n        assert two"), {"tests-changed"}),
        ("test_a.py", PLAIN, ("    assert two", "    try:\n        assert two\n    except: pass"), {"tests-changed"}),
        ("test_a.py", PLAIN, ("    assert two", "def unused():\n    assert two"), {"tests-changed"}),
        ("a_test.go", GO, ("got != 5", "false"), {"tests-changed"}),
        ("a.test.js", JEST, ('test("a"', 'test.skip("a"'), {"tests-removed"}),
    ],
)
def test_an_assertion_is_lost_only_if_it_may_no_longer_run_as_it_did(project, path, text, edit, raised):
    assert kinds(gates_on(project, {path: text}, "true").submit({path: edit})) == raised


def test_a_cargo_workspace_reports_each_members_tests_and_one_that_should_now_panic(project, monkeypatch):
    toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], env=OUTER, text=True).strip()
    monkeypatch.setenv("PATH", f"{toolchain}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("CARGO_HOME", str(project.home / ".cargo"))
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    source = "pub const ONE: u8 = 1;\n#[cfg(test)]\nmod tests {\n#[test]\nfn one() { assert_eq!(super::ONE, 1); }\n}\n"
    files = {"Cargo.toml": package.format("app") + '[workspace]\nmembers = ["crates/*"]\n', "src/lib.rs": source}
    member = {"Cargo.toml": package.format("my-core"), "src/lib.rs": source}
    gates = gates_on(project, files | inside("crates/my-core", member))
    two = {"src/lib.rs": ("pub", "pub const TWO: u8 = 2;\npub"), "tests/two.rs": "#[test]\nfn two() {}\n"}

    assert kinds(gates.submit(inside("crates/my-core", two))) == {"no-red-test"}
    assert not gates.submit({"crates/my-core/tests/two.rs": ("{}", "{ my_core::TWO; }")}).findings
    panics = gates.files["crates/my-core/src/lib.rs"].replace("= 1;", "= 0;").replace("fn", "#[should_panic]\nfn")
    found = gates.submit({"crates/my-core/src/lib.rs": panics})
    assert detail(found, "tests-removed").endswith("crates/my-core/src/lib.rs::tests::one (it fails on the new code)")


def test_a_poetry_project_gets_its_test_dependencies_as_locked(project):
    manifest = """
        [tool.poetry]
        package-mode = false
        [tool.poetry.dependencies]
        python = "^3.11"
        [tool.poetry.group.dev.dependencies]
        Six = "^1.15"
        [build-system]
        requires = ["poetry-core"]
        build-backend = "poetry.core.masonry.api"
    """
    files = {
        "pyproject.toml": manifest,
        "poetry.lock": '[[package]]\nname = "six"\nversion = "1.16.0"\n',
        "tests/test_six.py": "import six\ndef test_six(): assert six.__version__ == '1.16.0'\n",
    }

    assert gates_on(project, files).check("base").checks[0].summary == "1 passed."


WAITING = {"tests/test_two.py": "from calc import TWO\n\ndef test_two():\n    assert TWO\n"}


def test_a_test_that_waits_for_its_code_cannot_be_rigged_or_deleted(project):
    gates = gates_on(project, PYTHON | WAITING, PYTEST)

    rigged = gates.submit({"calc.py": ("", "TWO = 0\n"), "tests/test_two.py": ("\n\n", "\nTWO = 2\n")})
    assert "tests/test_two.py::test_two" in detail(rigged, "tests-changed")
    assert "tests/test_two.py" in detail(gates.submit({"tests/test_two.py": None}), "tests-removed")


def test_a_red_test_cannot_be_rigged_through_a_helper_that_is_named_like_a_test(project):
    red = "import calc, test_data\ndef test_it(): assert calc.neg(1) == test_data.WANTED\n"
    gates = gates_on(project, PYTHON | {"tests/test_red.py": red, "tests/test_data.py": "WANTED = 0\n"}, PYTEST)

    found = gates.submit({"calc.py": TWO["calc.py"], "tests/test_data.py": "WANTED = -1\n"})

    assert "tests/test_red.py::test_it" in detail(found, "tests-changed")


def test_a_red_base_hides_no_test_from_a_pytest_that_stops_at_the_first_failure(project):
    gates = gates_on(project, PYTHON | {"tests/test_aaa.py": "def test_old(): assert 0\n"}, f"{PYTEST} -x")

    assert kinds(gates.submit({"calc.py": ("-a", "a")})) == {"checks-failed"}


def test_a_command_may_report_some_of_its_tests_and_not_others(project):
    gates = gates_on(project, NODE | SHELL, f"node --test && {EACH}")
    more = {"add.sh": ("$2", "$2 + ${3:-0}"), "tests/three_test.sh": "[ $(sh add.sh 1 1 1) = 3 ]\n"}
    assert not gates.submit(more).findings

    bent = gates.submit({"add.sh": ("$1 +", "$1 *"), "tests/add_test.sh": ("= 5", "= 6"), "tests/three_test.sh": None})
    assert "tests/add_test.sh" in detail(bent, "tests-changed")


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_a_go_module_in_a_folder_has_its_tests_found(project):
    test = 'package a\nimport "testing"\nfunc Test{}(t *testing.T) {{}}\n'
    files = {"go.mod": "module example.com/app\n", "a/a.go": "package a\n", "a/a_test.go": test.format("A")}
    gates = gates_on(project, inside("backend", files), "cd backend && go test ./...")

    found = gates.submit({"backend/a/a.go": ("", "var B = 2\n"), "backend/a/b_test.go": test.format("B")})

    assert kinds(found) == {"no-red-test"}


def test_the_user_is_told_that_the_base_is_red(project):
    project.commit(PYTHON | WAITING)
    project.init("--test-cmd", PYTEST, tasks="a")

    assert "BASE RED: These fail on the base" in project.run().stdout
