"""test-unit. Not read yet."""

from liza.languages.runners.base import Case, Runner


class TestUnit(Runner):
    name = "test-unit"
    language = "ruby"

    def report(self) -> list[Case] | None:
        return None
