"""Reports each result of a unittest suite, whichever runner calls it. `sitecustomize.py` installs it."""

import re
import sys

import sitecustomize as probe

OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",  # Unless it is given no error.
}
FIXED_REASONS = {"addExpectedFailure": "expected to fail", "addUnexpectedSuccess": "passed, but was expected to fail"}
NAMES = {}  # Taken as each test starts, since it may have replaced `os.path` by the time that a subtest ends.


def install(unittest):
    call = unittest.BaseTestSuite.__call__

    def call_and_report(suite, result, *args, **options):
        if probe.State.in_tests:
            return call(suite, result, *args, **options)
        if probe.ONLY is not None:
            narrow(suite)
        if probe.SERVER:
            probe.State.in_tests = True
            probe.set_hidden(True)
            probe.serve_forks([(name_of(test), test) for test in tests_in(suite)], run_in_fork)
        cases = []
        record_all(result, cases)
        result.failfast = False  # A failure of the base would hide every test after it.
        probe.State.in_tests = True
        try:
            with probe.variables(hidden=True):
                returned = call(suite, result, *args, **options)
        finally:
            probe.State.in_tests = False
        probe.write_report("unittest", cases)
        return returned

    unittest.BaseTestSuite.__call__ = call_and_report
    # Loading runs the top of each test module.
    for method in ("discover", "loadTestsFromName"):
        setattr(unittest.TestLoader, method, probe.variables(hidden=True)(getattr(unittest.TestLoader, method)))


def parts_of(suite):
    """None for a single test. `subsuites` is Django's, in parallel."""
    return getattr(suite, "subsuites", None) or getattr(suite, "_tests", None)


def tests_in(suite):
    parts = parts_of(suite)
    if parts is None:
        return [suite]
    return [test for part in parts for test in tests_in(part)]


def run_in_fork(tests, reporter):
    unittest = sys.modules["unittest"]
    positions = {id(test): position for position, test in enumerate(tests)}
    cases = []

    class Result(unittest.TestResult):
        def startTest(self, test):
            cases.clear()
            reporter.end_of_setup()
            reporter.start(positions[id(test)])

        def stopTest(self, test):
            reporter.finish(*probe.outcome_and_reason(cases))
            self.shouldStop = reporter.should_stop

    result = Result()
    record_all(result, cases)
    reporter.start(0)  # The fixtures of its class come before `startTest`.
    unittest.TestSuite(tests).run(result)


def record_all(result, cases):
    start = result.startTest

    def name_and_start(test):
        NAMES[id(test)] = name_of(test)
        return start(test)

    result.startTest = name_and_start
    for method in OUTCOMES:
        if hasattr(result, method):
            record(result, method, cases)


def record(result, method, cases):
    original = getattr(result, method)

    def recorded(test, *details, **named):
        is_skipped_subtest = method == "addSkip" and is_subtest(test)
        if not is_skipped_subtest:
            cases.append(case_of(method, test, [*details, *named.values()]))
        return original(test, *details, **named)

    setattr(result, method, recorded)


def case_of(method, test, details):
    """`details` are the method's other arguments. The error or the reason is the last of them."""
    detail = details[-1] if details else None
    reason = FIXED_REASONS.get(method) or reason_of(detail)
    if method != "addSubTest":
        return probe.Case(name_of(test), OUTCOMES[method], reason, "")
    outcome = "passed" if detail is None else "failed"
    name = NAMES.get(id(test)) or name_of(test)
    return probe.Case(name, outcome, reason, probe.label_of(details[0]))


def is_subtest(test):
    return type(test).__name__ == "_SubTest"


def reason_of(detail):
    if not isinstance(detail, tuple):
        return str(detail or "")
    try:
        lines = str(detail[1]).strip().splitlines() or [""]
    except Exception:  # The project's own exception may fail to describe itself.
        lines = [""]
    if lines[0].startswith("Failed to import test module"):
        return lines[-1]
    return f"{detail[0].__name__}: {lines[0]}"


def file_of(module):
    path = getattr(sys.modules.get(module), "__file__", None)
    return probe.relative(path) if path else module


def name_of(test):
    if is_subtest(test):
        test = test.test_case
    doctest = getattr(test, "_dt_test", None)
    if doctest and doctest.filename:
        return f"{probe.relative(doctest.filename)}::{doctest.name}"
    module = type(test).__module__
    if module.startswith("unittest."):
        return name_of_placeholder(test)
    if not test.id().startswith(module + "."):
        return f"{file_of(module)}::{test.id()}"
    return file_of(module) + "::" + test.id()[len(module) + 1 :].replace(".", "::", 1)


def name_of_placeholder(test):
    """It stands for a plain function, a fixture, or a module that did not load."""
    function = getattr(test, "_testFunc", None)
    if function:
        return f"{file_of(function.__module__)}::{test.id()}"
    fixture = re.fullmatch(r"(\w+) \((.+)\)", test.id())
    if not fixture:
        return getattr(test, "_testMethodName", None) or test.id()
    method, owner = fixture.groups()
    if method.endswith("Module"):
        return f"{file_of(owner)}::{method}"
    module, _, case = owner.rpartition(".")
    return f"{file_of(module)}::{case}::{method}"


def narrow(suite):
    """Leave out the tests of other files. Returns whether anything is left."""
    tests = parts_of(suite)
    if tests is not None:
        tests[:] = filter(narrow, tests)
        return bool(tests)
    file, is_test, _ = name_of(suite).partition("::")
    if is_test:
        return probe.is_wanted(file)
    # A module that did not load has only its dotted name.
    module = "/" + file.replace(".", "/")
    return any(f"{module}.py" in f"/{path}" or f"{module}/" in f"/{path}" for path in probe.ONLY)
