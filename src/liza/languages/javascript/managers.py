"""The package managers of JavaScript: which one a project uses, and what to say to it."""

import re
import shlex
import shutil
from dataclasses import dataclass

from liza.languages.project import Project

_LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_SETTINGS_FILES = {"pnpm": "pnpm-workspace.yaml", "yarn": ".yarnrc.yml", "bun": "bunfig.toml"}
_DECLARED = re.compile(r"(npm|pnpm|yarn|bun)@[\^~]?(\d+(?:\.\d+){0,2}(?:-[\w.]+)?)?")
_PNPM_BY_LOCK_VERSION = {"5": "7", "6": "8"}
_QUIET = "--no-audit --no-fund"


@dataclass(frozen=True)
class Manager:
    name: str
    version: str = ""  # The one to fetch, as exact as the project says.
    is_locked: bool = False
    brings_own_release: bool = False  # Any Yarn hands over to a release that is kept in the repository.

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0] or 0)

    @property
    def is_berry(self) -> bool:
        return self.name == "yarn" and self.major >= 2

    @property
    def is_installed(self) -> bool:
        if self.is_berry and not self.brings_own_release:
            return False  # A `yarn` on PATH is most likely version 1, which refuses such a project.
        return self.name == "npm" or bool(shutil.which(self.name))

    def run(self, script: str) -> str:
        if script == "test" and self.name != "bun":  # `bun test` is Bun's own runner.
            return f"{self.name} test"
        return f"{self.name} run {shlex.quote(script)}"

    def run_program(self, command: str) -> str:
        """Programs of `node_modules/.bin` are on PATH already, but Yarn Berry may have no such folder."""
        return f"yarn exec {shlex.quote(command)}" if self.is_berry else command

    def test_workspaces(self) -> str | None:
        """Runs the `test` script of each package that has one, and goes on after a failure."""
        if self.name == "pnpm":
            return "pnpm --recursive --no-bail run test"
        if self.name == "npm":
            return "npm test --workspaces --if-present"
        return None  # Yarn 1 fails on a package without the script, and Bun cuts the output short.

    def install(self) -> str:
        if not self.is_locked:
            return self.install_unlocked()
        if self.name == "npm":
            return f"npm ci {_QUIET}"
        return "yarn install --immutable" if self.is_berry else f"{self.name} install --frozen-lockfile"

    def install_unlocked(self) -> str:
        """For a lock file that is missing or out of date. It is not written."""
        if self.name == "npm":
            return f"npm install {'--no-save' if self.is_locked else '--no-package-lock'} {_QUIET}"
        if self.is_berry:
            # It cannot run a script without a lock file that is up to date.
            return "yarn install --immutable" if self.is_locked else "yarn install --no-immutable"
        flag = {"pnpm": "--no-lockfile", "yarn": "--pure-lockfile", "bun": "--no-save"}[self.name]
        return f"{self.name} install {flag}"

    def add(self, package: str) -> str | None:
        """Installs one more package, and changes no tracked file."""
        if self.name == "npm" or (self.name == "yarn" and not self.is_berry):
            return f"npm install --no-save {_QUIET} {shlex.quote(package)}"
        return f"bun add --no-save {shlex.quote(package)}" if self.name == "bun" else None

    def fetched(self, install: str) -> str:
        """Get the manager through npx, install with it, and link it where later commands find it."""
        package = "@yarnpkg/cli-dist" if self.is_berry else self.name
        version = self.version or "latest"
        if self.brings_own_release:
            package, version = "yarn", "1"
        locate = f"npx --yes --package={package}@{version} --call 'command -v {self.name}'"
        # From an empty folder, since npx would prefer the link that an earlier setup made, or refuse the project.
        steps = [
            f'manager=$(cd "$(mktemp -d)" && {locate})',
            f'PATH="${{manager%/*}}:$PATH" {install}',
            "mkdir -p node_modules/.bin",
            'ln -sf "$manager" node_modules/.bin/',
        ]
        return " && ".join(steps)


def manager_of(project: Project) -> Manager:
    """What package.json declares outranks a lock file, which outranks a settings file."""
    name, version = _declared(project)
    locked = [manager for manager, files in _LOCK_FILES.items() if project.has(*files)]
    configured = [manager for manager, file in _SETTINGS_FILES.items() if project.has(file)]
    name = name or next(iter([*locked, *configured]), "npm")
    brings_own_release = name == "yarn" and "yarnPath:" in project.text(".yarnrc.yml")
    return Manager(name, version or _version_for_lock(name, project), name in locked, brings_own_release)


def _declared(project: Project) -> tuple[str, str]:
    package = project.json("package.json")
    text = package.get("packageManager")
    match package.get("devEngines"):
        case {"packageManager": {"name": str(name)} as engine} if not text:
            text = f"{name}@{engine.get('version', '')}"
    declared = _DECLARED.match(str(text))
    return (declared[1], declared[2] or "") if declared else ("", "")


def _version_for_lock(name: str, project: Project) -> str:
    if name == "pnpm":
        lock_version = re.match(r"lockfileVersion: '?(\d+)", project.text("pnpm-lock.yaml"))
        if lock_version and lock_version[1] in _PNPM_BY_LOCK_VERSION:
            return _PNPM_BY_LOCK_VERSION[lock_version[1]]
        # Both read the same lock file. Version 10 builds only the dependencies that are listed for it.
        workspace = project.text("pnpm-workspace.yaml")
        lists_builds = re.search("BuiltDependencies|allowBuilds", workspace + project.text("package.json"))
        has_only_settings = workspace and "packages:" not in workspace
        return "10" if lists_builds or has_only_settings else "9"
    if name == "yarn":
        lock_version = re.search(r"^__metadata:\s+version: (\d+)", project.text("yarn.lock"), re.MULTILINE)
        if lock_version:
            return "4" if int(lock_version[1]) >= 7 else "3"
        return "4" if project.has(".yarnrc.yml") and not project.has("yarn.lock") else "1"
    return ""
