"""CMake projects: finding how to build their tests, and reading ctest."""

import json

import pytest

from liza.languages.c import C
from liza.languages.detection import detect
from liza.languages.paths import is_test_file
from liza.languages.project import Project
from support.gates import Gates, detail, kinds
from support.toolchains import needs, run_tests

HEAD = "cmake_minimum_required(VERSION 3.20)\nproject(Sum C)\nadd_library(sum sum.c)\n"
TESTS = """
function(sum_test name file)
  add_executable(${name} ${file})
  target_link_libraries(${name} sum)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
sum_test(adds tests/adding.c)
sum_test(zero tests/nothing.c)
"""
PROGRAM = "#include <assert.h>\nint sum(int, int);\nint main(void) {{ assert({}); return 0; }}\n"
SUM = {
    "CMakeLists.txt": f'{HEAD}option(SUM_BUILD_TESTS "" OFF)\nif(SUM_BUILD_TESTS)\nenable_testing(){TESTS}endif()\n',
    "sum.c": "int sum(int a, int b) { return a + b; }\n",
    "tests/adding.c": PROGRAM.format("sum(2, 3) == 5"),
    "tests/nothing.c": PROGRAM.format("sum(0, 0) == 0"),
}
RESULTS = {"tests/adding.c::adds": "passed", "tests/nothing.c::zero": "passed"}
ENABLED = "project(Sum)\ninclude(CTest)\n"
PRESETS = json.dumps({"testPresets": [{"configurePreset": "msvc"}, {"configurePreset": "default"}]})


def detected(script, others):
    files = {"CMakeLists.txt": script, **others}
    return detect(Project(files, files.get)).test


@pytest.mark.parametrize(
    ("script", "others", "part"),
    [
        (ENABLED + 'option(${PROJECT_NAME}_BuildTests "" OFF)', {}, "liza -DSum_BuildTests=ON &&"),
        (ENABLED + 'option(SUM_DISABLE_TESTS "")\noption(SUM_FUZZ_TESTS "")\noption(USE_LATEST "")', {}, "liza &&"),
        (ENABLED + "if(BUILD_TESTING AND NOT WIN32)", {}, "-DBUILD_TESTING=ON"),
        ("project(Sum)", {"test/CMakeLists.txt": "ENABLE_TESTING()"}, "--test-dir build-liza/test "),
        (ENABLED, {"CMakePresets.json": PRESETS}, "--preset=default"),
        (ENABLED + "add_executable(a EXCLUDE_FROM_ALL a.c)\nadd_custom_target(tests)", {}, "--target tests && ctest"),
        (ENABLED, {"Makefile": "test: all\n\tcd build && ctest\n"}, "make test"),
        (ENABLED, {"Makefile": "test: all\n\t./demo\n"}, "ctest"),
        ("# enable_testing()", {"Makefile": "check:\n\t./demo\n"}, "make check"),
    ],
)
def test_the_command_is_guessed(script, others, part):
    assert part in detected(script, others)


def test_a_word_that_ends_in_test_does_not_make_a_test_file():
    tests = ["test.c", "xmltest.cpp", "src/url_unittest.cc", "tests/misc_tests.c", "tests/test-reader.c"]
    assert list(filter(is_test_file, [*tests, "latest.c", "contest.cpp", "gui/alphatest.cpp"])) == tests


def test_the_tests_of_a_bundled_library_are_not_the_projects():
    assert detected("project(Sum)", {"third_party/zip/CMakeLists.txt": "enable_testing()"}) is None


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        ("sum.c", "sum.c more.c", False),
        ("# End", "sum_test(more more.c)", False),
        ("# End", "add_test(NAME bad COMMAND bad)\nset_tests_properties(bad PROPERTIES WILL_FAIL ON)", False),
        ("# End", "set_tests_properties(adds PROPERTIES WILL_FAIL ON)", True),
        ("# End", "set_property(TEST ${all} PROPERTY PASS_REGULAR_EXPRESSION .*)", True),
        ("# End", "add_compile_definitions(NDEBUG)", True),
        ("COMMAND ${name}", "COMMAND ${name} --list", True),
    ],
)
def test_adding_to_the_build_changes_no_setting_of_the_tests(old, new, differs):
    script = SUM["CMakeLists.txt"] + "# End"
    before, after = (C().test_settings("CMakeLists.txt", text, set()) for text in (script, script.replace(old, new)))
    assert (before != after) == differs


