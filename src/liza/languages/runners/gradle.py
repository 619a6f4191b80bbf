"""Gradle. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Gradle(Runner):
    name = "gradle"
    language = "jvm"

    def report(self) -> list[Case] | None:
        return None
