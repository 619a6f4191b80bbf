"""RSpec. Not read yet."""

from liza.languages.runners.base import Case, Runner


class RSpec(Runner):
    name = "rspec"
    language = "ruby"

    def report(self) -> list[Case] | None:
        return None
