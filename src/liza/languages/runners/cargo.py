"""`cargo test`."""

import re
from collections.abc import Iterator
from pathlib import Path

from liza.languages.runners.base import Case, Outcome, Run, Runner

_PLAIN_CARGO = re.compile(r"cargo test( --?[a-z-]+)*")
_LINE = re.compile(
    r"\s+(?:Running(?: unittests)?|Doc-tests) (\S+)(?: .*/(\w+)-\w+\))?|test (.+) \.\.\. (ok|FAILED|ignored)"
)
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed"}


class CargoTest(Runner):
    name = "cargo"
    language = "rust"
    says_cut_short = re.compile("error: test failed, to rerun")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._printed: list[re.Match[str]] = []

    def watch(self, line: str) -> None:
        match = _LINE.match(line)
        if match:
            self._printed.append(match)

    def report(self) -> list[Case] | None:
        return list(self._cases()) or None

    def install(self) -> None:
        only = self.run.only or ()
        targets = [Path(path).stem for path in only if re.fullmatch(r"(.*/)?tests/[\w-]+\.rs", path)]
        if self.can_narrow() and len(targets) == len(only):
            self.run.command += "".join(f" --test {target}" for target in targets)

    def can_narrow(self) -> bool:
        return bool(_PLAIN_CARGO.fullmatch(self.run.typed))

    def was_cut_short(self, output: str) -> bool:
        return "--no-fail-fast" not in self.run.typed and super().was_cut_short(output)

    def _cases(self) -> Iterator[Case]:
        """Cargo gives a file's path within its package, and names the package only in the path of the program."""
        files: list[str] = []
        for match in self._printed:
            target, program, name, word = match.groups()
            if target:
                files = [path for path in self.run.tracked if f"/{path}".endswith(f"/{target}") and program] or [target]
                manifests = {file: self.run.text(f"{file.removesuffix(target)}Cargo.toml") for file in files}
                files = [file for file in files if f'name = "{program}"' in manifests[file].replace("-", "_")] or files
            elif files:
                file = next((file for file in files[1:] if f"fn {name}(" in self.run.text(file)), files[0])
                yield Case("::".join([file, re.sub(r" \(line \d+\)", "", name)]), _OUTCOMES.get(word, "skipped"))
