"""Finding the tests that an agent means by an id, among those that a run reported."""

import re
from collections.abc import Collection, Iterable

from liza.gates.results import Result, file_of
from liza.languages.runners.base import Outcome

_CASE = re.compile(r"\[.*\]$", re.DOTALL)  # One set of a test's parameters.
_SEPARATOR = re.compile(r"::| > |[./#]")


def matching(name: str, reported: Collection[str]) -> list[str]:
    """The tests that the name may mean. It may leave out folders or a class, and stands for all cases under it."""
    name = name.strip().removeprefix("./")
    if cases_of(name, reported):
        return [name]
    wanted = _parts(name)
    found = set()
    for test in reported:
        without_case = _CASE.sub("", test)
        for spelling in (test, without_case, *_enclosing(without_case)):
            if _is_short_for(wanted, _parts(spelling)):
                found.add(spelling)
    return sorted(test for test in found if not any(_is_under(test, other) for other in found))


def cases_of(test: str, reported: Iterable[str]) -> set[str]:
    return {name for name in reported if name == test or _is_under(name, test)}


def outcome(test: str, result: Result) -> str:
    """Of a test with all its cases: passed, failed, skipped or missing."""
    outcomes = {result.tests[name] for name in cases_of(test, result.tests)}
    if "failed" in outcomes or result.tests.get(file_of(test)) == "failed":
        return "failed"
    if outcomes & {"passed", "flaky"}:
        return "passed"
    return "skipped" if outcomes else "missing"


def outcomes(tests: Iterable[str], result: Result) -> dict[str, str]:
    """File by file, since a goal may name thousands of tests."""
    by_file: dict[str, dict[str, Outcome]] = {}
    for name, reported in result.tests.items():
        by_file.setdefault(file_of(name), {})[name] = reported
    return {test: outcome(test, Result(tests=by_file.get(file_of(test), {}))) for test in tests}


def _is_under(name: str, test: str) -> bool:
    marks = ("::", "[", "/") if "::" in test else ("::",)  # A file's folder is no test.
    return name.startswith(test) and name[len(test) :].startswith(marks)


def _enclosing(test: str) -> list[str]:
    """Its file, and each class or group around it."""
    return [test[: mark.start()] for mark in re.finditer("::", test)]


def _parts(name: str) -> list[str]:
    return [part.strip() for part in _SEPARATOR.split(name)]


def _is_short_for(wanted: list[str], parts: list[str]) -> bool:
    remaining = iter(parts)
    return wanted[-1] == parts[-1] and all(part in remaining for part in wanted)
