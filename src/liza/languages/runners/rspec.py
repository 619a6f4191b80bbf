"""RSpec."""

import re

from liza.languages.runners.ruby_probe import RubyRunner


class RSpec(RubyRunner):
    name = "rspec"
    named_in = re.compile(r"(^|[\s/])rspec(\s|$)")

    def was_cut_short(self, output: str) -> bool:
        has_failure = any(case.outcome == "failed" for case in self._cases or ())
        stops_at_failure = "--fail-fast" in self.run.typed + self.run.text(".rspec")
        return (has_failure and stops_at_failure) or super().was_cut_short(output)
