"""The part of a CMake file that decides how its tests run."""

import re
from dataclasses import dataclass, field

from liza.languages.c.cmake_script import Command, commands

_DECIDES_VERDICT = re.compile(r"DISABLED|WILL_FAIL|SKIP_RETURN_CODE|(PASS|FAIL|SKIP)_REGULAR_EXPRESSION")
# NDEBUG, as in a release build, turns `assert` off, which is all that many tests in C have.
_AFFECTS_ALL = re.compile(
    r"(?<!-U)NDEBUG|^set CMAKE_BUILD_TYPE |CTEST_CUSTOM_TESTS_IGNORE|CROSSCOMPILING_EMULATOR|TEST_(LAUNCHER|FILTER)"
)


@dataclass(eq=False)
class TestSettings:
    """Two are equal unless they disagree about something that both have.

    A new test loosens nothing, and one that is gone is missed among the results.
    """

    general: list[Command] = field(default_factory=list)
    tests: dict[str, list[Command]] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TestSettings):
            return NotImplemented
        shared = self.tests.keys() & other.tests.keys()
        return self.general == other.general and all(self.tests[name] == other.tests[name] for name in shared)


def read(text: str) -> TestSettings:
    settings = TestSettings()
    function = ""  # Many functions call their test `${name}`.
    for command in commands(text):
        words = " ".join(command.arguments)
        if command.name in ("function", "macro"):
            function = "".join(command.arguments[:1])
        elif command.name in ("endfunction", "endmacro"):
            function = ""
        elif command.name == "add_test" and len(command.arguments) > 1:
            name = command.arguments[1] if command.arguments[0] == "NAME" else command.arguments[0]
            settings.tests.setdefault(f"{function} {name}", []).append(command)
        elif _DECIDES_VERDICT.search(words):
            _add_properties(settings, function, command)
        elif _AFFECTS_ALL.search(f"{command.name} {words}"):
            settings.general.append(command)
    return settings


def _add_properties(settings: TestSettings, function: str, command: Command) -> None:
    """Under each test that they name, if this file adds it."""
    arguments = command.arguments
    end = next((index for index, word in enumerate(arguments) if word in ("PROPERTIES", "PROPERTY")), 0)
    names = [word for word in arguments[:end] if word not in ("TEST", "APPEND")]
    if not names:
        settings.general.append(command)
    for name in names:
        place = settings.tests.get(f"{function} {name}", settings.general)
        place.append(Command(command.name, (name, *arguments[end:])))
