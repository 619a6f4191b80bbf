"""Minitest. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Minitest(Runner):
    name = "minitest"
    language = "ruby"

    def report(self) -> list[Case] | None:
        return None
