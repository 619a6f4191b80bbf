"""What Liza makes of a JavaScript project's files, and of TAP and Bun's output."""

import json

import pytest

from liza.languages.javascript import JavaScript
from liza.languages.paths import is_manifest, is_test_code, is_test_file
from liza.languages.project import Project
from liza.languages.runners.base import Case, Run
from liza.languages.runners.bun import BunTest
from liza.languages.runners.tap import cases_of_file

BERRY_LOCK = "__metadata:\n  version: 8\n"


def package(scripts=None, **keys):
    return json.dumps({"scripts": scripts or {"test": "jest"}, "devDependencies": {"left": "1"}, **keys})


def project_of(files):
    return Project(files, files.__getitem__)


def guesses(files):
    return JavaScript().guesses(project_of({"package.json": package(), **files}), test_given=False)


def commands(scripts, files=None):
    """Each test command, in the order in which it is first tried."""
    found = guesses({"package.json": package(scripts), **(files or {})})
    return list(dict.fromkeys(guess.test for guess in found))


@pytest.fixture(autouse=True)
def install_managers(tmp_path, monkeypatch):
    """PATH holds no manager, until the test calls this."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def install():
        for name in ("pnpm", "yarn", "bun"):
            (tmp_path / name).touch(0o755)

    return install


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({}, "npm install --no-package-lock --no-audit --no-fund", "npm test"),
        ({"npm-shrinkwrap.json": ""}, "npm ci --no-audit --no-fund", "npm test"),
        ({"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
        ({"pnpm-workspace.yaml": ""}, "pnpm install --no-lockfile", "pnpm test"),
        ({"yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
        ({"yarn.lock": BERRY_LOCK, ".yarnrc.yml": "yarnPath: y.cjs"}, "yarn install --immutable", "yarn test"),
        ({"bun.lockb": ""}, "bun install --frozen-lockfile", "bun run test"),
        (
            {"yarn.lock": "", "package-lock.json": "", "package.json": package(packageManager="npm@10.1.0")},
            "npm ci --no-audit --no-fund",
            "npm test",
        ),
    ],
)
def test_the_projects_own_manager_installs_and_runs(install_managers, files, setup, test):
    install_managers()

    first = guesses(files)[0]

    assert (first.setup, first.test) == (setup, test)


@pytest.mark.parametrize(
    ("files", "fetched"),
    [
        ({"package.json": package(packageManager="pnpm@9.1.1+sha512.ab")}, "pnpm@9.1.1"),
        ({"package.json": package(packageManager="pnpm@9.1.1; rm -r .")}, "pnpm@9.1.1"),
        ({"package.json": package(devEngines={"packageManager": {"name": "pnpm", "version": "^10"}})}, "pnpm@10"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8"),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'", "pnpm-workspace.yaml": "onlyBuiltDependencies: []"}, "pnpm@10"),
        ({"yarn.lock": ""}, "yarn@1"),
        ({"yarn.lock": BERRY_LOCK}, "@yarnpkg/cli-dist@4"),
        ({"bun.lock": ""}, "bun@latest"),
    ],
)
def test_a_missing_manager_is_fetched_in_a_version_that_fits(files, fetched):
    assert f"--package={fetched} --call" in guesses(files)[0].setup


def test_a_lock_file_that_is_out_of_date_has_a_later_guess_that_does_not_write_it():
    found = guesses({"package-lock.json": ""})

    assert (found[1].setup, found[1].test) == ("npm install --no-save --no-audit --no-fund", "npm test")
    assert len({guess.name for guess in found}) == len(found)


@pytest.mark.parametrize(
    ("scripts", "expected"),
    [
        ({"test": "xo && ava && tsd"}, ["npm test", "ava"]),
        ({"test": "tap", "posttest": "npm run lint", "lint": "eslint ."}, ["npm test", "tap"]),
        ({"test": "eslint . && tsc && mocha 'a && b'"}, ["npm test", "tsc && mocha 'a && b'"]),
        ({"test": "standard && node test.js"}, ["npm test", "node test.js"]),
        (
            {"test": "run-s test:*", "test:lint": "xo", "test:unit": "jest", "test:watch": "jest --watch"},
            ["xo && jest && jest", "jest && jest", "npm run test:unit"],
        ),
        (
            {"test": "xo && c8 npm run unit", "unit": "mocha"},
            ["npm test", "c8 npm run unit", "npm run unit"],
        ),
        ({"test": "jest", "build": "tsc"}, ["npm test", "npm run build && npm test"]),
        ({"test": "jest", "pretest": "npm run build", "build": "tsc"}, ["npm test"]),
        ({"test": "npm test"}, ["npm test"]),
        ({"test:e2e": "playwright test", "test:unit": "vitest"}, ["npm run test:unit"]),
        ({"test": 'echo "Error: no test specified" && exit 1'}, [None]),
        ({"test": ["not", "text"]}, [None]),
    ],
)
def test_the_test_script_comes_first_and_then_its_parts(scripts, expected):
    assert commands(scripts) == expected


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("mocha -w test", "mocha test"),
        ("node --test --watch", "node --test"),
        ("ava --watch --verbose", "ava --verbose"),
        ("ng test", "ng test --watch=false"),
        ("karma start karma.js", "karma start karma.js --single-run"),
        ("jest -w 2 --watchman", "npm test"),
    ],
)
def test_no_command_waits_for_changes(script, command):
    assert commands({"test": script})[0] == command


def test_a_runner_among_the_dependencies_stands_in_for_a_script():
    manifest = json.dumps({"devDependencies": {"vitest": "3"}})

    assert guesses({"package.json": manifest, "src/a.test.ts": ""})[0].test == "vitest run"


def test_tests_that_import_a_build_get_one_first_unless_it_is_tracked():
    scripts = {"test": "mocha", "build": "tsc"}
    files = {"test/a.js": 'require("../dist/a")'}

    assert commands(scripts, files)[0] == "npm run build && npm test"
    assert commands(scripts, files | {"dist/a.js": ""})[0] == "npm test"


def test_a_workspace_with_no_test_script_at_the_top_runs_those_of_its_packages():
    top = package({"lint": "xo"}, workspaces=["packages/*"])
    members = {"packages/a/package.json": package(), "packages/a/fixture/package.json": package()}
    pnpm = {"package.json": "{}", "pnpm-workspace.yaml": "packages:\n  - 'packages/*' # All.\n"}

    assert guesses(members | {"package.json": top})[0].test == "npm test --workspaces --if-present"
    assert guesses(members | pnpm)[0].test == "pnpm --recursive --no-bail run test"
    yarn = guesses(members | {"package.json": top, "yarn.lock": ""})[0].test
    assert "cd packages/a " in yarn and "yarn test" in yarn and "fixture" not in yarn


def test_files_are_known_by_their_names():
    tests = ["index.test-d.ts", "test-d/a.ts", "types/index.tst.ts", "spec/addSpec.js", "lib/add-spec.js", "test.tsx"]
    assert all(map(is_test_file, tests))
    assert all(map(is_test_code, ["spec/helper.js", "tap-snapshots/a.cjs", "test.js.snap"]))
    assert not any(map(is_test_code, ["index.d.ts", "spec/design.md", "src/inspect.js"]))
    assert all(map(is_manifest, ["pnpm-workspace.yaml", ".yarnrc.yml", "patches/left+1.0.0.patch"]))
    settings = ["ava.config.mjs", ".taprc", ".c8rc.json", ".nycrc", "bunfig.toml", "test/mocha.opts"]
    assert all(map(JavaScript.settings_files.search, settings))


def test_a_script_that_the_test_script_reaches_is_a_setting_and_another_is_not():
    def settings(**scripts):
        text = package({"test": "npm run all", "all": "npm run first", "first": "a", "docs": "b", **scripts})
        return JavaScript().test_settings("package.json", text, set())

    assert settings(first="true") != settings()
    assert settings(docs="true") == settings()


@pytest.mark.parametrize(
    ("reason", "hint"),
    [
        ("sharp is not installed", "npm install --no-save --no-audit --no-fund sharp"),
        ("Cannot find module 'sharp/lib'", "npm install --no-save --no-audit --no-fund sharp"),
        ("docker is not installed", None),
        ("only on Windows", None),
    ],
)
def test_a_hint_names_only_a_package_that_the_project_does(reason, hint):
    project = project_of({"package.json": package(peerDependencies={"sharp": "*"})})

    assert JavaScript().install_hint(reason, project) == hint


TAP = """TAP version 14
ok 1 - alone
# Subtest: outer
    # Subtest: inner \\# 1
        not ok 1 - should be equal
          ---
          source: |
            ok 7 - only quoted
          ...
        1..1
    not ok 1 - inner \\# 1 # time=1ms
    ok 2 - fine
