"""Results of test runs for table tests. A run is written as `file::test=outcome` words."""

from liza.gates.results import Result


def run(words="", **facts):
    tests = dict(word.split("=") if "=" in word else (word, "passed") for word in words.split())
    usual = {"command": "t", "code": int("failed" in tests.values()), "runners": ("any",), "tests": tests}
    return Result(**usual | facts)


def exit_code(code, **facts):
    return run(code=code, runners=(), **facts)
