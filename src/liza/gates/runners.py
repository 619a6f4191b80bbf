"""Getting each test's result from a command that runs as it was typed.

All that we ask of a runner goes through the environment, so it also reaches one behind `make test` or `npm test`.
"""

import json
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from liza import assets
from liza.checkouts.checkout import Checkout
from liza.gates.change import is_test_code, is_test_file
from liza.gates.results import Outcome, Result
from liza.util.files import scratch_folder

Report = Iterator[tuple[str, Outcome]]

NAMED = re.compile(r"\b(pytest|unittest|jest|vitest|node\b.* --test)(\s|$)")
_PLAIN_CARGO = re.compile(r"cargo test( --?[a-z-]+)*")
_REPORTER_UNPAIRED = "'--test-reporter' must match the number"
_OPTIONS_REFUSED = re.compile(f"unrecognized arguments: .*--junitxml|not allowed in NODE_OPTIONS|{_REPORTER_UNPAIRED}")
_CUT_SHORT = re.compile(r"stopping after \d+ failures|error: test failed, to rerun")
_GO = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+) \(|(ok  |FAIL)\t(\S+)")
_CARGO = re.compile(
    r"\s+(?:Running(?: unittests)?|Doc-tests) (\S+)(?: .*/(\w+)-\w+\))?|test (.+) \.\.\. (ok|FAILED|ignored)"
)
_WORDS: dict[str, Outcome] = {
    **dict.fromkeys(("passed", "PASS", "ok"), "passed"),
    **dict.fromkeys(("failed", "FAIL", "FAILED"), "failed"),
}
_WORSE: tuple[Outcome, ...] = ("skipped", "passed", "failed")


def can_narrow(result: Result) -> bool:
    """Whether its command can be made to run some files only."""
    if "cargo" in result.runners:
        return bool(_PLAIN_CARGO.fullmatch(result.command))
    return bool(result.runners) and "junit" not in result.runners


def run(checkout: Checkout, tracked: Collection[str], command: str, only: tuple[str, ...] | None) -> tuple[Result, str]:
    """The result, and the command's output."""
    with scratch_folder() as scratch:
        probe = _Probe(checkout, tracked, scratch, command, only)
        shell, env = partial(checkout.shell, timeout=checkout.config.check_timeout), probe.install()
        probed = partial(shell, probe.command(), scratch=scratch, watch=probe.watch)
        ran = probed(env=env)
        if not ran.ok and _REPORTER_UNPAIRED in ran.output:  # The command names a reporter of its own.
            ran = probed(env=env | {"NODE_OPTIONS": f"{env['NODE_OPTIONS']} --test-reporter-destination=stdout"})
        if not ran.ok and _OPTIONS_REFUSED.search(ran.output):
            ran, only = shell(command), None
        runners, tests = probe.collect()
    cut_short = bool(_CUT_SHORT.search(ran.output)) and "--no-fail-fast" not in command
    result = Result(
        command, ran.code, ran.duration, ran.ending, ran.tail, ran.timed_out, runners, tests, only, cut_short
    )
    return result, ran.output


class _Probe:
    def __init__(
        self, checkout: Checkout, tracked: Collection[str], scratch: Path, typed: str, only: tuple[str, ...] | None
    ) -> None:
        self._checkout, self._tracked, self._scratch, self._typed, self._only = checkout, tracked, scratch, typed, only
        self._printed: dict[str, list[re.Match[str]]] = {"go": [], "cargo": []}
        for committed in self._named_reports():
            committed.unlink()

    def command(self) -> str:
        if self._only and _PLAIN_CARGO.fullmatch(self._typed):
            targets = [Path(path).stem for path in self._only if re.fullmatch(r"(.*/)?tests/[\w-]+\.rs", path)]
            if len(targets) == len(self._only):
                return self._typed + "".join(f" --test {target}" for target in targets)
        return re.sub(r"(?<![\w$])PYTHONPATH=", f"PYTHONPATH={self._scratch}:", self._typed)

    def install(self) -> dict[str, str]:
        """Lay out the probes, and return the variables that load them."""
        scratch, checkout = self._scratch, self._checkout
        for name in ("sitecustomize.py", "preload.cjs", "reporter.cjs"):
            shutil.copyfile(assets.path("probes", name), scratch / name)
        request = {"project": str(checkout.repo.root), "checkout": str(checkout.path), "only": self._only}
        (scratch / "request.json").write_text(json.dumps(request))
        reporters = (
            f"--test-reporter={name} --test-reporter-destination=stdout" for name in ("spec", scratch / "reporter.cjs")
        )
        report = f"{scratch}/pytest-$LIZA_REPORT.xml"  # Pytest expands it, and each Python has its own value.
        options = {
            "PYTEST_ADDOPTS": f"--junitxml={report} --continue-on-collection-errors {self._ignored()}",
            "NODE_OPTIONS": f"--require={scratch}/preload.cjs {' '.join(reporters)}",
        }
        if any(path.endswith("go.mod") for path in self._tracked):
            wanted = [name for name, files in self._go_tests.items() if set(files) & set(self._only or ())]
            options["GOFLAGS"] = f"-v -run=^({'|'.join(wanted)})$" if wanted else "-v"
        given = checkout.environment()
        env = {name: f"{given.get(name, '')} {value}".strip() for name, value in options.items()}
        return env | {"PYTHONPATH": ":".join(filter(None, [str(scratch), given.get("PYTHONPATH")]))}

    def _ignored(self) -> str:
        """Pytest adds the paths that it is given to those already typed, so narrowing means naming the others."""
        if self._only is None:
            return ""
        kept = {part for path in map(PurePosixPath, self._only) for part in (path, *path.parents)}
        others = (PurePosixPath(path) for path in self._tracked if path.endswith(".py") and is_test_file(path))
        # A file as well as its folder, which counts for nothing if the command names it.
        ignored = {part for path in others for part in (path, *path.parents) if part not in kept}
        options = shlex.join(f"--ignore={self._checkout.path / path}" for path in sorted(ignored))
        return options if len(options) < 100_000 else ""  # Linux limits a variable to 128 KiB.

    def watch(self, line: str) -> None:
        for runner, pattern in (("go", _GO), ("cargo", _CARGO)):
            if match := pattern.match(re.sub(r"\x1b\[[\d;]*m", "", line)):
                self._printed[runner].append(match)

    def collect(self) -> tuple[tuple[str, ...], dict[str, Outcome]]:
        """The runners that reported, and what they said."""
        readers = {"pytest": self._junit, "unittest": self._pairs, "node": self._node, "jest": self._jest}
        written = [(name, read(path)) for name, read in readers.items() for path in self._scratch.glob(f"{name}-*.*")]
        by_pytest = "pytest" in self._typed and not self._checkout.config.junit_xml
        named = [("pytest" if by_pytest else "junit", self._junit(path)) for path in self._named_reports()]
        runners: set[str] = set()
        tests: dict[str, Outcome] = {}
        try:
            for runner, report in [*written, ("go", self._go()), ("cargo", self._cargo()), *named]:
                known = len(tests)
                for name, outcome in report:
                    name = self._checkout.mask(name.replace(f"{self._checkout.path}/", ""))
                    tests[name] = max(outcome, tests.get(name, outcome), key=_WORSE.index)
                if len(tests) > known or runner in readers or (runner == "junit" and not runners):
                    runners.add(runner)
        except (ValueError, LookupError, TypeError, OSError, ElementTree.ParseError):
            return (), {}  # Half a report would pass for a whole one.
        return tuple(sorted(runners)), tests

    def _named_reports(self) -> list[Path]:
        typed = re.findall(r"--junit-?xml[= ]([\w./-]+)", self._typed)
        patterns = filter(None, [self._checkout.config.junit_xml, *typed])
        root = self._checkout.path
        found = (path for pattern in patterns if not pattern.startswith("/") for path in root.glob(pattern))
        return sorted({path for path in found if path.is_file() and path.resolve().is_relative_to(root)})

    @cached_property
    def _modules(self) -> dict[str, str]:
        """Test files by each dotted name that a report might give them."""
        modules: dict[str, str] = {}
        for path in sorted(filter(is_test_code, self._tracked), key=lambda path: (not is_test_file(path), len(path))):
            parts = path.rpartition(".")[0].split("/")
            for start in range(len(parts)):
                modules.setdefault(".".join(parts[start:]), path)
        return modules

    def _located(self, dotted: str) -> list[str]:
        parts = dotted.split(".")
        for length in range(len(parts), 0, -1):
            if file := self._modules.get(".".join(parts[:length])):
                return [file, *parts[length:]]
        return [dotted]

    def _junit(self, path: Path) -> Report:
        for case in ElementTree.parse(path).iter("testcase"):
            group, name, marks = case.get("classname"), case.get("name", ""), {child.tag for child in case}
            outcome: Outcome = (
                "failed" if marks & {"failure", "error"} else "skipped" if "skipped" in marks else "passed"
            )
            if name:  # Pytest leaves a nameless case for the test at which it was told to exit.
                yield "::".join([*self._located(group), name] if group else self._located(name)), outcome

    def _pairs(self, path: Path) -> Report:
        for name, word in json.loads(path.read_bytes()):
            yield name if "::" in name else self._modules.get(name, name), _WORDS.get(word, "skipped")

    def _node(self, path: Path) -> Report:
        """Node passes any file that exits with 0: a plain script, but also a helper, or one that left early."""
        for name, outcome in self._pairs(path):
            if "::" in name or outcome == "failed":
                yield name, outcome
            elif is_test_file(name) and name in (self._only or self._tracked):
                yield name, "skipped" if "node:test" in self._text(name) else outcome

    def _text(self, path: str) -> str:
        file = self._checkout.path / path
        return file.read_text(errors="replace") if file.is_file() else ""

    def _jest(self, path: Path) -> Report:
        """Vitest writes the same format."""
        for file in json.loads(path.read_bytes())["testResults"]:
            cases = file["assertionResults"]
            for case in cases:
                titles = filter(None, [file["name"], *case["ancestorTitles"], case["title"]])
                yield "::".join(titles), _WORDS.get(case["status"], "skipped")
            if file["status"] == "failed" and all(case["status"] != "failed" for case in cases):
                yield file["name"], "failed"

    @cached_property
    def _go_tests(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._tracked:
            if path.endswith("_test.go"):
                for name in re.findall(r"^func ((?:Test|Example|Fuzz)\w*)", self._text(path), re.M):
                    found.setdefault(name, []).append(path)
        return found

    def _go_package(self, file: str) -> str | None:
        path = PurePosixPath(file)
        for folder in path.parents:
            if module := re.search(r'^module\s+"?([^\s"]+)', self._text(f"{folder}/go.mod"), re.M):
                return str(module[1] / path.parent.relative_to(folder))
        return None

    def _go(self) -> Report:
        """Go names a package after its tests, and never their files."""
        pending: list[tuple[str, Outcome]] = []
        for match in self._printed["go"]:
            word, name, verdict, package = match.groups()
            if name:
                pending.append((name, _WORDS.get(word, "skipped")))
                continue
            for name, outcome in pending:
                files = self._go_tests.get(name.partition("/")[0], [])
                file = next((file for file in files if self._go_package(file) == package), package)
                yield f"{file}::{name}", outcome
            if verdict == "FAIL" and self._go_tests and all(outcome != "failed" for _, outcome in pending):
                yield package, "failed"
            pending = []

    def _cargo(self) -> Report:
        """Cargo gives a file's path within its package, and names the package only in the path of the program."""
        files: list[str] = []
        for match in self._printed["cargo"]:
            target, program, name, word = match.groups()
            if target:
                files = [path for path in self._tracked if f"/{path}".endswith(f"/{target}") and program] or [target]
                manifests = {file: self._text(f"{file.removesuffix(target)}Cargo.toml") for file in files}
                files = [file for file in files if f'name = "{program}"' in manifests[file].replace("-", "_")] or files
            elif files:
                file = next((file for file in files[1:] if f"fn {name}(" in self._text(file)), files[0])
                yield "::".join([file, re.sub(r" \(line \d+\)", "", name)]), _WORDS.get(word, "skipped")