not ok 2 - outer # time=2.5ms
ok 3 - later # SKIP needs a disk
"""


def test_tap_is_read_by_test_and_not_by_assertion():
    assert cases_of_file("t.js", TAP, ok=False) == [
        Case("t.js::outer", "passed"),
        Case("t.js::outer::inner # 1", "failed", "should be equal"),
        Case("t.js::later", "skipped", "needs a disk"),
        Case("t.js::(top level)", "passed"),
    ]
    assert cases_of_file("t.js", "1..0 # SKIP no disk\n", ok=True) == [Case("t.js", "skipped", "no disk")]
    assert cases_of_file("t.js", "ok 1\n", ok=False, error="Error: x")[-1] == Case("t.js", "failed", "Error: x")


def test_buns_output_in_a_workspace_is_read_with_paths_from_the_top(tmp_path):
    tracked = ["package.json", "packages/a/package.json", "packages/a/x.test.ts"]
    bun = BunTest(Run(tmp_path, tmp_path, tmp_path, tracked, "make", None, None, "make", {}))
    lines = ["bun test v1.3.0", "x.test.ts:", "error: no luck", "(fail) sum > adds [0.10ms]", "(pass) two"]
    recap = ["1 tests failed:", "(fail) sum > adds [0.10ms]", " 1 pass"]
    for line in lines + recap:
        bun.watch(f"a test: {line}")
    assert bun.report() is None

    bun.watch("a test: Ran 2 tests across 1 file.")

    assert bun.report() == [
        Case("packages/a/x.test.ts::sum::adds", "failed", "error: no luck"),
        Case("packages/a/x.test.ts::two", "passed"),
    ]
