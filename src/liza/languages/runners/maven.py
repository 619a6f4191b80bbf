"""Maven. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Maven(Runner):
    name = "maven"
    language = "jvm"

    def report(self) -> list[Case] | None:
        return None
