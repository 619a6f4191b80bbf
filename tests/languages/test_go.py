"""Go: which modules are tested, and what each test did."""

import pytest

from liza.languages.detection import detect
from liza.languages.project import Project
from liza.languages.runners.base import Case
from liza.languages.runners.go import read_output
from support.gates import Gates
from support.toolchains import needs, run_tests


def go_tests(package, imports="", **bodies):
    functions = "".join(f"func {name}(t *testing.T) {{ {body} }}\n" for name, body in bodies.items())
    return f'package {package}\nimport ("testing"; {imports})\n{functions}'


CALC = {
    "go.mod": "module example.com/calc\ngo 1.18\n",
    "calc.go": "package calc\nvar One = 1\n",
    "calc_test.go": go_tests("calc", TestOne='t.Run("small one", func(t *testing.T) {})', TestSkips='t.Skip("no db")'),
    "more_test.go": go_tests("calc", TestFails='t.Errorf("got %d", One)'),
    "sub/sub_test.go": go_tests("sub", TestOne=""),
}
RESULTS = {
    "calc_test.go::TestOne": "passed",
    "calc_test.go::TestOne/small_one": "passed",
    "calc_test.go::TestSkips": "skipped",
    "more_test.go::TestFails": "failed",
    "sub/sub_test.go::TestOne": "passed",
}


@pytest.mark.parametrize(
    ("files", "part"),
    [
        ({"go.mod": "", "tools/go.mod": "", "_examples/a/go.mod": "", "_examples/a/a_test.go": ""}, "go test ./..."),
        ({"go.mod": "", "v2/go.mod": "", "v2/a/a_test.go": ""}, "in . v2;"),
        ({"go.work": "use (\n./a // ./c\n)\nuse ./b\n", "a/go.mod": "", "b/go.mod": "", "c/go.mod": ""}, "in a b;"),
        ({"services/a b/go.mod": "", "services/a b/a_test.go": ""}, "in 'services/a b';"),
    ],
)
def test_every_module_of_the_project_is_tested(files, part):
    assert part in detect(Project(files, files.get)).test


def test_a_vendored_module_downloads_nothing():
    files = {"go.mod": "", "vendor/modules.txt": ""}
    assert detect(Project(files, files.get)).setup is None


@pytest.mark.parametrize(
    ("output", "case"),
    [
        ("=== RUN   TestA\nhalf a line--- PASS: TestA (0.00s)\nPASS\n", Case("TestA", "passed")),
        ("=== RUN   TestA\npanic: test timed out\n", Case("TestA", "failed", "panic: test timed out")),
        ("=== RUN   TestA\n--- FAIL: TestA (0.00s)\npanic: oh\n", Case("TestA", "failed", "panic: oh")),
        ("=== RUN   TestA\n    a.go:3: \n   \tError\n--- FAIL: TestA (0.00s)\n", Case("TestA", "failed", "Error")),
    ],
)
def test_output_is_read(output, case):
    assert read_output(output) == [case]


@pytest.mark.slow
@needs("go", "make")
class TestWithGo:
    def test_each_test_is_reported_however_go_is_started(self, project):
        gates = Gates(project, CALC | {"Makefile": "test:\n\tgo test ./...\n"})

        for command in (None, None, "go test -json ./... > out.json", "go test -v -count=2 ./...", "make test"):
            result = run_tests(gates, command)
            assert result.tests == RESULTS
            assert result.reasons == {"calc_test.go::TestSkips": "no db", "more_test.go::TestFails": "got 1"}

        assert run_tests(gates, only=("sub/sub_test.go",)).tests == {"sub/sub_test.go::TestOne": "passed"}
        assert run_tests(gates, only=("more_test.go",)).tests == {"more_test.go::TestFails": "failed"}

    def test_a_package_that_does_not_build_fails_with_the_first_error(self, project):
        gates = Gates(project, CALC | {"calc.go": "package calc\nvar One = two\n"})

        for command in (None, "go test -json ./..."):
            result = run_tests(gates, command)
            assert result.failed == {"calc_test.go", "more_test.go"}
            assert "undefined: two" in result.reasons["calc_test.go"]
            assert result.passed == {"sub/sub_test.go::TestOne"}

    def test_a_broken_package_without_tests_is_not_hidden_by_a_failing_test(self, project):
        gates = Gates(project, CALC | {"cmd/main.go": "package main\nfunc main() { nothing() }\n"})

        assert run_tests(gates).failed == {"more_test.go::TestFails", "example.com/calc/cmd"}

    def test_a_test_sees_neither_our_flags_nor_a_verbose_run(self, project, monkeypatch):
        monkeypatch.setenv("GOFLAGS", "-count=1")
        tests = go_tests(
            "calc",
            '"os"',
            TestFlags='if os.Getenv("GOFLAGS") != "-count=1" { t.Fail() }',
            TestQuiet="if testing.Verbose() { t.Fail() }",
            TestLoud="if !testing.Verbose() { t.Fail() }",
        )
        result = run_tests(Gates(project, {"go.mod": CALC["go.mod"], "a_test.go": tests}))

        assert result.passed == {"a_test.go::TestFlags", "a_test.go::TestQuiet"}
        assert result.failed == {"a_test.go::TestLoud"}

    def test_a_failure_in_one_module_of_a_workspace_does_not_hide_the_next(self, project):
        files = {
            "go.work": "go 1.18\nuse (\n./a\n./b\n)\n",
            "a/go.mod": "module a\ngo 1.18\n",
            "a/a_test.go": go_tests("a", TestIt='panic("oh")'),
            "b/go.mod": "module b\ngo 1.18\n",
            "b/b_test.go": go_tests("b", TestIt=""),
        }
        result = run_tests(Gates(project, files))

        assert result.tests == {"a/a_test.go::TestIt": "failed", "b/b_test.go::TestIt": "passed"}
        assert result.code and result.cut_short
