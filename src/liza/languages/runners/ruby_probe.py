"""What the Ruby runners share: one probe, which every Ruby loads through RUBYOPT."""

import re
from collections.abc import Iterable

from liza.languages.ruby import is_ruby_test
from liza.languages.runners import probes
from liza.languages.runners.base import Case, Run, Runner

_PROBE = "ruby_probe.rb"


class RubyRunner(Runner):
    language = "ruby"
    shares_process = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._cases: list[Case] | None = None

    def install(self) -> None:
        run = self.run
        is_installed = (run.scratch / _PROBE).exists()
        has_ruby = bool(run.files.ending_in(".rb"))
        fits_in_rubyopt = not re.search(r"\s", str(run.scratch))  # Ruby splits it at spaces, and knows no quotes.
        if is_installed or not has_ruby or not fits_in_rubyopt:
            return
        self._write_list("checkout", [str(run.checkout)])
        self._write_list("test_files", filter(is_ruby_test, run.tracked))
        if run.only is not None:
            self._write_list("only", run.only)
        option = f"-r{run.copy_probe(_PROBE)}"
        run.add_options("RUBYOPT", option)
        run.command = re.sub(r"(?<![\w$])RUBYOPT=", lambda _: f"RUBYOPT={option}\\ ", run.command)

    def report(self) -> list[Case] | None:
        self._cases = probes.read_cases(self.run, self.name)
        return self._cases

    def found_no_tests(self, code: int, output_end: str) -> bool:
        return code == 0 and self._cases == []

    def was_cut_short(self, output: str) -> bool:
        """One file that does not load keeps all the others from running."""
        return any("::" not in case.name for case in self._cases or ())

    def _write_list(self, name: str, items: Iterable[str]) -> None:
        """Not JSON, which the probe cannot read without activating a gem."""
        (self.run.scratch / f"ruby_{name}").write_bytes("\0".join(items).encode(errors="surrogateescape"))
