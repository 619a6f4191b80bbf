"""`cargo test`, read from its output."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from liza.languages.runners import rust_modules
from liza.languages.runners.base import Case, Run, Runner
from liza.languages.runners.cargo_output import CargoOutput, Program
from liza.languages.runners.repeated_names import numbered

_INVOCATION = re.compile(r"\b(cargo(?: +\+\S+)?(?: +-[\w-]+)* +test)((?: +[\w=,./+:@-]+)*)")
_QUIET = re.compile(r" +(-q|--quiet)(?!\S)")
# Options that choose neither targets nor tests, so that ours can be added to them.
_NEUTRAL_OPTIONS = re.compile(
    r"( +(--(workspace|all|all-features|no-default-features|no-fail-fast|release|locked|frozen|offline|verbose)|-v+"
    r"|(--(features|package|exclude|jobs|profile|manifest-path|color|target)|-[Fpj])[ =]\S+)(?!\S))*"
)
_TARGET_REFUSED = re.compile(r"error: (no test target named|target `.*` in package .* requires the features)")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)(.*)")


class CargoTest(Runner):
    name = "cargo"
    language = "rust"

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._output = CargoOutput()
        self._narrowing = ""  # What was added to the command.
        self._text = cache(run.text)

    def install(self) -> None:
        if not self._packages:
            return
        if self.run.only and self.can_narrow():
            self._narrowing = self._narrowing_options(self.run.only)
        # A quiet run prints dots in place of names.
        self.run.command = _INVOCATION.sub(lambda found: _QUIET.sub("", found[0]) + self._narrowing, self.run.command)

    def can_narrow(self) -> bool:
        invocations = list(_INVOCATION.finditer(self.run.typed))
        for invocation in invocations:
            is_read_whole = re.match(r" *($|[;&|)\n])", self.run.typed[invocation.end() :])
            if not (is_read_whole and _NEUTRAL_OPTIONS.fullmatch(_QUIET.sub("", invocation[2]))):
                return False
        return bool(invocations)

    def _narrowing_options(self, only: tuple[str, ...]) -> str:
        """These may run more than was asked for, and never less."""
        targets = [self._integration_target(file) for file in only]
        if all(targets):
            return "".join(f" --test {target}" for target in dict.fromkeys(targets))
        if self._has_unusual_layout():
            return ""
        words = []
        for file in only:
            filters = rust_modules.name_filters(self._in_package(file), self._text(file))
            if filters is None:
                return ""
            words += filters
        return f" -- {' '.join(words)}"

    def _integration_target(self, file: str) -> str | None:
        """`api` for tests/api.rs, and for any file beside tests/api/main.rs."""
        path = self._in_package(file)
        target = re.fullmatch(r"tests/([\w-]+)(\.rs|/.+)", path)
        if not target:
            return None
        main = f"{file.removesuffix(path)}tests/{target[1]}/main.rs"
        return target[1] if target[2] == ".rs" or main in self.run.tracked else None

    def _has_unusual_layout(self) -> bool:
        """Whether a file's name may say nothing of its module, or a test program may not understand a filter."""
        manifests = [self._text(posixpath.join(package, "Cargo.toml")) for package in self._packages]
        if any(
            re.search(r'^\s*(harness *= *false|path *= *"src/(?!lib\.rs|main\.rs))', text, re.M) for text in manifests
        ):
            return True
        return any("#[path" in self._text(file) for file in self.run.tracked if file.endswith(".rs"))

    def repair(self, output: str) -> bool:
        if not (self._narrowing and _TARGET_REFUSED.search(output)):
            return False
        self.run.command = self.run.command.replace(self._narrowing, "")
        self._narrowing = ""
        self._output = CargoOutput()
        return True

    def watch(self, line: str) -> None:
        if self._packages:
            self._output.read(line)

    def was_cut_short(self, output: str) -> bool:
        if any(program.crashed for program in self._output.programs):
            return True
        return "--no-fail-fast" not in self.run.typed and any(program.failed for program in self._output.programs)

    def report(self) -> list[Case] | None:
        output = self._output
        if not (output.programs or output.build_failures):
            return None
        cases = [Case(self._locate(path), "failed", error) for path, error in output.build_failures.items()]
        workspace = ""
        for program in output.programs:
            if program.is_doc:
                cases += numbered(self._doc_cases(program, workspace))
                continue
            workspace, root = self._crate_root(program)
            cases += self._cases(program, root)
        return cases

    def _cases(self, program: Program, root: str) -> Iterator[Case]:
        for case in program.cases.values():
            file = rust_modules.file_of_test(root, case.name, self.run.tracked, self._text)
            yield case._replace(name=f"{file}::{case.name}")
        if not program.uses_harness:
            yield Case(f"{root}::main", "failed" if program.failed else "passed", program.crash)
        elif program.crashed or program.failed_unexplained:
            yield Case(root, "failed", program.crash)

    def _doc_cases(self, program: Program, workspace: str) -> Iterator[Case]:
        """Named by their item, since the line that Cargo names them by moves with every edit."""
        for title in sorted(program.cases, key=lambda title: (len(title), title)):
            case = program.cases[title]
            parts = _DOC_TEST.fullmatch(title)
            if not parts:
                continue
            path, item, kind = parts.groups()
            if case.outcome == "skipped":
                kind = " - ignored"
            name = f"{self._locate(path, workspace)}::{item or 'crate'} (doc){kind}"
            yield case._replace(name=name)
        if program.failed_unexplained:
            yield Case(f"{program.source} (doc)", "failed", program.crash)

    def _crate_root(self, program: Program) -> tuple[str, str]:
        """The folder of the workspace, and the program's first source file.

        Cargo prints a path within the package and does not name the package. Rustc's list of inputs has the whole path.
        """
        for package in self._packages:
            inputs = self.run.checkout / package / f"{program.executable}.d"
            if not inputs.is_file():
                continue
            first = re.search(r": ((?:\\ |\S)+)", inputs.read_text(errors="replace"))
            source = first[1].replace("\\ ", " ") if first else program.source
            for workspace in self._packages:
                root = posixpath.normpath(posixpath.join(workspace, source))
                if root in self.run.tracked and inputs.is_relative_to(self.run.checkout / workspace):
                    return workspace, root
            return "", self._locate(source)
        return "", self._locate(program.source or Path(program.executable).name.rpartition("-")[0])

    def _locate(self, path: str, workspace: str = "") -> str:
        """The file that Cargo means by a path from the top of its workspace."""
        path = path.removeprefix(f"{self.run.checkout}/")
        places = [posixpath.normpath(posixpath.join(folder, path)) for folder in (workspace, *self._packages[::-1])]
        return next((place for place in places if place in self.run.tracked), path)

    def _in_package(self, file: str) -> str:
        prefix = next((f"{package}/" for package in self._packages if file.startswith(f"{package}/")), "")
        return file.removeprefix(prefix)

    @cached_property
    def _packages(self) -> list[str]:
        """The folders with a manifest, the deepest first."""
        folders = [posixpath.dirname(path) for path in self.run.files.named("Cargo.toml")]
        return sorted(folders, key=lambda folder: (-len(folder), folder))
