"""Gradle, through the XML reports of its test tasks."""

import re
import shlex
from pathlib import Path

from liza.languages.jvm import GRADLE_BUILDS
from liza.languages.runners.base import Run
from liza.languages.runners.jvm_reports import JvmRunner, program_pattern

_GRADLE = program_pattern("gradlew?")
_FAILED_TASK = re.compile(r"Execution failed for task '(.+?)'")
_CACHED_TASK = re.compile(r"(?:> Task )?\S*:(\w+) FROM-CACHE")
# In the environment, so that they hold behind make or a script too.
_PROPERTIES = (
    "-Dorg.gradle.daemon=false",
    "-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process",
    "-Dorg.gradle.caching=false",
    "-Dorg.gradle.configuration-cache=false",
)


class Gradle(JvmRunner):
    name = "gradle"
    build_files = GRADLE_BUILDS
    report_patterns = ("*/test-results/**/TEST-*.xml",)
    says_no_tests = re.compile(r"(?s):test NO-SOURCE.*BUILD SUCCESSFUL")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._failed_task = ""  # Its reason is on the next line.
        self._cached_tasks: set[str] = set()

    def add_options(self) -> None:
        run = self.run
        run.add_options("GRADLE_OPTS", " ".join(_PROPERTIES))
        if run.only is not None and self.can_narrow():
            (run.scratch / "gradle_only").write_text("\n".join(self.chosen_classes()), encoding="utf-8")
        script = shlex.quote(str(run.copy_probe("init.gradle")))
        run.command = _GRADLE.sub(lambda found: f"{found[0]} --continue --init-script {script}", run.command)

    def watch_build(self, line: str) -> None:
        if self._failed_task and "There were failing tests" not in line:
            self._build_failures[self._failed_task] = line.removeprefix("> ")
        failed = _FAILED_TASK.match(line)
        self._failed_task = f"Gradle task {failed[1]}" if failed else ""
        cached = _CACHED_TASK.match(line)
        if cached:
            self._cached_tasks.add(cached[1])

    def is_fresh(self, report: Path) -> bool:
        return report.parent.name not in self._cached_tasks and super().is_fresh(report)

    def can_narrow(self) -> bool:
        return bool(_GRADLE.search(self.run.typed)) and "--tests" not in self.run.typed

    def was_cut_short(self, output: str) -> bool:
        stops_at_failure = not _GRADLE.search(self.run.typed) or "--fail-fast" in self.run.typed
        has_failed = bool(self._builds) and "BUILD FAILED" in output
        return (has_failed and stops_at_failure) or super().was_cut_short(output)
