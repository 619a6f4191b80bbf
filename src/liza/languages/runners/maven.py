"""Maven, through the reports of Surefire and Failsafe."""

import re
import shlex

from liza.languages.runners.jvm_reports import JvmRunner, program_pattern

_MAVEN = program_pattern("mvnw?")
_FAILED_GOAL = re.compile(r"\[ERROR\] Failed to execute goal (?:(\S+) (?:\(.*?\) )?)?on project ([^\s:]+): ?(.*)")
_MISSING_PLUGIN = re.compile(r"\[ERROR\] (Plugin \S+) or one of its dependencies could not be resolved")
_TESTS_FAILED = re.compile(r"There (are|were) test failures|\s*$")
_CRASH = re.compile(r"The forked VM terminated without.*|There was (a timeout|an error) .*in the fork.*")
_INTEGRATION_TEST = re.compile(r"(^|\.)IT[A-Z]\w*$|IT(Case)?$")
_OWN_CHOICE = re.compile(r"<(excludes|excludesFile|includesFile|suiteXmlFiles|test)>")
_TEST_PLUGIN = re.compile(r"(?s)<artifactId>maven-(?:surefire|failsafe)-plugin<.*?</plugin>")


class Maven(JvmRunner):
    name = "maven"
    build_files = ("pom.xml",)
    report_patterns = ("*/surefire-reports/**/TEST-*.xml", "*/failsafe-reports/**/TEST-*.xml")
    says_no_tests = re.compile(r"(?s)\[INFO\] No tests to run\..*BUILD SUCCESS")
    says_cut_short = re.compile(r"(?m)^\[INFO\] .* \.* ?SKIPPED$")

    def add_options(self) -> None:
        run = self.run
        if not _MAVEN.search(run.command):
            return
        options = ["--fail-at-end", "-Dkotlin.compiler.daemon=false"]
        # Maven skips the modules that depend on one whose tests failed. The probe puts the exit code right again.
        publishes = re.search(r"\s(install|deploy)\b", run.typed)
        if not publishes:
            options.append("-Dmaven.test.failure.ignore=true")
        if run.only is not None and self.can_narrow():
            options += self._narrowing()
        probe = shlex.quote(str(run.copy_probe("maven.sh")))
        run.command = _MAVEN.sub(lambda found: f"{found[1]}sh {probe} {found[2]} {' '.join(options)}", run.command)

    def watch_build(self, line: str) -> None:
        crash = _CRASH.search(line)
        if crash:
            self._build_failures.setdefault("Maven's test process", crash[0])
        missing = _MISSING_PLUGIN.match(line)
        if missing:
            self._build_failures[missing[1]] = line.removeprefix("[ERROR] ")
        failure = _FAILED_GOAL.match(line)
        if not failure:
            return
        plugin_goal, module, reason = failure.groups()
        runs_tests = re.search("surefire|failsafe", plugin_goal or "")
        if not (runs_tests and _TESTS_FAILED.match(reason)):
            goal = (plugin_goal or "dependencies").rpartition(":")[2]
            self._build_failures[f"{module} ({goal})"] = reason

    def can_narrow(self) -> bool:
        """`-Dtest` overrides the project's own choice, and so would run tests that it leaves out."""
        if not _MAVEN.search(self.run.typed) or re.search(r"-D(it\.)?test=", self.run.typed):
            return False
        plugins = [plugin for pom in self._builds for plugin in _TEST_PLUGIN.findall(self.run.text(pom))]
        return not any(map(_OWN_CHOICE.search, plugins))

    def _narrowing(self) -> list[str]:
        has_nested = any("@Nested" in self.run.text(path) for path in self.run.only or ())
        unit = []
        integration = []
        for name in self.chosen_classes():
            pattern = f"{name}*" if has_nested else name
            if _INTEGRATION_TEST.search(name):
                integration.append(pattern)
            else:
                unit.append(pattern)
        return [
            f"-Dtest={','.join(unit) or 'NoSuchClass'}",
            f"-Dit.test={','.join(integration) or 'NoSuchClass'}",
            # Most modules have none of these classes. Each version of the plugins has its own name for the switch.
            "-DfailIfNoTests=false",
            *(f"-D{plugin}.failIfNoSpecifiedTests=false" for plugin in ("surefire", "failsafe", "it")),
            "-Djacoco.skip=true",  # A part of the suite cannot reach a floor on coverage.
        ]
