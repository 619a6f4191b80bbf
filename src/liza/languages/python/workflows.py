"""The job of a project's GitHub workflows that runs its tests."""

import re
from typing import Any

from liza.languages.python import commands
from liza.languages.python.metadata import Metadata
from liza.languages.python.recipe import Recipe
from liza.util.tables import items, table

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_OTHER_WORK = re.compile(
    r"(?i)lint|docs|release|publish|deploy|bench|nightly|integration|e2e|fuzz|windows|macos|downstream|wheel|slow"
)
_UNKNOWN = "${unknown}"  # Stands for `${{ ... }}`, which only GitHub can fill in.


def recipe(metadata: Metadata) -> Recipe | None:
    jobs = []
    for path in sorted(filter(_WORKFLOW.fullmatch, metadata.project.ending_in(".yml", ".yaml"))):
        workflow = _parse(metadata.project.text(path))
        for name, job in table(workflow, "jobs").items():
            title = f"{path.rpartition('/')[2]} {name}"
            if not _OTHER_WORK.search(title):
                jobs.append(("test" not in title.lower(), _read(workflow, table(job))))
    with_tests = [found for _, found in sorted(jobs, key=lambda pair: pair[0]) if found.tests]
    if not with_tests:
        return None
    best = with_tests[0]
    # Jobs that each name their own part of the suite: none of them is the whole.
    if len({str(_paths_in(found, metadata)) for found in with_tests}) > 1:
        best.tests = []
    return best


def _parse(text: str) -> dict[str, Any]:
    if not re.search(r"pytest|py\.test|python|coverage", text):
        return {}
    from ruamel.yaml import YAML  # Slow to load, and every check loads this module.
    from ruamel.yaml.error import YAMLError

    try:
        return table(YAML(typ="safe").load(text))
    except (YAMLError, ValueError):
        return {}


def _read(workflow: dict[str, Any], job: dict[str, Any]) -> Recipe:
    found = Recipe("workflow")
    for step in map(table, items(job.get("steps"))):
        script = re.sub(r"\$\{\{.*?\}\}", _UNKNOWN, str(step.get("run", "")))
        part = Recipe("step")
        part.add_script(script)
        if "if" not in step:
            found.needs += part.needs
        tests = [words for words in part.tests if commands.runner_of(words)]
        # A step with a condition is most often the same tests again, for another system.
        if not tests or (found.tests and "if" in step):
            continue
        if not found.tests:
            default = table(job, "defaults", "run").get("working-directory", "")
            found.folder = part.folder or str(step.get("working-directory", default))
        found.tests += [_without_unknown(words) for words in tests if words not in found.tests]
        variables = table(workflow, "env") | table(job, "env") | table(step, "env") | part.variables
        found.variables |= {str(name): _text(value) for name, value in variables.items() if "$" not in str(value)}
    if "$" in found.folder:
        found.tests = []
    return found


def _without_unknown(words: list[str]) -> list[str]:
    kept: list[str] = []
    for word in words:
        if "$" not in word:
            kept.append(word)
        elif kept and kept[-1].startswith("-") and "=" not in kept[-1] and not word.startswith("-"):
            kept.pop()
    return kept


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _paths_in(found: Recipe, metadata: Metadata) -> list[str]:
    words = {word.strip("./") for command in found.tests for word in command[2:] if "/" in word.strip("./")}
    return sorted(word for word in words if any(path.startswith(word) for path in metadata.project.files))
