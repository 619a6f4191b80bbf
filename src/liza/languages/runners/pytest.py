"""pytest."""

import re
import shlex
from pathlib import Path, PurePosixPath

from liza.languages.paths import is_test_file
from liza.languages.runners import junit_report, probes
from liza.languages.runners.base import Case, Runner
from liza.languages.runners.unittest import NO_TESTS


class Pytest(Runner):
    name = "pytest"
    language = "python"
    shares_process = True
    own_variables = ("PYTEST_CURRENT_TEST",)
    named_in = re.compile(r"\bpytest(\s|$)")
    says_no_tests = re.compile("no tests ran")
    says_cut_short = re.compile(r"stopping after \d+ failures")
    says_options_refused = re.compile("unrecognized arguments: .*--junitxml")

    def install(self) -> None:
        for committed in self._typed_reports():
            committed.unlink()
        report = f"{self.run.scratch}/pytest-$LIZA_REPORT.xml"  # Pytest expands it, and each Python has its own value.
        self.run.add_options("PYTEST_ADDOPTS", f"--junitxml={report} --continue-on-collection-errors {self._ignored()}")

    def report(self) -> list[Case] | None:
        reports = [*probes.reports_of(self.run, self.name), *self._typed_reports()]
        if not reports:
            return None
        modules = junit_report.TestModules(self.run.tracked)
        return [case for path in reports for case in junit_report.read(path, modules)]

    def found_no_tests(self, code: int, output_end: str) -> bool:
        ran = bool(probes.reports_of(self.run, self.name))
        return (ran and code == NO_TESTS) or super().found_no_tests(code, output_end)

    def _typed_reports(self) -> list[Path]:
        names = re.findall(r"--junit-?xml[= ]([\w./-]+)", self.run.typed)
        return [path for name in names for path in junit_report.inside(self.run.checkout, name)]

    def _ignored(self) -> str:
        """Pytest adds the paths that it is given to those already typed, so narrowing means naming the others."""
        if self.run.only is None:
            return ""
        kept = {part for path in map(PurePosixPath, self.run.only) for part in (path, *path.parents)}
        others = (PurePosixPath(path) for path in self.run.tracked if path.endswith(".py") and is_test_file(path))
        # A file as well as its folder, which counts for nothing if the command names it.
        ignored = {part for path in others for part in (path, *path.parents) if part not in kept}
        options = shlex.join(f"--ignore={self.run.checkout / path}" for path in sorted(ignored))
        return options if len(options) < 100_000 else ""  # Linux limits a variable to 128 KiB.
