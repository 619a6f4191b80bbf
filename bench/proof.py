"""What it costs to learn whether the tests would notice wrong code, beside mutmut on the changed file."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from support.project import Project

OLD_FUNCTIONS, NEW_FUNCTIONS = 30, 3
TOOLS = ("mutmut==3.10.0", "pytest")
FUNCTION = """
def fee_{n}(weight, is_express):
    if weight <= 0:
        raise ValueError("no weight")
    price = {n} + weight * 2
    if weight > 20:
        price += 15
    return price * 2 if is_express else price
"""
TEST = """
def test_fee_{n}():
    assert fees.fee_{n}(1, False) == {n} + 2
    assert fees.fee_{n}(30, True) == 2 * ({n} + 75)
    with pytest.raises(ValueError):
        fees.fee_{n}(0, False)
"""


def package(functions):
    return {
        "shop/__init__.py": "",
        "shop/fees.py": "".join(FUNCTION.format(n=n) for n in range(functions)),
        "tests/test_fees.py": "import pytest\nfrom shop import fees\n"
        + "".join(TEST.format(n=n) for n in range(functions)),
        "setup.cfg": "[mutmut]\nsource_paths = shop\nonly_mutate = shop/fees.py\n",
    }


def install_tools(project):
    environment = project.folder / "tools"
    uv = [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", environment, *TOOLS], check=True)
    return environment / "bin"


def proof():
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, closing(Project(Path(folder))) as project:
        project.turn_proof_on()
        tools = install_tools(project)
        project.commit(package(OLD_FUNCTIONS))
        project.write(package(OLD_FUNCTIONS + NEW_FUNCTIONS))

        # With a budget that lets every mutant be tried, on a busy machine too.
        result = project.json("check", "--test-cmd", f"{tools}/python -m pytest -q", "--set", "proof_budget=600")
        [own] = [run for run in result["checks"] if run["summary"].startswith("With faults")]
        assert f"{NEW_FUNCTIONS} of {NEW_FUNCTIONS} functions" in own["summary"], own
        assert "proof-unmeasured" not in [finding["kind"] for finding in result["findings"]]

        began = time.perf_counter()
        command = [tools / "mutmut", "run", "--max-children", "1"]
        subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
        theirs = time.perf_counter() - began
    yield (
        f"Proof of {NEW_FUNCTIONS} functions added to a file of {OLD_FUNCTIONS}, against mutmut on that file",
        "0.2 times",
        f"{own['duration'] / theirs:.2f} times ({own['duration']:.1f} s against {theirs:.1f} s)",
    )
