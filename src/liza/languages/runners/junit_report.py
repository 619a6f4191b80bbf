"""Reading the JUnit XML that many runners write."""

from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

from liza.languages.paths import is_test_code, is_test_file
from liza.languages.runners.base import Case


class TestModules:
    """Test files by each dotted name that a report might give them."""

    def __init__(self, tracked: Collection[str]) -> None:
        self._files: dict[str, str] = {}
        for path in sorted(filter(is_test_code, tracked), key=lambda path: (not is_test_file(path), len(path))):
            parts = path.rpartition(".")[0].split("/")
            for start in range(len(parts)):
                self._files.setdefault(".".join(parts[start:]), path)

    def file(self, dotted: str) -> str:
        return self._files.get(dotted, dotted)

    def locate(self, dotted: str) -> list[str]:
        """The file, followed by the names inside it."""
        parts = dotted.split(".")
        for length in range(len(parts), 0, -1):
            file = self._files.get(".".join(parts[:length]))
            if file:
                return [file, *parts[length:]]
        return [dotted]


def read(path: Path, modules: TestModules) -> list[Case]:
    # Pytest leaves a nameless case for the test at which it was told to exit.
    return [_case(element, modules) for element in case_elements(path) if element.get("name")]


def case_elements(report: Path) -> list[ElementTree.Element]:
    try:
        return list(ElementTree.parse(report).iter("testcase"))
    except ElementTree.ParseError as error:
        raise ValueError(f"{report.name} is not XML: {error}") from error


def _case(element: ElementTree.Element, modules: TestModules) -> Case:
    group, title = element.get("classname"), element.get("name", "")
    steps = [*modules.locate(group), title] if group else modules.locate(title)
    name = "::".join(steps)
    for child in element:
        if child.tag in ("failure", "error"):
            return Case(name, "failed", child.get("message", ""))
    skip = element.find("skipped")
    if skip is not None:
        return Case(name, "skipped", skip.get("message", ""))
    return Case(name, "passed")


def inside(checkout: Path, pattern: str) -> list[Path]:
    """The reports that a pattern finds, without any that a link leads out of the checkout to."""
    if pattern.startswith("/"):
        return []
    found = checkout.glob(pattern)
    return sorted(path for path in found if path.is_file() and path.resolve().is_relative_to(checkout))
