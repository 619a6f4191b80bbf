"""Rust: each test is named by the file that holds it, and a run can be narrowed to such files."""

import re

import pytest

from liza.languages.detection import detect
from liza.languages.project import Project
from liza.languages.runners.base import Case
from liza.languages.runners.cargo_output import CargoOutput
from liza.languages.runners.rust_modules import file_of_test, name_filters
from liza.languages.rust import Rust
from support.gates import Gates, kinds
from support.toolchains import needs, run_tests, use_rust

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
INLINE = "#[cfg(test)]\nmod tests {{\n    #[test]\n    fn one() {{ {} }}\n}}\n"
CALC = {
    "Cargo.toml": PACKAGE.format("calc"),
    "src/lib.rs": "pub mod parse;\n" + INLINE.format(""),
    "src/parse.rs": "/// ```\n/// calc::parse::ONE;\n/// ```\npub const ONE: u8 = 1;\n"
    + INLINE.format('assert!(super::ONE == 1, "not one");'),
    "tests/api.rs": '#[test]\nfn works() {}\n#[test]\n#[ignore = "needs a disk"]\nfn saves() {}\n',
}
IN_PARSE = {"src/parse.rs::parse::tests::one": "passed", "src/parse.rs::parse::ONE (doc)": "passed"}
IN_API = {"tests/api.rs::works": "passed", "tests/api.rs::saves": "skipped"}
RESULTS = IN_PARSE | IN_API | {"src/lib.rs::tests::one": "passed"}
MODULES = {
    "src/lib.rs": 'mod a; mod b; mod inline { mod deep; } mod tests {}\n#[path = "os/unix.rs"]\npub mod sys;',
    "src/a.rs": "mod tests;",
    "src/a/tests.rs": "",
    "src/b/mod.rs": "mod tests {}",
    "src/inline/deep.rs": "",
    "src/os/unix.rs": "",
    "src/tests.rs": "",
}


@pytest.mark.parametrize(
    ("test", "file"),
    [
        ("tests::one", "src/lib.rs"),
        ("a::tests::one", "src/a/tests.rs"),
        ("b::tests::one", "src/b/mod.rs"),
        ("inline::deep::one", "src/inline/deep.rs"),
        ("sys::tests::one", "src/os/unix.rs"),
    ],
)
def test_a_module_path_leads_to_its_file(test, file):
    assert file_of_test("src/lib.rs", test, MODULES, MODULES.get) == file


@pytest.mark.parametrize("text", ["#[test]\nfn one() {}", "cases! { one }"])
def test_tests_at_the_top_of_a_crate_have_no_filter(text):
    assert name_filters("src/lib.rs", text) is None


def test_a_result_that_other_output_parted_from_its_name_is_still_read():
    output = CargoOutput()
    lines = ["     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)", "running 2 tests"]
    lines += ["test good ... hello", "ok", "test bad ... hello", "FAILED", "failures:", "failures:", "    bad"]
    for line in [*lines, "test result: FAILED. 1 passed; 1 failed"]:
        output.read(line)

    assert list(output.programs[0].cases.values()) == [Case("good", "passed"), Case("bad", "failed")]


@pytest.mark.parametrize(
    ("added", "differs"),
    [
        ('[[test]]\nname = "a"', False),
        ('[[test]]\nname = "a"\nharness = false', True),
        ("[lib]\ndoctest = false", True),
    ],
)
def test_only_a_switch_that_turns_tests_off_is_a_setting(added, differs):
    before, after = (Rust().test_settings("Cargo.toml", PACKAGE + text, set()) for text in ("", added))
    assert (before != after) == differs


@pytest.mark.parametrize(
    ("options", "source", "chosen"),
    [
        (["", "--all-features"], "", "--all-features"),
        (["--features a", "--features 'a b'", "--features ${{ matrix.features }}"], "", "--features a,b"),
        (["--all-features", "--features a"], '#![cfg_attr(feature = "b", feature(test))]', "--features a"),
        (["--no-default-features # --all-features"], "", None),
    ],
)
def test_features_that_ci_tests_are_tested_too(options, source, chosen):
    files = {
        "Cargo.toml": "[features]\na = []\nb = []\n",
        "src/lib.rs": source,
        ".github/workflows/ci.yml": "".join(f"- run: cargo test {option}\n" for option in options),
    }
    command = detect(Project(files, files.get)).test

    assert re.findall(r"--no-fail-fast ?(--\S+(?: [\w,]+)?)?", command) == (["", chosen] if chosen else [""])


