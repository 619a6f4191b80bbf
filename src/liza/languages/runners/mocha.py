"""Mocha. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Mocha(Runner):
    name = "mocha"
    language = "javascript"

    def report(self) -> list[Case] | None:
        return None
