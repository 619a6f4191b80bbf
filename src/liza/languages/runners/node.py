"""`node --test`. It also installs what loads the probes of the other JavaScript runners."""

import re

from liza.languages.paths import is_test_file
from liza.languages.runners import node_probes
from liza.languages.runners.base import Case, Runner

_REPORTER_UNPAIRED = "'--test-reporter' must match the number"
_PIPES_TAP = re.compile(r"--test\b[^|&\n]*\| *(tap-|faucet)")


class NodeTest(Runner):
    name = "node"
    language = "javascript"
    own_variables = ("NODE_TEST_CONTEXT", "NODE_TEST_WORKER_ID")
    named_in = re.compile(r"\bnode\b.* --test(\s|$)")
    says_options_refused = re.compile(f"not allowed in NODE_OPTIONS|{_REPORTER_UNPAIRED}")

    def install(self) -> None:
        pipes_tap = _PIPES_TAP.search(f"{self.run.typed}\n{self.run.text('package.json')}")
        node_probes.install(self.run, "tap" if pipes_tap else "spec")

    def repair(self, output: str) -> bool:
        if _REPORTER_UNPAIRED not in output:
            return False
        node_probes.add_options(self.run, "--test-reporter-destination=stdout")  # For the command's own reporter.
        return True

    def report(self) -> list[Case] | None:
        """Node passes any file that exits with 0: a plain script, but also a helper, or one that left early."""
        reported = node_probes.read_cases(self.run, self.name)
        if reported is None:
            return None
        cases = []
        for case in reported:
            if "::" in case.name or case.outcome == "failed":
                cases.append(case)
            elif is_test_file(case.name) and case.name in (self.run.only or self.run.tracked):
                declares_tests = "node:test" in self.run.text(case.name)
                cases.append(Case(case.name, "skipped", "it reported no test") if declares_tests else case)
        return cases

    def files_that_exited_early(self, cases: list[Case]) -> set[str]:
        return {case.name for case in cases if case.outcome == "skipped" and "::" not in case.name}