@pytest.mark.slow
@needs("cargo")
class TestWithCargo:
    @pytest.fixture(autouse=True)
    def toolchain(self, project, monkeypatch):
        use_rust(project, monkeypatch)

    def test_each_test_is_named_by_its_file(self, project):
        gates = Gates(project, CALC)

        for command in (None, "cargo test -q", "cargo test --verbose -- --nocapture --test-threads=1"):
            result = run_tests(gates, command)
            assert result.tests == RESULTS
            assert result.reasons == {"tests/api.rs::saves": "needs a disk"}

        command = "(cd . && cargo test --workspace --all-features)"
        assert run_tests(gates, command, only=("src/parse.rs",)).tests == IN_PARSE
        assert run_tests(gates, command, only=("tests/api.rs",)).tests == IN_API

    def test_failures_have_reasons_and_a_kept_build_is_never_stale(self, project):
        gates = Gates(project, CALC)

        # It is alone in its file, since the abort could cut another test's line short.
        aborts = "#[test]\nfn works() { std::process::abort() }\n"
        gates.commit({"src/parse.rs": ("= 1;", "= 2;"), "tests/api.rs": aborts})
        result = run_tests(gates)
        assert result.failed == {"src/parse.rs::parse::tests::one", "tests/api.rs"}
        assert result.reasons["src/parse.rs::parse::tests::one"] == "not one"
        assert "SIGABRT" in result.reasons["tests/api.rs"]

        gates.commit({"src/parse.rs": ("= 2;", "= TWO;")})
        result = run_tests(gates)
        assert result.tests == {"src/parse.rs": "failed"}
        assert "cannot find value `TWO`" in result.reasons["src/parse.rs"]

        assert run_tests(gates, commit=gates.base).tests == RESULTS

    def test_members_with_the_same_file_names_are_told_apart(self, project):
        files = {"rust/Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n'}
        for name in "ab":
            files[f"rust/{name}/Cargo.toml"] = PACKAGE.format(name)
            files[f"rust/{name}/src/lib.rs"] = "//! ```\n//! ();\n//! ```\n"
            files[f"rust/{name}/tests/api.rs"] = f'#[test]\nfn works() {{ assert_eq!("{name}", "a") }}\n'
        result = run_tests(Gates(project, files))

        assert result.failed == {"rust/b/tests/api.rs::works"}
        docs = {f"rust/{name}/src/lib.rs::crate (doc)" for name in "ab"}
        assert result.passed == {"rust/a/tests/api.rs::works", *docs}

    def test_a_target_that_cargo_refuses_to_run_alone_takes_the_whole_suite(self, project):
        manifest = CALC["Cargo.toml"] + '[features]\nx = []\n[[test]]\nname = "api"\nrequired-features = ["x"]\n'
        result = run_tests(Gates(project, CALC | {"Cargo.toml": manifest}), only=("tests/api.rs",))

        assert result.code == 0 and "src/lib.rs::tests::one" in result.passed

    def test_a_test_behind_a_feature_is_run_and_seen_red(self, project):
        files = CALC | {
            "Cargo.toml": CALC["Cargo.toml"] + "[features]\nbig = []\n",
            ".github/workflows/ci.yml": "- run: cargo test --all-features\n",
            "src/lib.rs": "pub mod parse;\npub const BIG: u8 = 1;\n",
        }
        test = '#[cfg(feature = "big")]\n#[test]\nfn big() { assert_eq!(calc::BIG, 9) }\n'
        found = Gates(project, files).submit({"src/lib.rs": ("= 1", "= 9"), "tests/big.rs": test})

        assert not kinds(found)
        assert found.checks[-1].summary.endswith("1 failed in tests/big.rs.")

    def test_a_module_of_an_integration_test_runs_without_the_other_programs(self, project):
        files = CALC | {"tests/all/main.rs": "mod text;\n", "tests/all/text.rs": "#[test]\nfn reads() {}\n"}
        result = run_tests(Gates(project, files), only=("tests/all/text.rs",))

        assert result.tests == {"tests/all/text.rs::text::reads": "passed"}
