"""What Maven and Gradle share: a folder of XML reports for each module, in which tests are named by their classes."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from liza.languages.jvm import Jvm
from liza.languages.paths import is_test_code
from liza.languages.runners.base import Case, Outcome, Run, Runner
from liza.languages.runners.junit_report import case_elements
from liza.languages.runners.repeated_names import numbered

_PACKAGE = re.compile(r"(?m)^package\s+([\w.]+)")
_TOP_LEVEL_CLASS = re.compile(r"(?m)^(?:@?\w+ +)*(?:class|object|record) +(\w+)")
# As javac prints it, as Maven repeats that, and as Kotlin prints it.
_COMPILE_ERROR = re.compile(r"(/.+?\.(?:java|kt|scala|groovy)):(?:\d+: error:| ?[\[(]\d+, ?\d+[\])]:?|\d+:\d+) (.*)")
_COMMAND_START = r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*"


def program_pattern(names: str) -> re.Pattern[str]:
    """Finds where a command starts one of these programs: what goes before it, and the program."""
    return re.compile(rf"({_COMMAND_START})((?:[\w./-]*/)?(?:{names}))(?=\s|$)")


def classes_in(run: Run, path: str) -> list[str]:
    """The full names of a source file's top-level classes."""
    text = run.text(path)
    package = _PACKAGE.search(text)
    prefix = f"{package[1]}." if package else ""
    names = {re.sub(r"\W", "_", Path(path).stem), *_TOP_LEVEL_CLASS.findall(text)}
    return sorted(prefix + name for name in names)


class JvmRunner(Runner):
    language = "jvm"
    build_files: tuple[str, ...]
    report_patterns: tuple[str, ...]  # From the folder of a module.

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._builds = run.files.named(*self.build_files)
        self._old_reports: dict[Path, int] = {}
        self._build_failures: dict[str, str] = {}
        self._compile_errors: dict[str, str] = {}

    def install(self) -> None:
        if self._builds:
            self._old_reports = {path: path.stat().st_mtime_ns for _, path in self._reports()}
            self.add_options()

    def add_options(self) -> None:
        raise NotImplementedError

    def watch(self, line: str) -> None:
        if not self._builds:
            return
        self.watch_build(line)
        error = _COMPILE_ERROR.search(line.replace("file://", ""))
        is_warning = line.startswith(("w:", "[WARN", "[INFO"))
        if error and not is_warning:
            self._compile_errors.setdefault(error[1].removeprefix(f"{self.run.checkout}/"), error[2])

    def watch_build(self, line: str) -> None:
        """Note in `_build_failures` each step that failed for another reason than a failing test."""
        raise NotImplementedError

    def report(self) -> list[Case] | None:
        if not self._builds:
            return None
        cases = []
        for module, path in self._reports():
            if self.is_fresh(path):
                cases += numbered(self._read(module, path))  # Gradle names the rows of all parameterized tests alike.
        # As results of their own: a test that fails on the base too would otherwise account for the exit code.
        failures = dict(self._build_failures)
        if failures:
            failures |= {path: error for path, error in self._compile_errors.items() if path in self.run.tracked}
        cases += [Case(name, "failed", reason) for name, reason in failures.items()]
        return cases or None

    def is_fresh(self, report: Path) -> bool:
        return report.stat().st_mtime_ns != self._old_reports.get(report)

    def was_cut_short(self, output: str) -> bool:
        return bool(self._build_failures or (self._builds and super().was_cut_short(output)))

    def chosen_classes(self) -> list[str]:
        sources = [path for path in self.run.only or () if path.endswith(Jvm.source_suffixes)]
        return [name for path in sources for name in classes_in(self.run, path)]

    def _reports(self) -> Iterator[tuple[str, Path]]:
        """Each with the folder of its module, which is empty or ends in a slash."""
        modules = {path[: path.rfind("/") + 1] for path in self._builds}
        # A Gradle module needs no build file of its own.
        modules |= {path[: path.index("/src/") + 1] for path in self._test_sources if "/src/" in path}
        for module in sorted(modules):
            for pattern in self.report_patterns:
                for path in sorted((self.run.checkout / module).glob(pattern)):
                    if path.is_file() and path.resolve().is_relative_to(self.run.checkout.resolve()):
                        yield module, path

    @cached_property
    def _test_sources(self) -> list[str]:
        return sorted(path for path in self.run.tracked if path.endswith(Jvm.source_suffixes) and is_test_code(path))

    @cached_property
    def _files_by_class(self) -> dict[str, list[str]]:
        """By what the files declare, since Kotlin ties neither a file's name nor its folder to its classes."""
        files: dict[str, list[str]] = {}
        for path in self._test_sources:
            for name in classes_in(self.run, path):
                files.setdefault(name, []).append(path)
        return files

    def _file_of(self, module: str, class_name: str) -> str | None:
        files = self._files_by_class.get(class_name.partition("$")[0], [])
        own = [path for path in files if path.startswith(f"{module}src/")]
        return next(iter(own or files), None)

    def _read(self, module: str, report: Path) -> Iterator[Case]:
        for element in case_elements(report):
            class_name = element.get("classname", "")
            file = self._file_of(module, class_name)
            if file:
                class_name = class_name.rpartition(".")[2]
            else:  # The report has a display name in place of the class, or the class was generated.
                file = self._file_of(module, report.stem.removeprefix("TEST-")) or module + report.stem
            # A failure in the set-up of a class has no name.
            name = "::".join(filter(None, [file, class_name, element.get("name")]))
            yield Case(name, *_outcome_and_reason(element))


def _outcome_and_reason(element: ElementTree.Element) -> tuple[Outcome, str]:
    outcomes: dict[str, Outcome] = {
        "failure": "failed",
        "error": "failed",
        "skipped": "skipped",
        "flakyFailure": "flaky",
        "flakyError": "flaky",
    }
    for tag, outcome in outcomes.items():
        child = element.find(tag)
        if child is not None:
            first_line = (child.text or "").strip().partition("\n")[0]
            return outcome, child.get("message") or first_line
    return "passed", ""
