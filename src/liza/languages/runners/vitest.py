"""Vitest."""

import re

from liza.languages.runners import node_probes
from liza.languages.runners.base import Case, Runner


class Vitest(Runner):
    name = "vitest"
    language = "javascript"
    own_variables = ("VITEST", "VITEST_WORKER_ID", "VITEST_POOL_ID")
    named_in = re.compile(r"\bvitest(\s|$)")
    says_no_tests = re.compile("No test files found")

    def install(self) -> None:
        self.run.copy_probe("vitest.cjs")
        self.run.copy_probe("vitest_reporter.mjs")

    def report(self) -> list[Case] | None:
        return node_probes.read_cases(self.run, self.name)
