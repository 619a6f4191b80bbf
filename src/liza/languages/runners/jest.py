"""Jest, also inside a program such as react-scripts."""

import re

from liza.languages.runners import node_probes
from liza.languages.runners.base import Case, Runner


class Jest(Runner):
    name = "jest"
    language = "javascript"
    own_variables = ("JEST_WORKER_ID",)
    named_in = re.compile(r"\bjest(\s|$)")
    says_no_tests = re.compile("No tests found")

    def install(self) -> None:
        self.run.copy_probe("jest.cjs")

    def report(self) -> list[Case] | None:
        return node_probes.read_cases(self.run, self.name)
