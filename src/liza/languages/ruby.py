"""Ruby."""

import re

from liza.languages.base import Language


class Ruby(Language):
    name = "ruby"
    source_suffixes = (".rb",)
    manifests = re.compile(r"(^|/)Gemfile(\.lock)?$")
    settings_files = re.compile(r"(^|/)(\.rspec|Rakefile)$")
    interpreters = ("ruby",)

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if path.endswith("Rakefile") and "rake" not in programs:
            return ""
        return text
