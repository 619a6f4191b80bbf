"""Mocha, also inside a program such as ts-mocha or grunt."""

import re

from liza.languages.runners import node_probes
from liza.languages.runners.base import Case, Runner


class Mocha(Runner):
    name = "mocha"
    language = "javascript"
    shares_process = True
    own_variables = ("MOCHA_WORKER_ID",)
    named_in = re.compile(r"\bmocha(\s|$)")
    says_no_tests = re.compile("Error: No test files found")

    def install(self) -> None:
        self.run.copy_probe("mocha.cjs")

    def report(self) -> list[Case] | None:
        return node_probes.read_cases(self.run, self.name)

    def was_cut_short(self, output: str) -> bool:
        return node_probes.was_cut_short(self.run, self.name)
