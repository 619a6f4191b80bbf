"""`bun test`. Not read yet."""

from liza.languages.runners.base import Case, Runner


class BunTest(Runner):
    name = "bun"
    language = "javascript"

    def report(self) -> list[Case] | None:
        return None
