"""Vitest. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Vitest(Runner):
    name = "vitest"
    language = "javascript"

    def report(self) -> list[Case] | None:
        return None
