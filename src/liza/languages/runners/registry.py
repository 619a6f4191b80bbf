"""Every test runner that Liza knows."""

import re

from liza.languages.runners.ava import Ava
from liza.languages.runners.base import Runner
from liza.languages.runners.bun import BunTest
from liza.languages.runners.cargo import CargoTest
from liza.languages.runners.ctest import CTest
from liza.languages.runners.go import GoTest
from liza.languages.runners.gradle import Gradle
from liza.languages.runners.jest import Jest
from liza.languages.runners.junit import JUnitXml
from liza.languages.runners.maven import Maven
from liza.languages.runners.minitest import Minitest
from liza.languages.runners.mocha import Mocha
from liza.languages.runners.node import NodeTest
from liza.languages.runners.pytest import Pytest
from liza.languages.runners.rspec import RSpec
from liza.languages.runners.tap import Tap
from liza.languages.runners.test_unit import TestUnit
from liza.languages.runners.unittest import Unittest
from liza.languages.runners.vitest import Vitest

RUNNERS: tuple[type[Runner], ...] = (
    Pytest,
    Unittest,
    NodeTest,
    Jest,
    GoTest,
    CargoTest,
    Vitest,
    Mocha,
    Ava,
    Tap,
    BunTest,
    CTest,
    Minitest,
    TestUnit,
    RSpec,
    Maven,
    Gradle,
    JUnitXml,
)

_MAY_HAVE_MORE_STEPS = re.compile(r"[;&|\n]|\b(make|just|task|run|yarn|pnpm|tox|nox|sh|bash)\s")
OWN_VARIABLES = frozenset(name for runner in RUNNERS for name in runner.own_variables)


def is_only_a_runner(command: str) -> bool:
    """Whether it starts one runner by name, and nothing else."""
    return is_sure_to_report(command) and not _MAY_HAVE_MORE_STEPS.search(command)


def is_sure_to_report(command: str) -> bool:
    return any(runner.named_in.search(command) for runner in RUNNERS)
