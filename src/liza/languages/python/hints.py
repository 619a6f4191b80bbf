"""How to install what a test was skipped for."""

import re
import shlex

from liza.languages.project import Project
from liza.languages.python.install import PIP_INSTALL
from liza.languages.python.metadata import Metadata, normal, package_name

_NAME = r"['\"`]?([A-Za-z][\w-]*)[\w.]*['\"`]?"
_SURELY_A_MODULE = re.compile(rf"(?i)(?:could not import|cannot import|no module named) {_NAME}")
# These may as well be about a program, a system or a server.
_PERHAPS_A_MODULE = re.compile(
    rf"(?i){_NAME}(?: (?:module|package|library))?(?: is| was)? "
    r"(?:not (?:installed|available|found)|unavailable|missing|required)"
    rf"|(?:requires?|needs?|missing|no|without) (?:the )?{_NAME}"
)
_PACKAGE_OF = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "jwt": "pyjwt",
    "openssl": "pyopenssl",
    "pil": "pillow",
    "rest-framework": "djangorestframework",
    "ruamel": "ruamel-yaml",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
_WELL_KNOWN = {"numpy", "pandas", "scipy", "matplotlib", "polars", "pyarrow", "lxml", *_PACKAGE_OF.values()}


def install_hint(reason: str, project: Project) -> str | None:
    sure = [_package(name) for name in _SURELY_A_MODULE.findall(reason)]
    possible = [_package(before or after) for before, after in _PERHAPS_A_MODULE.findall(reason)]
    if not (sure or possible) or not any(path.endswith(".py") for path in project.files):
        return None
    metadata = Metadata(project)
    for package in (*sure, *possible):
        arguments = _declared(package, metadata)
        if not arguments and (package in sure or package in _WELL_KNOWN):
            arguments = [package]
        if arguments:
            return f"{PIP_INSTALL} {shlex.join(arguments)}"
    return None


def _package(module: str) -> str:
    return _PACKAGE_OF.get(normal(module), normal(module))


def _declared(package: str, metadata: Metadata) -> list[str]:
    """The arguments that install the project's smallest extra, group or requirements file that has the package."""
    extras = _smallest_with(package, metadata.extras())
    if extras:
        return ["-e", f".[{extras}]"] if metadata.is_package() else metadata.extras()[extras]
    group = _smallest_with(package, metadata.groups())
    if group and "dependency-groups" in metadata.pyproject:
        return ["--group", group]
    project = metadata.project
    paths = sorted(path for path in project.files if re.search(r"requirements.*\.txt$", path) and path.count("/") < 2)
    file = _smallest_with(package, {path: project.text(path).splitlines() for path in paths})
    return ["-r", file] if file else []


def _smallest_with(package: str, lists: dict[str, list[str]]) -> str | None:
    having = [name for name, needs in lists.items() if package in map(package_name, needs)]
    return min(having, key=lambda name: len(lists[name]), default=None)
