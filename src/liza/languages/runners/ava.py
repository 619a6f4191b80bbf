"""AVA. Not read yet."""

from liza.languages.runners.base import Case, Runner


class Ava(Runner):
    name = "ava"
    language = "javascript"

    def report(self) -> list[Case] | None:
        return None
