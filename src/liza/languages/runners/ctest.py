"""CTest. Not read yet."""

from liza.languages.runners.base import Case, Runner


class CTest(Runner):
    name = "ctest"
    language = "c"

    def report(self) -> list[Case] | None:
        return None
