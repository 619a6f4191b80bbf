"""`bun test`. Bun loads no probe, so its results are read from what it prints."""

import re
import shlex

from liza.languages.javascript.scripts import scripts_of
from liza.languages.runners import node_probes
from liza.languages.runners.base import Case, Outcome, Run, Runner
from liza.languages.runners.repeated_names import numbered

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped", "todo": "skipped"}
# `bun run --filter` and its like put a package's name before each line.
_START = re.compile(r"(.*?)bun test v\d")
_FILE = re.compile(r"(?:::group::)?(\S.*\.[cm]?[jt]sx?):")
_RESULT = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \[[\d.]+m?s\])?")
_ERROR = re.compile(r"(error|\w+Error): .*")
_RECAP = re.compile(r"\d+ tests? (skipped|failed|todo):| *\d+ pass")
_END = re.compile(r"Ran \d+ tests? across|Bailed out after")
_UNHANDLED = "# Unhandled error between tests"
_ENDS_IN_BUN_TEST = re.compile(r"(^|&& *)bun test( +--[\w-]+(=\S+| +\d+)?)*$")
_BUN_TEST_ALONE = re.compile(r"bun test( [^&;|]*)?")
_AGENT_VARIABLES = ("AGENT", "REPL_ID")  # Where one is set, Bun does not print the tests that pass.


class _Session:
    """One start of `bun test`."""

    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.ended = False
        self._file = ""
        self._error = ""
        self._is_unhandled = False
        self._in_recap = False

    def read(self, line: str) -> None:
        if _END.match(line):
            self.ended = True
        if _RECAP.fullmatch(line):
            self._in_recap = True
        if self._in_recap or self.ended:
            return
        file = _FILE.fullmatch(line)
        result = _RESULT.fullmatch(line)
        if result:
            self._add_result(result[1], result[2])
        elif line == _UNHANDLED:
            self._is_unhandled = True
        elif _ERROR.fullmatch(line):
            self._add_error(line)
        elif file:
            self._file = file[1]

    def _add_result(self, word: str, title: str) -> None:
        reason = {"fail": self._error, "todo": "todo"}.get(word, "")
        self.cases.append(Case("::".join([self._file, *title.split(" > ")]), _OUTCOMES[word], reason))
        self._error = ""

    def _add_error(self, line: str) -> None:
        if self._is_unhandled:
            self.cases.append(Case(self._file, "failed", line))
            self._is_unhandled = False
        else:
            self._error = self._error or line


class BunTest(Runner):
    name = "bun"
    language = "javascript"
    shares_process = True
    named_in = re.compile(r"\bbun test(\s|$)")
    says_no_tests = re.compile(r"No tests found!|did not match any test files|0 test files matching")
    says_cut_short = re.compile(r"Bailed out after \d+ failure")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._sessions: list[_Session] = []
        self._by_prefix: dict[str, _Session] = {}

    def install(self) -> None:
        run = self.run
        if "bun test" not in node_probes.script_text(run):
            return
        run.env |= {name: "0" for name in _AGENT_VARIABLES if name in run.env}
        if _BUN_TEST_ALONE.fullmatch(self._script()):
            node_probes.uninstall(run)  # Bun would show the options to its tests.
        if run.only and self.can_narrow():
            # Without the `./` Bun takes a path for a filter.
            run.command += " " + shlex.join(f"./{path}" for path in run.only)

    def can_narrow(self) -> bool:
        """Only where files can be put at the end of the command, and no floor on coverage needs them all."""
        has_floor = "coverageThreshold" in self.run.text("bunfig.toml")
        return bool(_ENDS_IN_BUN_TEST.search(self._script())) and not has_floor

    def _script(self) -> str:
        """The command, or the script that it runs and hands its arguments to."""
        run = self.run
        if run.typed not in ("bun run test", "pnpm test", "yarn test"):
            return run.typed
        return scripts_of(run.files).get("test", "")

    def watch(self, line: str) -> None:
        start = _START.match(line)
        if start:
            self._by_prefix[start[1]] = _Session()
            self._sessions.append(self._by_prefix[start[1]])
            return
        prefixes = [prefix for prefix in self._by_prefix if line.startswith(prefix)]
        if prefixes:
            prefix = max(prefixes, key=len)
            self._by_prefix[prefix].read(line.removeprefix(prefix).rstrip())

    def report(self) -> list[Case] | None:
        ended = [session for session in self._sessions if session.ended]
        if not ended:
            return None
        cases = []
        for session in ended:
            folder = self._folder_of({case.name.partition("::")[0] for case in session.cases})
            cases += numbered(case._replace(name=folder + case.name) for case in session.cases)
        return cases

    def _folder_of(self, files: set[str]) -> str:
        """Bun prints paths from where it was started, which may be a package of a workspace."""
        manifests = [path for path in self.run.tracked if path.rpartition("/")[2] == "package.json"]
        folders = ["", *sorted(path.removesuffix("package.json") for path in manifests)]
        return max(folders, key=lambda folder: sum(folder + file in self.run.tracked for file in files))
