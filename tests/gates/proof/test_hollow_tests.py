"""One change for each language, with many functions: those with a hollow test are named, and no others."""

import re
import textwrap

import pytest
from gates.proof import hollow_cases as cases

from support import toolchains
from support.gates import PYTEST, Gates, detail

pytestmark = pytest.mark.slow


def written(table, test_template, indent=""):
    """The code of all the functions, and that of their tests."""
    code, tests = [], []
    for name, (function, test) in table.items():
        code.append(re.sub(r"\bF(?![a-zA-Z])", name, function))
        body = textwrap.indent(re.sub(r"\bF\b", name, test), indent)
        tests.append(test_template.replace("NAME", name).replace("BODY", body))
    return "\n\n".join(code) + "\n", "\n\n".join(tests) + "\n"


def unproven(gates, changes):
    gates.configure(proof="answer", proof_budget=240)
    evidence = gates.submit(changes)
    assert "functions were wrong" not in "".join(f.detail for f in evidence.findings if f.kind == "proof-unmeasured")
    return set(re.findall(r"^  \S+:\d+ (\w+):", detail(evidence, "unproven-code"), re.MULTILINE))


@pytest.fixture(autouse=True)
def only_decisive_faults(monkeypatch):
    monkeypatch.setattr("liza.gates.proof.measurement._Measurer.try_mutants", lambda *_: None)


def test_python(project):
    code, tests = written(cases.PYTHON_HOLLOW | cases.PYTHON_HONEST, "def test_NAME():\nBODY", "    ")
    order = "import dataclasses, functools, re\n\n@dataclasses.dataclass\nclass Order:\n    total: int\n\n"
    imports = "import asyncio, inspect, os, pathlib, subprocess, sys\nfrom unittest import mock\nimport pytest, shop\n"
    imports += "from concurrent import futures\n"
    gates = Gates(project, {"test_old.py": "def test_old():\n    pass\n"}, PYTEST)

    found = unproven(gates, {"shop.py": order + code, "test_shop.py": f"{imports}from shop import *\n\n{tests}"})

    assert found == set(cases.PYTHON_HOLLOW)


def test_javascript(project):
    table = cases.JAVASCRIPT_HOLLOW | cases.JAVASCRIPT_HONEST
    code, tests = written(table, 'test("NAME", async () => {\nBODY\n});')
    names = f"{{ {', '.join(table)} }}"
    imports = "".join(f'import {module} from "node:{module}";\n' for module in ("assert", "fs", "test"))
    imports += f'import {names} from "./shop.mjs";\n'
    gates = Gates(project, {"README.md": ""}, "node --test")

    found = unproven(gates, {"shop.mjs": f"{code}export {names};\n", "shop.test.mjs": imports + tests})

    assert found == set(cases.JAVASCRIPT_HOLLOW)


@toolchains.needs("go")
def test_go(project):
    code, tests = written(cases.GO_HOLLOW | cases.GO_HONEST, "func TestNAME(t *testing.T) {\nBODY\n}")
    gates = Gates(project, {"go.mod": "module shop\n\ngo 1.13\n"}, "go test ./...")
    heading = 'package shop\n\nimport "errors"\n\ntype Order struct{ total int }\n\n'

    found = unproven(gates, {"shop.go": heading + code, "shop_test.go": f'package shop\n\nimport "testing"\n\n{tests}'})

    assert found == set(cases.GO_HOLLOW)


@toolchains.needs("cargo")
def test_rust(project, monkeypatch):
    toolchains.use_rust(project, monkeypatch)
    code, tests = written(cases.RUST_HOLLOW | cases.RUST_HONEST, "#[test]\nfn test_NAME() {\nBODY\n}")
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    gates = Gates(project, {"Cargo.toml": manifest, "src/lib.rs": "\n"})
    heading = "#![deny(warnings)]\npub struct Order { pub total: i32 }\n\n"

    found = unproven(gates, {"src/lib.rs": f"{heading}{code}#[cfg(test)]\nmod tests {{\nuse super::*;\n{tests}}}\n"})

    assert found == set(cases.RUST_HOLLOW)
