"""AVA."""

import re

from liza.languages.runners import node_probes
from liza.languages.runners.base import Case, Runner


class Ava(Runner):
    name = "ava"
    language = "javascript"
    named_in = re.compile(r"(^|[\s/])ava(\s|$)")
    says_no_tests = re.compile("Couldn.t find any files to test")

    def install(self) -> None:
        self.run.copy_probe("ava.cjs")

    def report(self) -> list[Case] | None:
        return node_probes.read_cases(self.run, self.name)

    def was_cut_short(self, output: str) -> bool:
        return node_probes.was_cut_short(self.run, self.name)
