"""The names of tox environments, such as `py311-django52`, each part of which is a factor."""

import re

_PYTHON = re.compile(r"(?:py|cpython|python)?3\.?(\d+)")
_OTHER_PYTHON = re.compile(r"py(thon)?2.*|pypy.*|jython|graalpy.*|(py)?3\.?\d+t")
_TESTS = {"py", "py3", "test", "tests", "unit", "unittest", "unittests", "pytest"}
_NOT_TESTS = re.compile(
    r".*(lint|flake8|mypy|pyright|typing|docs|format|style).*"
    r"|doc|types?|typecheck|ruff|black|isort|pep8|pre|precommit|checks?|qa|report|clean|build|release|publish|bench.*"
)
# These test against what is unreleased, the oldest allowed, or a server.
_UNUSUAL = re.compile(
    r".*(main|master|latest|dev|devel|tip|head|nightly|trunk|upstream)|(min|oldest|lowest|pinned|no|without).*"
    r"|.*(postgres|mysql|maria|oracle|redis|mongo|integration|e2e|selenium|win|macos|darwin).*|pg\d*|psycopg\d*"
)


def expand(text: str) -> list[str]:
    """`py{310,311}-a, b` stands for three names."""
    names = []
    for name in re.findall(r"(?:[^,\s{]|\{[^}]*\})+", re.sub(r"#.*", "", text)):
        braces = re.search(r"\{([^{}]*)\}", name)
        if not braces:
            names.append(name)
            continue
        for choice in _choices(braces[1]):
            names += expand(name[: braces.start()] + choice + name[braces.end() :])
    return names


def applies(condition: str, name: str) -> bool:
    """Whether a line that begins as in `py311-!old,lint:` is for this environment."""
    factors = set(name.split("-"))

    def holds(factor: str) -> bool:
        return factor[1:] not in factors if factor.startswith("!") else factor in factors

    return any(all(map(holds, choice.split("-"))) for choice in expand(condition))


def python_of(name: str) -> int | None:
    """The minor version of Python 3 that a name asks for."""
    for factor in name.split("-"):
        version = _PYTHON.fullmatch(factor)
        if version:
            return int(version[1])
    return None


def is_unusual(name: str) -> bool:
    return any(map(_UNUSUAL.fullmatch, name.split("-")))


def best_first(names: list[str], minor: int) -> list[str]:
    """The environments that may run the tests on this version of Python 3."""

    def rank(name: str) -> tuple[object, ...]:
        factors = name.split("-")
        python = python_of(name)
        is_for_tests = python is not None or bool(_TESTS.intersection(factors))
        distance = abs(minor - python) if python else 0
        others = [factor for factor in factors if not _PYTHON.fullmatch(factor)]
        versions = [re.sub(r"\D", "", factor).ljust(3, "0") for factor in others]
        return is_unusual(name), not is_for_tests, distance, len(others), [-int(version) for version in versions]

    def is_usable(name: str) -> bool:
        return not any(_NOT_TESTS.fullmatch(factor) or _OTHER_PYTHON.fullmatch(factor) for factor in name.split("-"))

    return sorted(filter(is_usable, dict.fromkeys(names)), key=rank)


def _choices(text: str) -> list[str]:
    found: list[str] = []
    for choice in text.split(","):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice.strip())
        if span:
            found += map(str, range(int(span[1]), int(span[2]) + 1))
        else:
            found.append(choice.strip())
    return found