@pytest.mark.slow
@needs("cmake", "cc", "make", "ninja")
class TestWithCMake:
    def test_broken_code_is_refused_with_no_options(self, project):
        found = Gates(project, SUM).submit({"sum.c": ("a + b", "a * b")})

        assert "Failing: tests/adding.c::adds\n" in detail(found, "checks-failed")

    def test_a_new_test_is_seen_red_and_raises_nothing(self, project):
        feature = {
            "sum.c": ("return", "return a < 0 ? 0 :"),
            "tests/negative.c": PROGRAM.format("sum(-1, 5) == 0"),
            "CMakeLists.txt": ("endif", "sum_test(negative tests/negative.c)\nendif"),
        }
        found = Gates(project, SUM).submit(feature)

        assert not kinds(found)
        assert found.checks[-1].summary.endswith("1 failed in tests/negative.c.")

    @pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
    def test_a_kept_build_follows_the_checkout(self, project, monkeypatch, generator):
        monkeypatch.setenv("CMAKE_GENERATOR", generator)
        gates = Gates(project, SUM)
        assert run_tests(gates).tests == RESULTS
        assert run_tests(gates, "test -e build-liza/adds").code == 0
        assert run_tests(gates, only=("tests/nothing.c",)).tests == {"tests/nothing.c::zero": "passed"}

        gates.commit({"sum.c": ("a + b", "a * b")})
        assert "sum(2, 3) == 5" in run_tests(gates).reasons["tests/adding.c::adds"]

        gates.commit({"sum.c": ("a * b", "a * c")})
        result = run_tests(gates)
        assert result.tests == {"sum.c": "failed"} and result.code and not result.no_tests
        assert "error" in result.reasons["sum.c"]
        assert "sum.c" in run_tests(gates, "cmake --build build-liza; ctest --test-dir build-liza").failed

        assert run_tests(gates, commit=gates.base).tests == RESULTS

    def test_behind_make_each_kind_of_result_is_read(self, project):
        more = """
            add_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/tests/skip.sh)
            set_tests_properties(script PROPERTIES SKIP_RETURN_CODE 77)
            set_tests_properties(zero PROPERTIES DISABLED ON)
            add_test(NAME missing COMMAND ./missing)
            add_test(NAME "says ... Yes" COMMAND echo no)
            set_tests_properties("says ... Yes" PROPERTIES PASS_REGULAR_EXPRESSION yes)
        """
        files = SUM | {"CMakeLists.txt": SUM["CMakeLists.txt"] + more, "tests/skip.sh": "exit 77\n"}
        result = run_tests(Gates(project, files), "cmake -B out -DSUM_BUILD_TESTS=ON && make -C out all test")

        assert result.tests == {
            "tests/adding.c::adds": "passed",
            "tests/nothing.c::zero": "skipped",
            "tests/skip.sh::script": "skipped",
            "CMakeLists.txt::missing": "failed",
            "CMakeLists.txt::says ... Yes": "failed",
        }

    def test_discovered_tests_of_one_program_are_named_by_their_own_files(self, project):
        script = """
            enable_testing()
            add_executable(all_tests tests/main.c tests/small.c tests/large.c)
            set_target_properties(all_tests PROPERTIES OUTPUT_NAME run RUNTIME_OUTPUT_DIRECTORY bin)
            file(GENERATE OUTPUT found.cmake CONTENT "
                add_test([=[Sum.Small]=] $<TARGET_FILE:all_tests>)
                add_test([=[adds (large) numbers]=] $<TARGET_FILE:all_tests>)
                add_test(all $<TARGET_FILE:all_tests>)")
            set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_BINARY_DIR}/found.cmake)
        """
        files = {
            "CMakeLists.txt": HEAD + script,
            "sum.c": SUM["sum.c"],
            "tests/main.c": "int main(void) { return 0; }\n",
            "tests/small.c": "#define TEST(suite, name) int name;\nTEST(Sum, Small)\n",
            "tests/large.c": '#define TEST_CASE(name) char *title = name;\nTEST_CASE("adds (large) numbers")\n',
        }
        result = run_tests(Gates(project, files), only=("tests/large.c",))

        assert result.passed == {"tests/small.c::Sum.Small", "tests/large.c::adds (large) numbers", "tests/main.c::all"}
