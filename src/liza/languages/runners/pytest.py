"""pytest."""

import re
import shlex
from pathlib import Path, PurePosixPath

from liza.languages.paths import is_test_file
from liza.languages.runners import junit_report, probes
from liza.languages.runners.base import Case, Runner
from liza.languages.runners.unittest import NO_TESTS

_EXAMPLE = re.compile(r"(?P<file>.+)::line:(?P<line>\d+),column:\d+")


class Pytest(Runner):
    name = "pytest"
    language = "python"
    shares_process = True
    can_fork = True
    own_variables = ("PYTEST_CURRENT_TEST",)
    named_in = re.compile(r"\bpytest(\s|$)")
    says_no_tests = re.compile("no tests ran")
    says_cut_short = re.compile(r"stopping after \d+ failures")
    says_options_refused = re.compile("unrecognized arguments: .*--junitxml")

    def install(self) -> None:
        for committed in self._typed_reports():
            committed.unlink()
        probes.copy_python_probe(self.run, "pytest_probe.py")
        # Options reach even a pytest that the probe does not, as when a Makefile sets PYTHONPATH.
        report = shlex.quote(f"--junitxml={self._own_xml()}")
        options = f"{report} --continue-on-collection-errors {self._ignored()}".strip()
        (self.run.scratch / "pytest_options").write_text(options, encoding="utf-8")
        self.run.add_options("PYTEST_ADDOPTS", options)

    def report(self) -> list[Case] | None:
        cases = probes.read_cases(self.run, self.name)
        xml_reports = [path for path in [self._own_xml()] if path.exists()]
        if cases is None:
            xml_reports += self._typed_reports()
        if cases is None and not xml_reports:
            return None
        modules = junit_report.TestModules(self.run.tracked)
        from_xml = [case for path in xml_reports for case in junit_report.read(path, modules)]
        return _with_numbered_examples([_without_addresses(case) for case in [*(cases or []), *from_xml]])

    def found_no_tests(self, code: int, output_end: str) -> bool:
        ran = bool(probes.reports_of(self.run, self.name)) or self._own_xml().exists()
        return (ran and code == NO_TESTS) or super().found_no_tests(code, output_end)

    def _own_xml(self) -> Path:
        return self.run.scratch / "pytest.xml"

    def _typed_reports(self) -> list[Path]:
        names = re.findall(r"--junit-?xml[= ]([\w./-]+)", self.run.typed)
        return [path for name in names for path in junit_report.inside(self.run.checkout, name)]

    def _ignored(self) -> str:
        """Pytest adds the paths that it is given to those already typed, so narrowing means naming the others."""
        if self.run.only is None:
            return ""
        kept = {part for path in map(PurePosixPath, self.run.only) for part in (path, *path.parents)}
        others = (PurePosixPath(path) for path in self.run.files.ending_in(".py") if is_test_file(path))
        # A file as well as its folder, which counts for nothing if the command names it.
        ignored = {part for path in others for part in (path, *path.parents) if part not in kept}
        options = shlex.join(f"--ignore={self.run.checkout / path}" for path in sorted(ignored))
        return options if len(options) < 100_000 else ""  # Linux limits a variable to 128 KiB.


def _without_addresses(case: Case) -> Case:
    """A parameter may be shown as `<Thing object at 0x7f46763fd610>`, which differs from run to run."""
    return case._replace(name=re.sub(r" at 0x[0-9a-f]+>", ">", case.name))


def _with_numbered_examples(cases: list[Case]) -> list[Case]:
    """Sybil names each example in a document by its line, so an edit above it would seem to remove a test."""
    lines: dict[str, set[int]] = {}
    for example in filter(None, (_EXAMPLE.fullmatch(case.name) for case in cases)):
        lines.setdefault(example["file"], set()).add(int(example["line"]))

    def numbered(case: Case) -> Case:
        example = _EXAMPLE.fullmatch(case.name)
        if not example:
            return case
        number = sorted(lines[example["file"]]).index(int(example["line"])) + 1
        return case._replace(name=f"{example['file']}::example {number}")

    return list(map(numbered, cases))
