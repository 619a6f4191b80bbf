"""Python's unittest. It also installs `sitecustomize.py`, which every Python loads and pytest's probe needs too."""

import re

from liza.languages.runners import probes
from liza.languages.runners.base import Case, Runner
from liza.languages.runners.junit_report import TestModules

NO_TESTS = 5  # The exit code of pytest, and of unittest since Python 3.12.


class Unittest(Runner):
    name = "unittest"
    language = "python"
    shares_process = True
    can_fork = True
    named_in = re.compile(r"\bunittest(\s|$)")
    says_no_tests = re.compile("NO TESTS RAN")

    def install(self) -> None:
        run = self.run
        probes.copy_python_probe(run, "sitecustomize.py")
        probes.copy_python_probe(run, "unittest_probe.py")
        if run.proof:
            run.copy_probe("fork_server.py")
        run.env["PYTHONPATH"] = ":".join(filter(None, [str(run.scratch), run.env.get("PYTHONPATH")]))
        run.command = re.sub(r"(?<![\w$])PYTHONPATH=", f"PYTHONPATH={run.scratch}:", run.command)

    def report(self) -> list[Case] | None:
        cases = probes.read_cases(self.run, self.name)
        if cases is None:
            return None
        modules = TestModules(self.run.files.ending_in(".py"))
        return [case if "::" in case.name else case._replace(name=modules.file(case.name)) for case in cases]

    def found_no_tests(self, code: int, output_end: str) -> bool:
        ran = bool(probes.reports_of(self.run, self.name))
        return (ran and code == NO_TESTS) or super().found_no_tests(code, output_end)
