"""Installing from a lock file: by the manager that wrote it, or else by reading it."""

import shlex

from liza.languages.python.metadata import Metadata, normal
from liza.languages.python.recipe import Needs
from liza.languages.python.requirements import FOR_DEVELOPMENT
from liza.util.tables import items, strings, table

_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}


def manager_of(metadata: Metadata) -> str | None:
    for lock, manager in _LOCKS.items():
        if metadata.project.has(lock):
            return manager
    if metadata.tool("poetry", "group") or metadata.tool("poetry", "dev-dependencies"):
        return "poetry"
    return "pipenv" if metadata.project.has("Pipfile") else None


def install_command(manager: str, metadata: Metadata, needs: Needs) -> str:
    """Installs into `.venv`, which exists. The lock file is left as it is."""
    if manager == "uv":
        return _uv(metadata, needs)
    if manager == "poetry":
        arguments = ["install", "--no-interaction", "--all-extras"]
        for name, group in metadata.tool("poetry", "group").items():
            if name in FOR_DEVELOPMENT and table(group).get("optional"):
                arguments += ["--with", name]
    elif manager == "pdm":
        arguments = ["install", "--frozen-lockfile"]
        locked = strings(table(metadata.project.toml("pdm.lock"), "metadata").get("groups"))
        arguments += [f"--group={name}" for name in locked if name in (*needs.extras, *needs.groups)]
    elif metadata.project.has("Pipfile.lock"):
        arguments = ["sync", "--dev"]
    else:
        arguments = ["install", "--dev", "--skip-lock"]
    program = f"$(command -v {manager} >/dev/null || echo uv tool run -q) {manager}"
    return f'VIRTUAL_ENV="$PWD/.venv" {program} {shlex.join(arguments)}'


def _uv(metadata: Metadata, needs: Needs) -> str:
    arguments = ["uv", "sync", "-q", "--frozen", "--all-packages"]
    if metadata.tool("uv").get("conflicts"):
        arguments += [f"--extra={name}" for name in dict.fromkeys(needs.extras)]
    else:
        arguments.append("--all-extras")
    arguments += [f"--group={name}" for name in dict.fromkeys(needs.groups)]
    return shlex.join(arguments)


def locked_packages(metadata: Metadata) -> list[str]:
    """For when the manager fails: what Poetry and Pipenv would install from the index, at the locked versions."""
    return _poetry_packages(metadata) + _pipenv_packages(metadata)


def _poetry_packages(metadata: Metadata) -> list[str]:
    declared = metadata.tool("poetry", "dependencies") | metadata.tool("poetry", "dev-dependencies")
    for group in sorted(FOR_DEVELOPMENT):
        declared |= metadata.tool("poetry", "group", group, "dependencies")
    declared.pop("python", None)
    locked = map(table, items(metadata.project.toml("poetry.lock").get("package")))
    pins = {normal(str(package.get("name"))): f"=={package.get('version')}" for package in locked}
    wanted = []
    for name, need in declared.items():
        is_plain = isinstance(need, str) or (isinstance(need, dict) and set(need) <= {"version", "extras"})
        if is_plain:
            extras = ",".join(strings(table(need).get("extras")))
            wanted.append(name + (f"[{extras}]" if extras else "") + pins.get(normal(name), ""))
    return wanted


def _pipenv_packages(metadata: Metadata) -> list[str]:
    lock = metadata.project.json("Pipfile.lock")
    wanted = []
    for name, need in (table(lock, "develop") | table(lock, "default")).items():
        if "version" in table(need):
            markers = f"; {need['markers']}" if "markers" in need else ""
            wanted.append(f"{name}{need['version']}{markers}")
    if lock:
        return wanted
    pipfile = metadata.project.toml("Pipfile")
    declared = table(pipfile, "dev-packages") | table(pipfile, "packages")
    return [name + version.removeprefix("*") for name, version in declared.items() if isinstance(version, str)]
