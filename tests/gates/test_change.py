"""What counts as code and as tests in a real commit, and the commits that mix its two sides."""

import pytest

from liza.gates import assertions, runner_changes
from liza.gates.change import Change
from support.gates import Gates

LIB = "pub fn twice(n: i32) -> i32 { n * 2 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() { assert!(a); }\n}\n"
MORE = LIB.replace("assert!(a);", "assert!(a); assert!(b);")


def change_of(project, files, changes):
    gates = Gates(project, files)
    return Change(gates.checkouts.repo, gates.base, gates.commit(changes))


def test_a_comment_among_inline_tests_is_no_finding(project):
    gates = Gates(project, {"src/lib.rs": LIB}, "true", sandbox="off")

    assert not gates.submit({"src/lib.rs": ("    #[test]", "    // The smallest case.\n    #[test]")}).findings


def test_each_side_of_a_change_gets_the_inline_tests_of_the_other(project):
    files = {"src/lib.rs": LIB, "src/same.rs": LIB}
    change = change_of(project, files, {"src/lib.rs": MORE.replace("n * 2", "n + n"), "src/same.rs": MORE})
    assert (change.code, change.inline_tests) == (["src/lib.rs"], ["src/lib.rs", "src/same.rs"])

    old_code, old_tests = change.with_base_code(), change.with_base_tests()

    assert change.repo.read(old_code, "src/lib.rs").split() == MORE.split()
    assert change.repo.read(old_tests, "src/lib.rs").split() == LIB.replace("n * 2", "n + n").split()
    assert [change.repo.read(commit, "src/same.rs") for commit in (old_code, old_tests)] == [MORE, LIB]


def test_a_module_that_is_only_compiled_for_tests_is_test_code(project):
    files = {"src/lib.rs": "#[cfg(test)]\nmod checks;\nmod real;\nmod hidden;\n", "src/hidden.rs": "fn a() {}\n"}
    new = dict.fromkeys(["src/checks.rs", "src/checks/deep.rs", "src/real.rs", "src/hidden.rs"], "fn b() {}\n")

    change = change_of(project, files, new | {"src/lib.rs": ("mod hidden", "#[cfg(test)]\nmod hidden")})

    assert change.tests == ["src/checks.rs", "src/checks/deep.rs"]
    assert change.code == ["src/hidden.rs", "src/lib.rs", "src/real.rs"]


def test_deleted_data_of_the_tests_is_found_unless_it_was_moved(project):
    files = {f"a/testdata/{name}": name for name in ("gone.go", "moved.txt", "README.md")}
    files |= {"tests/gone.json": "{}", "src/__snapshots__/a.test.js.snap": "a"}
    change = change_of(project, files, dict.fromkeys(files) | {"b/testdata/renamed.txt": "moved.txt"})

    removed, _ = assertions.weakened_tests(change, ())

    assert removed == {"a/testdata/gone.go", "tests/gone.json", "src/__snapshots__/a.test.js.snap"}


def test_bytes_and_modes_that_text_does_not_show_are_still_a_change(project):
    gates = Gates(project, {"run.sh": "true\n", "a b\n.py": "x = 1\n"})
    (project.root / "latin.py").write_bytes(b"x = '\xe9'\r\n")
    base = gates.commit({})
    (project.root / "latin.py").write_bytes(b"x = '\xe8' # Why.\r\n")
    (project.root / "run.sh").chmod(0o755)

    commit = gates.commit({"run.sh": "# Why.\ntrue\n", "a b\n.py": "x = 1  # Why.\n"})

    assert Change(gates.checkouts.repo, base, commit).code == ["latin.py", "run.sh"]


@pytest.mark.parametrize(
    ("path", "text", "decides"),
    [
        ("conftest.py", "# Why.\nA = 1\n", False),
        ("conftest.py", "A = 2\n", True),
        ("tests/conftest.py", "B = 1\n", True),
        ("pytest.ini", "", True),
        (".mocharc.yml", "grep: nothing\n", True),
    ],
)
def test_new_settings_decide_how_tests_run_and_a_comment_in_old_ones_does_not(project, path, text, decides):
    gates = Gates(project, {"conftest.py": "A = 1\n"})
    change = Change(gates.checkouts.repo, gates.base, gates.commit({path: text}))

    assert runner_changes.changed_files(change, gates.checkouts.project(gates.base), "true", "") == [path] * decides


def test_the_bases_tests_keep_a_new_file_that_the_new_build_names(project):
    files = {"CMakeLists.txt": "add_executable(old tests/old.c)\n", "tests/old.c": "int a;\n"}
    changes = {"CMakeLists.txt": ("", "add_executable(new tests/new.c)\n"), "tests/new.c": "\n", "tests/other.c": "\n"}
    change = change_of(project, files, changes)

    kept = change.repo.files(change.with_base_tests())

    assert "tests/new.c" in kept and "tests/other.c" not in kept
