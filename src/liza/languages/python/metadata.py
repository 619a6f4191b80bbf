"""What a project declares about itself: whether it is a package, its extras and its dependency groups."""

import ast
import re
import sys

from liza.languages.project import Project
from liza.util.tables import ini_sections, items, strings, table


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def package_name(requirement: str) -> str:
    return normal(re.split(r"[^\w.-]", requirement.strip())[0])


def parse_python(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([], [])


class Metadata:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.pyproject = project.toml("pyproject.toml")
        self.setup_cfg = ini_sections(project.text("setup.cfg"))
        self._setup_py = parse_python(project.text("setup.py"))

    def tool(self, *keys: str) -> dict[str, object]:
        return table(self.pyproject, "tool", *keys)

    def is_package(self) -> bool:
        """False for an application that is not meant to be built."""
        switches = (("poetry", "package-mode"), ("uv", "package"), ("pdm", "distribution"))
        if any(self.tool(tool).get(key) is False for tool, key in switches):
            return False
        if re.search(r"\bsetup\b", self.project.text("setup.py")):
            return True
        if "build-system" in self.pyproject:
            return (
                "project" in self.pyproject
                or "metadata" in self.setup_cfg
                or bool(self.tool("poetry") or self.tool("flit"))
            )
        has_layout = self.tool("setuptools") or any(path.startswith("src/") for path in self.project.files)
        return "project" in self.pyproject and bool(has_layout)

    def python_version(self) -> tuple[int, int]:
        """That of the present Python, unless the project needs a later one."""
        places = (
            table(self.pyproject, "project").get("requires-python"),
            self.tool("poetry", "dependencies").get("python"),
            self.setup_cfg.get("options", {}).get("python_requires"),
            self._setup_argument("python_requires"),
        )
        lowest = re.search(r"(?:[>~=]=|[~^])\s*3\.(\d+)", str(places))
        return 3, max(sys.version_info.minor, int(lowest[1]) if lowest else 0)

    def dependencies(self) -> list[str]:
        return strings(table(self.pyproject, "project").get("dependencies"))

    def extras(self) -> dict[str, list[str]]:
        found = dict(table(self._setup_argument("extras_require")))
        found |= {name: text.splitlines() for name, text in self.setup_cfg.get("options.extras_require", {}).items()}
        found |= {name: [] for name in self.tool("setuptools", "dynamic", "optional-dependencies")}
        found |= self.tool("flit", "metadata", "requires-extra")
        found |= self.tool("poetry", "extras")
        found |= table(self.pyproject, "project", "optional-dependencies")
        return {normal(name): strings(needs) for name, needs in found.items()}

    def groups(self) -> dict[str, list[str]]:
        """The standard groups, with those that they include, and the older ones of uv and PDM."""
        declared = self.tool("pdm", "dev-dependencies") | table(self.pyproject, "dependency-groups")
        declared = {normal(name): items(needs) for name, needs in declared.items()}
        if "dev-dependencies" in self.tool("uv"):
            declared["dev"] = [*items(declared.get("dev")), *items(self.tool("uv")["dev-dependencies"])]

        def members(name: str, seen: set[str]) -> list[str]:
            found = strings(declared.get(name))
            for entry in items(declared.get(name)):
                included = normal(str(table(entry).get("include-group", "")))
                if included and included not in seen:
                    found += members(included, {*seen, included})
            return found

        return {name: members(name, {name}) for name in declared}

    def tests_require(self) -> list[str]:
        in_cfg = self.setup_cfg.get("options", {}).get("tests_require", "")
        return [*strings(self._setup_argument("tests_require")), *filter(None, in_cfg.splitlines())]

    def _setup_argument(self, name: str) -> object:
        for node in ast.walk(self._setup_py):
            if isinstance(node, ast.keyword) and node.arg == name:
                return literal(node.value, assignments(self._setup_py))
        return None


def assignments(scope: ast.Module | ast.FunctionDef) -> dict[str, ast.expr]:
    """The value given to each name at the top of a module or function."""
    found = {}
    for statement in scope.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                found[name] = value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                found[name] = value
    return found


def literal(node: ast.expr, names: dict[str, ast.expr]) -> object:
    """The value of an expression, without running it. None stands for each part that cannot be known so."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name) if name in names:
            return literal(names[name], {other: value for other, value in names.items() if other != name})
        case ast.Starred(value=inner):
            return literal(inner, names)
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            return flat_list(parts, names)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            sides = [literal(left, names), literal(right, names)]
            return flat_list([left, right], names) if any(isinstance(side, list) for side in sides) else None
        case ast.BoolOp(op=ast.Or(), values=[*_, default]):
            return literal(default, names)
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {str(key.value): literal(value, names) for key, value in pairs if isinstance(key, ast.Constant)}
        case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
            return {keyword.arg: literal(keyword.value, names) for keyword in keywords if keyword.arg}
    return None


def flat_list(nodes: list[ast.expr], names: dict[str, ast.expr]) -> list[object]:
    found: list[object] = []
    for node in nodes:
        value = literal(node, names)
        found += value if isinstance(value, list) else [value]
    return found
