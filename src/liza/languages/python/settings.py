"""The parts of Python's settings files that decide how tests run."""

from liza.languages.project import Project
from liza.languages.python import hatch, nox, scripts, tox
from liza.languages.python.metadata import Metadata
from liza.util.tables import ini_sections, table

_FILES_OF_TOOLS = {"tox.ini": "tox", "tox.toml": "tox", "hatch.toml": "hatch", "noxfile.py": "nox"}


def deciding_part(name: str, text: str, programs: set[str]) -> object:
    """Where the test command is tox, hatch or nox, any of its environments may run, so all of them count."""
    is_shared = name in ("pyproject.toml", "setup.cfg")
    tool = _FILES_OF_TOOLS.get(name)
    if not is_shared and (tool is None or tool in programs):
        return text
    metadata = Metadata(Project({name}, lambda path: text))
    recipes = filter(None, (read(metadata) for read in (tox.recipe, hatch.recipe, nox.recipe, scripts.task)))
    parts: list[object] = [recipe.test_command() for recipe in recipes]
    if name.endswith((".ini", ".cfg")):
        titles = ("pytest", "tool:pytest", "coverage:", *(("tox:", "testenv") if "tox" in programs else ()))
        parts += [(title, section) for title, section in ini_sections(text).items() if title.startswith(titles)]
    parts += [table(metadata.pyproject, "project", "entry-points", "pytest11")]
    parts += [metadata.tool("pytest"), metadata.tool("coverage")]
    for program, keys in {"tox": (), "hatch": ("envs",), "pdm": ("scripts",), "poe": ()}.items():
        if program in programs:
            parts.append(metadata.tool(program, *keys))
    return parts
