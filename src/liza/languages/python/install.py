"""The setup command: a `.venv` in the project's folder, with the project installed editable."""

import shlex
import sys

from liza.languages.python import managers
from liza.languages.python.metadata import Metadata, normal
from liza.languages.python.recipe import Needs

PIP_INSTALL = "uv pip install -q --python .venv"
# The seed is pip, without which `pip` in this environment would be another one's. Older uv has no `--clear`.
_NEW_VENV = "UV_VENV_CLEAR=1 uv venv -q --seed"


def setup_command(metadata: Metadata, needs: Needs, *, manager: str | None, python: str | None = None) -> str:
    if manager is None:
        return f"{_new_venv(metadata, python)} && {PIP_INSTALL} {shlex.join(arguments(metadata, needs) or ['pip'])}"
    steps = [_new_venv(metadata, None), managers.install_command(manager, metadata, needs)]
    rest = _listed(needs if manager == "uv" else _in_groups(metadata, needs) + needs)
    if manager == "pipenv" and metadata.is_package():
        rest += _own_project(metadata, needs)
    if rest:
        steps.append(f"{PIP_INSTALL} {shlex.join(rest)}")
    return " && ".join(steps)


def arguments(metadata: Metadata, needs: Needs) -> list[str]:
    """For `pip install`."""
    return [*_own_project(metadata, needs), *_listed(_in_groups(metadata, needs) + needs)]


def _new_venv(metadata: Metadata, python: str | None) -> str:
    major, minor = metadata.python_version()
    recent_enough = f"{_NEW_VENV} --python '>={major}.{minor}' .venv"
    if metadata.project.has(".python-version"):
        # It often names one exact release, which this machine may neither have nor be able to get.
        return f"({_NEW_VENV} .venv || {recent_enough})"
    if python:
        return f"{_NEW_VENV} --python {python} .venv"
    # Of the places that may ask for a later Python, uv reads only `requires-python`.
    return recent_enough if minor > sys.version_info.minor else f"{_NEW_VENV} .venv"


def _own_project(metadata: Metadata, needs: Needs) -> list[str]:
    extras = list(dict.fromkeys(map(normal, needs.extras)))
    if metadata.is_package():
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    declared = metadata.extras()
    return [*metadata.dependencies(), *(need for name in extras for need in declared.get(name, []))]


def _in_groups(metadata: Metadata, needs: Needs) -> Needs:
    groups = metadata.groups()
    members = Needs()
    for name in needs.groups:
        for line in groups.get(normal(name), []):
            members.add_line(line)
    return members


def _listed(needs: Needs) -> list[str]:
    files = [word for option_and_path in dict.fromkeys(needs.files) for word in option_and_path]
    return [*files, *dict.fromkeys(needs.packages)]
