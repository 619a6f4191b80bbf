"""tap. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Tap(Runner):
    name = "tap"
    language = "javascript"

    def report(self) -> list[Case] | None:
        return None
