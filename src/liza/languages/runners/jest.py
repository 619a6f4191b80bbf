"""Jest, and Vitest, which writes the same report."""

import json
import re
from collections.abc import Iterator
from typing import Any

from liza.languages.runners import probes
from liza.languages.runners.base import Case, Outcome, Runner

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


class Jest(Runner):
    name = "jest"
    language = "javascript"
    own_variables = ("JEST_WORKER_ID", "VITEST")
    named_in = re.compile(r"\b(jest|vitest)(\s|$)")
    says_no_tests = re.compile("No test(s| files) found")

    def report(self) -> list[Case] | None:
        reports = probes.reports_of(self.run, self.name)
        if not reports:
            return None
        files = [file for path in reports for file in json.loads(path.read_bytes())["testResults"]]
        return [case for file in files for case in _cases(file)]


def _cases(file: dict[str, Any]) -> Iterator[Case]:
    results = file["assertionResults"]
    for result in results:
        titles = filter(None, [file["name"], *result["ancestorTitles"], result["title"]])
        yield Case("::".join(titles), _OUTCOMES.get(result["status"], "skipped"))
    if file["status"] == "failed" and all(result["status"] != "failed" for result in results):
        yield Case(file["name"], "failed")
